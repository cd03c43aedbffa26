/** A command whose flags, and their help, come from a JSON Schema. */
import { Command, InvalidArgumentError, Option, type ParseOptionsResult } from 'commander';
import { oneLine } from '../../base/text';

/** As much of JSON Schema as a flag needs. */
interface Parameter {
  type?: string;
  description?: string;
  enum?: string[];
  anyOf?: Parameter[];
  items?: Parameter;
  properties?: Record<string, Parameter>;
  /** It may be repeated, and its place among others of its kind matters. Its values are in `inOrder`. */
  isOrdered?: boolean;
}

export interface Syntax {
  /** The parameters that may be given without their flag. All of them are required. */
  positionals: string[];
  /** The list that takes any further words. */
  rest?: string;
  parameters: Record<string, Parameter>;
  /** In place of the message that quotes an argument too many. */
  tooMany?: string;
}

export type OrderedFlag = { name: string; flag: string; value: unknown };
export type Values = Record<string, unknown> & { inOrder?: OrderedFlag[] };

export class SchemaCommand extends Command {
  private readonly positionals: string[];
  private readonly tooMany: string | undefined;
  private readonly rest: string | undefined;
  private readonly ordered = new Set<Option>();
  private readonly inOrder: OrderedFlag[] = [];

  constructor(name: string, { positionals, rest, parameters, tooMany }: Syntax) {
    super(name);
    this.positionals = positionals;
    this.tooMany = tooMany;
    this.rest = rest;
    const words = [...positionals, ...(rest ? [`[${rest}...]`] : [])];
    this.usage([...words.map((word) => word.toUpperCase()), '[options]'].join(' '));
    this.argument('[words...]');
    for (const [key, parameter] of Object.entries(parameters)) {
      const option = optionFor(key, parameter).hideHelp(positionals.includes(key));
      this.addOption(option);
      if (!parameter.isOrdered) continue;
      this.ordered.add(option);
      this.on(`option:${option.name()}`, () => {
        this.inOrder.push({ name: key, flag: `--${option.name()}`, value: this.getOptionValue(key) });
        this.setOptionValue(key, undefined);
      });
    }
  }

  /** After parsing. Numbers stay text, which the tool reads as its schema says. */
  values(): Values {
    const flags = this.opts();
    const wanted = this.positionals.filter((name) => !(name in flags));
    const [missing, extra] = [wanted[this.args.length], this.args[wanted.length]];
    if (missing !== undefined) this.error(`${missing.toUpperCase()} is missing.`);
    if (extra !== undefined && !this.rest) {
      this.error(
        this.tooMany ??
          `"${oneLine(extra, 60)}" is one argument too many. Put quotes around text that has spaces.`,
      );
    }
    return {
      ...flags,
      ...Object.fromEntries(wanted.map((name, index) => [name, this.args[index]])),
      ...(this.rest && extra !== undefined && { [this.rest]: this.args.slice(wanted.length) }),
      ...(this.inOrder.length > 0 && { inOrder: this.inOrder }),
    };
  }

  /**
   * Commander gives a list or an optional value the words that follow it, so `--sources a.png "At night"` would have
   * no prompt. The words that the command itself needs are therefore set aside first.
   */
  override parseOptions(args: string[]): ParseOptionsResult {
    const end = args.includes('--') ? args.indexOf('--') : args.length;
    const [before, after] = [args.slice(0, end), args.slice(end + 1)];
    const given = new Set<string>();
    // Places of the words that no flag can take, and of those that a flag can take but does not need.
    const free: number[] = [];
    const spare: number[] = [];
    let option: Option | undefined;
    let hasValue = false;
    for (const [place, word] of before.entries()) {
      if (option?.required && !hasValue) {
        if (word.startsWith('--')) this.error(`--${option.name()} needs a value.`);
        hasValue = true;
      } else if (/^-[^\d.]/.test(word)) {
        option = this.options.find(({ long }) => long === word.split('=')[0]);
        hasValue = word.includes('=');
        if (!option) continue;
        if (given.has(option.attributeName()) && !option.variadic && !this.ordered.has(option))
          this.error(`--${option.name()} is given twice.`);
        given.add(option.attributeName());
      } else {
        (option?.variadic || (option && !hasValue) ? spare : free).push(place);
        hasValue = true;
      }
    }
    const lacking = this.positionals.filter((name) => !given.has(name)).length - free.length - after.length;
    const own = new Set([...free, ...(lacking > 0 ? spare.slice(-lacking) : [])]);
    const { unknown, operands } = super.parseOptions(before.filter((_word, place) => !own.has(place)));
    return { unknown, operands: [...operands, ...before.filter((_word, place) => own.has(place)), ...after] };
  }
}

function optionFor(name: string, parameter: Parameter): Option {
  const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  const isSwitch = (parameter.anyOf ?? [parameter]).some(({ type }) => type === 'boolean');
  const isList = (parameter.anyOf ?? [parameter]).some(({ type }) => type === 'array');
  const value = isSwitch ? '[VALUE]' : `<${valueName(parameter)}${isList ? '...' : ''}>`;
  const option = new Option(parameter.type === 'boolean' ? flag : `${flag} ${value}`, parameter.description);
  // A plain switch takes `=false` too, though its help shows no value.
  option.optional = isSwitch;
  option.variadic = isList;
  return option.argParser((text, earlier: unknown) => {
    if (isList) {
      // A single word may be a whole list in JSON.
      const item = withFields(text, parameter.items ?? {});
      return earlier === undefined ? item : [earlier, item].flat();
    }
    if (isSwitch && /^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
    if (parameter.type === 'boolean') throw new InvalidArgumentError('It is neither true nor false.');
    return withFields(text, parameter);
  });
}

/** An object of numbers, such as a box, is written with commas. A label may follow, and have commas of its own. */
function withFields(text: string, parameter: Parameter): unknown {
  const fields = numberFieldsOf(parameter);
  if (!fields || /^\s*[{[]/.test(text)) return text;
  const given = text.split(',');
  const rest = given.splice(fields.length);
  if (given.length < fields.length || (rest.length > 0 && !parameter.properties?.label))
    throw new InvalidArgumentError(`It is not ${valueName(parameter)}.`);
  const numbers = Object.fromEntries(fields.map((field, index) => [field, given[index]?.trim()]));
  return rest.length > 0 ? { ...numbers, label: rest.join() } : numbers;
}

/** Undefined for any other object, which is written as JSON. */
function numberFieldsOf({ properties = {} }: Parameter): string[] | undefined {
  const fields = Object.entries(properties).filter(([name]) => name !== 'label');
  const areNumbers = fields.length > 0 && fields.every(([, field]) => valueName(field) === 'N');
  return areNumbers ? fields.map(([name]) => name) : undefined;
}

function valueName(parameter: Parameter): string {
  const { type, items, anyOf = [] } = parameter;
  if (items) return valueName(items);
  if (type === 'integer' || type === 'number') return 'N';
  const fields = numberFieldsOf(parameter);
  if (fields) return `${fields.join()}${parameter.properties?.label ? '[,label]' : ''}`.toUpperCase();
  if (type === 'object' || anyOf.some((form) => form.type === 'object')) return 'JSON';
  return (parameter.enum ?? anyOf.find((form) => form.items)?.items?.enum)?.join('|') ?? 'VALUE';
}
