/** Changes to the text of a recipes file, whose lines end in LF. All else stays as it is: comments, spacing, and what Easel does not know. */
import { applyEdits, createScanner, type Edit, findNodeAtLocation, parse, parseTree } from 'jsonc-parser';
import { isObject } from '../base/json';
import { byKey, type Recipe, sortedJson, spelledPlainly } from './recipe';

const INDENT = '  ';
const LINE_LENGTH = 100;

/** An object in the text, and how deep its members are indented. */
interface Level {
  path: string[];
  indent: string;
}
const TOP: Level = { path: [], indent: INDENT };
const ASSETS: Level = { path: ['assets'], indent: INDENT.repeat(2) };
/** In the text of one recipe. */
const FIELDS: Level = { path: [], indent: INDENT.repeat(3) };

interface Member {
  key: string;
  start: number;
  valueStart: number;
  end: number;
}

/** `open` is where the members start, after the brace. */
function membersOf(text: string, { path }: Level): { open: number; members: Member[] } {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  const object = tree && findNodeAtLocation(tree, path);
  const members = (object?.children ?? []).flatMap(({ offset: start, children: [key, value] = [] }) =>
    key && value
      ? {
          key: spelledPlainly(String(key.value)),
          start,
          valueStart: value.offset,
          end: value.offset + value.length,
        }
      : [],
  );
  return { open: (object?.offset ?? 0) + 1, members };
}

/** Up to the first that `goesOn` refuses. White space and comments are tokens too. */
function tokensFrom(text: string, from: number, goesOn: (token: string, at: number) => boolean) {
  const scanner = createScanner(text);
  scanner.setPosition(from);
  const tokens: { token: string; at: number }[] = [];
  for (let at = from; at < text.length; at = scanner.getPosition()) {
    scanner.scan();
    const token = text.slice(at, scanner.getPosition());
    if (!goesOn(token, at)) break;
    tokens.push({ token, at });
  }
  return tokens;
}

const isComment = (token: string) => token.startsWith('/');
const isBetweenMembers = (token: string) => token === ',' || isComment(token) || token.trim() === '';

function commentsIn(text: string, start: number, end: number): string[] {
  return tokensFrom(text, start, (_token, at) => at < end)
    .map(({ token }) => token)
    .filter(isComment);
}

function commaAfter(text: string, end: number): number | undefined {
  return tokensFrom(text, end, isBetweenMembers).find(({ token }) => token === ',')?.at;
}

const insertion = (offset: number, content: string): Edit => ({ offset, length: 0, content });
const deletion = (offset: number, end: number): Edit => ({ offset, length: end - offset, content: '' });

/** The comments inside the old value go before the new one. */
function replacement(text: string, { valueStart, end }: Member, value: string, { indent }: Level): Edit {
  const lost = commentsIn(text, valueStart, end).filter((comment) => !value.includes(comment));
  return { offset: valueStart, length: end - valueStart, content: [...lost, value].join(`\n${indent}`) };
}

/** A new member goes after the last one that `precedes` it. */
function withMember(
  text: string,
  level: Level,
  key: string,
  value: string,
  precedes: (key: string) => boolean,
) {
  const { open, members } = membersOf(text, level);
  const earlier = members.findLast((member) => member.key === key);
  if (earlier) return withCommas(applyEdits(text, [replacement(text, earlier, value, level)]), level);
  // A comment on the line of a member belongs to it, and one on a line of its own to the next.
  const after = members.findLast((member) => precedes(member.key))?.end ?? open;
  const comma = commaAfter(text, after);
  const from = comma === undefined ? after : comma + 1;
  const restOfLine = tokensFrom(text, from, (token) => isBetweenMembers(token) && token !== '\n');
  const rest = restOfLine.map(({ token }) => token).join('');
  const at = from + rest.trimEnd().length;
  const isClosed = text[from + rest.length] === '}';
  const line = `\n${level.indent}${JSON.stringify(key)}: ${value}`;
  const edits = [insertion(at, line + (isClosed ? `\n${level.indent.slice(INDENT.length)}` : ''))];
  if (isClosed) edits.push(deletion(at, from + rest.length));
  return withCommas(applyEdits(text, edits), level);
}

function withoutMembers(text: string, level: Level, keys: ReadonlySet<string>): string {
  const edits = membersOf(text, level)
    .members.filter(({ key }) => keys.has(key))
    .flatMap((member) => {
      const comma = commaAfter(text, member.end);
      const end = comma === member.end ? comma + 1 : member.end;
      const indent = text.lastIndexOf('\n', member.start) + 1;
      const isAlone = text[end] === '\n' && text.slice(indent, member.start).trim() === '';
      const whole = isAlone ? deletion(indent, end + 1) : deletion(member.start, end);
      return comma === undefined || comma < end ? [whole] : [whole, deletion(comma, comma + 1)];
    });
  if (edits.length === 0) return text;
  const rest = withCommas(applyEdits(text, edits), level);
  const { open } = membersOf(rest, level);
  return rest.slice(0, open) + rest.slice(open).replace(/^\s+(?=\})/, '');
}

/** One after each member but the last. */
function withCommas(text: string, level: Level): string {
  const { members } = membersOf(text, level);
  const edits = members.flatMap((member) => {
    const comma = commaAfter(text, member.end);
    if (member === members.at(-1)) return comma === undefined ? [] : deletion(comma, comma + 1);
    return comma === undefined ? insertion(member.end, ',') : [];
  });
  return applyEdits(text, edits);
}

/** On one line if that fits, and otherwise with a line for each member, so that a change is one line of a diff. */
function printed(value: unknown, indent: string, { isOpen = false } = {}): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const inner = indent + INDENT;
  const members = Array.isArray(value)
    ? value.map((item) => printed(item, inner))
    : Object.entries(value).flatMap(([key, item]) =>
        item === undefined ? [] : `${JSON.stringify(key)}: ${printed(item, inner)}`,
      );
  const [open, close, gap] = Array.isArray(value) ? ['[', ']', ''] : ['{', '}', ' '];
  if (members.length === 0) return open + close;
  const line = `${open}${gap}${members.join(', ')}${gap}${close}`;
  if (!isOpen && !line.includes('\n') && indent.length + line.length <= LINE_LENGTH) return line;
  return `${open}\n${members.map((member) => inner + member).join(',\n')}\n${indent}${close}`;
}

/** The text of a recipe. Of `earlier`, the fields that have not changed stay as they were typed. */
export function textOfRecipe(recipe: Recipe, earlier?: string): string {
  const before: unknown = earlier && parse(earlier);
  if (earlier === undefined || !isObject(before)) return printed(recipe, ASSETS.indent, { isOpen: true });
  const fields: Record<string, unknown> = recipe;
  const order = Object.keys(fields);
  let text = withoutMembers(
    earlier,
    FIELDS,
    new Set(Object.keys(before).filter((key) => fields[key] === undefined)),
  );
  for (const [index, key] of order.entries()) {
    if (fields[key] === undefined || sortedJson(fields[key]) === sortedJson(before[key])) continue;
    text = withMember(
      text,
      FIELDS,
      key,
      printed(fields[key], FIELDS.indent),
      (other) => order.indexOf(other) < index,
    );
  }
  return text;
}

/** The value of each entry, as it is written. */
export function entriesIn(text: string): Map<string, string> {
  return new Map(
    membersOf(text, ASSETS).members.map(({ key, valueStart, end }) => [key, text.slice(valueStart, end)]),
  );
}

/** Entries are sorted, so that two branches seldom touch the same lines. */
export function withEntry(text: string, path: string, value: string): string {
  return withMember(text, ASSETS, path, value, (other) => other < path);
}

export function withoutEntries(text: string, keys: ReadonlySet<string>): string {
  return withoutMembers(text, ASSETS, keys);
}

/** Gives entries another path and value, by their present keys. */
export function withEntriesChanged(
  text: string,
  changes: ReadonlyMap<string, [path: string, value: string]>,
): string {
  const { open, members } = membersOf(text, ASSETS);
  const changed = members.map((member): [string, string] => {
    return changes.get(member.key) ?? [member.key, text.slice(member.valueStart, member.end)];
  });
  // Sorting would part an entry from its comment.
  if (commentsIn(text, open, text.length).length === 0) changed.sort(byKey);
  const edits = members.flatMap((member, index) => {
    const [path = '', value = ''] = changed[index] ?? [];
    if (path === member.key && !changes.has(path)) return [];
    const { content } = replacement(text, member, value, ASSETS);
    return { ...deletion(member.start, member.end), content: `${JSON.stringify(path)}: ${content}` };
  });
  return applyEdits(text, edits);
}

export function withVersion(text: string, version: number): string {
  return withMember(text, TOP, 'version', String(version), () => false);
}
