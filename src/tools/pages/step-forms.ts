/** Brings steps into the form of the schema, from a line typed in a shell and from the forms of other browser tools. */
import { isObject, parseJson } from '../../base/json';
import { oneLine } from '../../base/text';
import { InvalidArguments } from '../arguments';

/** Each action, and the other names that it goes by. */
const ACTIONS = [
  ['click', 'tap'],
  ['hover'],
  ['scrollTo', 'scroll', 'scrollintoview'],
  ['waitFor', 'wait', 'waitforselector', 'waitfortimeout', 'sleep', 'delay', 'pause'],
  ['fill', 'type', 'input'],
  ['select', 'selectoption'],
  ['press', 'key', 'keypress', 'presskey'],
  ['goto', 'navigate', 'open', 'visit'],
];
const TARGET_NAMES = ['target', 'selector', 'locator', 'element', 'url', 'key', 'ms', 'duration'];
const TEXT_NAMES = ['text', 'value', 'option'];

function actionNamed(name: unknown): string | undefined {
  const plain = typeof name === 'string' && name.replace(/[_ -]/g, '').toLowerCase();
  return ACTIONS.find((names) => names.some((each) => each.toLowerCase() === plain))?.[0];
}

const takesText = (action: string) => action === 'fill' || action === 'select';

/** What it does not recognise is left for the schema to refuse. */
export function asSteps(given: unknown): unknown {
  const steps = typeof given === 'string' && /^\s*[[{]/.test(given) ? parseJson(given) : given;
  if (Array.isArray(steps)) return steps.flatMap((step) => asSteps(step) ?? []);
  if (isObject(steps)) return fromObject(steps);
  return typeof steps === 'string' && /\s\S/.test(steps.trim())
    ? steps
        .trim()
        .split(/\s*\n\s*/)
        .map(fromLine)
    : given;
}

/** `click text=Menu`, `fill #name with Ann`, `click text=Delete and accept`. */
function fromLine(line: string): Record<string, unknown> {
  const [, name, rest = ''] = /^(scroll to|wait for|go to|[\w-]+):?\s+(.+)$/i.exec(line) ?? [];
  const action = actionNamed(name);
  if (action && !takesText(action)) {
    const [, value, accept] = /^(.+?)( and accept)?$/.exec(rest) ?? [];
    return { [action]: value, ...(accept && { accept: true }) };
  }
  // The word may also stand in a target that is in quotes.
  const [, target, text = ''] = /^((?:"[^"]*"|.)+?)\s+with(?:\s(.*))?$/.exec(rest) ?? [];
  if (action && target) return { [action]: target, text: /^"(.*)"$/.exec(text)?.[1] ?? text };
  throw new InvalidArguments(
    `"${oneLine(line, 60)}" is no step. Write one such as "click text=Menu", "fill #name with Ann", "press Enter" or "goto /about".`,
  );
}

function fromObject(given: Record<string, unknown>): Record<string, unknown>[] {
  // Some models write every field, and leave those blank that they do not mean.
  const step = new Map(Object.entries(given).filter(([, value]) => value !== null && value !== ''));
  const take = (names: string[]) => {
    const name = names.find((each) => step.has(each)) ?? '';
    const value = step.get(name);
    step.delete(name);
    return typeof value === 'number' ? String(value) : value;
  };

  const kind = ['action', 'type'].find((name) => actionNamed(step.get(name)));
  const name =
    kind ??
    [...step.keys()].find((each) => takesText(actionNamed(each) ?? '')) ??
    [...step.keys()].find(actionNamed);
  if (name === undefined) return [given];
  const written = take([name]);
  const action = actionNamed(kind ? written : name) ?? name;
  if (isObject(written)) return fromObject({ ...Object.fromEntries(step), ...written, action });

  let value = kind ? take(TARGET_NAMES) : written;
  let text = take(TEXT_NAMES);
  if (value === undefined && typeof text === 'string' && !takesText(action))
    [value, text] = [
      action === 'press' || action === 'goto' || /^\d+$/.test(text) ? text : `text=${text}`,
      undefined,
    ];
  // `{ click: "button", text: "Save" }` is the button with those words.
  if (
    typeof value === 'string' &&
    typeof text === 'string' &&
    /click|hover/.test(action) &&
    !step.get('accept')
  )
    [value, text] = [`${value} >> text=${text}`, undefined];
  const own = {
    [action]: action === 'press' && value === ' ' ? 'Space' : value,
    ...(text !== undefined && { text }),
  };
  // Of two actions in one step, only these have an order that cannot be mistaken.
  const press = action === 'fill' ? take(['press']) : undefined;
  const rest = Object.fromEntries(step);
  return press === undefined ? [{ ...own, ...rest }] : [own, { press, ...rest }];
}
