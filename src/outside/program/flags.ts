/** A command's arguments and its help, both from the JSON Schema of the tool behind it. */
import { parseArgs } from 'node:util';
import * as z from 'zod';
import { oneLine } from '../../base/text';
import { UsageError } from './usage-error';

const formSchema = z.object({
  type: z.unknown().optional(),
  enum: z.array(z.string()).optional(),
  properties: z.record(z.string(), z.unknown()).optional(),
});
const parameterSchema = formSchema.extend({
  description: z.string().optional(),
  anyOf: z.array(formSchema).optional(),
});
export const parametersSchema = z.record(z.string(), parameterSchema);

type Parameter = z.infer<typeof parameterSchema>;

export interface Syntax {
  /** The parameters that are given by position, all of them required. */
  positionals: string[];
  parameters: Record<string, Parameter>;
}

const flagOf = (name: string) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
const typesOf = (parameter: Parameter) => [(parameter.anyOf ?? [parameter]).map(({ type }) => type)].flat(2);
const isSwitch = (parameter: Parameter) => typesOf(parameter).includes('boolean');
const isList = (parameter: Parameter) => parameter.type === 'array';

/** Values stay text, which the tool reads as its schema says. Throws a `UsageError`. */
export function parseFlags(args: string[], { positionals, parameters }: Syntax): Record<string, unknown> {
  const flags = new Map(
    Object.entries(parameters).flatMap(([name, parameter]) =>
      [name, flagOf(name), ...(isList(parameter) ? [name.replace(/s$/, '')] : [])].map(
        (flag) => [flag, { name, parameter }] as const,
      ),
    ),
  );
  const options = Object.fromEntries(
    [...flags].map(([flag, { parameter }]) => [
      flag,
      { type: isSwitch(parameter) ? 'boolean' : 'string' } as const,
    ]),
  );
  // Not strict, so that a switch can have a value too.
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });

  const values: Record<string, unknown> = {};
  const words: string[] = [];
  const wanted = positionals.filter(
    (name) => !tokens.some((token) => token.kind === 'option' && flags.get(token.name)?.name === name),
  );
  let spare = tokens.filter(({ kind }) => kind === 'positional').length - wanted.length;
  /** The flag just before, if it can take a word that the command itself does not need. */
  let open: { name: string; parameter: Parameter } | undefined;
  const give = ({ name, parameter }: NonNullable<typeof open>, text: string) => {
    values[name] = valueOf(parameter, text, values[name]);
  };

  for (const token of tokens) {
    if (token.kind === 'positional' && open && spare > 0) {
      spare--;
      give(open, token.value);
      if (isList(open.parameter)) continue;
    } else if (token.kind === 'positional') words.push(token.value);
    open = undefined;
    if (token.kind !== 'option') continue;

    const flag = flags.get(token.name);
    if (!flag) {
      const real = Object.keys(parameters).flatMap((name) =>
        positionals.includes(name) ? [] : `--${flagOf(name)}`,
      );
      const written = oneLine(args[token.index] ?? '', 60).replace(/=.*/, '');
      throw new UsageError(`There is no option ${written}. The options are: ${real.join(', ')}.`);
    }
    const { name, parameter } = flag;
    if (name in values && !isList(parameter)) throw new UsageError(`${token.rawName} is given twice.`);
    const hasValue = token.value !== undefined && (token.inlineValue || !token.value.startsWith('--'));
    if (hasValue) give(flag, token.value);
    else if (isSwitch(parameter)) values[name] = true;
    else throw new UsageError(`${token.rawName} needs a value.`);
    if (isList(parameter) || (!hasValue && typesOf(parameter).includes('string'))) open = flag;
  }

  const [missing, extra] = [wanted[words.length], words[wanted.length]];
  if (missing !== undefined) throw new UsageError(`${missing.toUpperCase()} is missing.`);
  if (extra !== undefined) {
    throw new UsageError(
      `"${oneLine(extra, 60)}" is one argument too many. Put quotes around text that has spaces.`,
    );
  }
  return { ...values, ...Object.fromEntries(wanted.map((name, index) => [name, words[index]])) };
}

function valueOf(parameter: Parameter, text: string, earlier: unknown): unknown {
  if (isSwitch(parameter) && /^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  if (parameter.type === 'boolean') throw new UsageError(`"${oneLine(text, 60)}" is neither true nor false.`);
  if (isList(parameter)) return earlier === undefined ? text : [earlier, text].flat();
  const fields = Object.keys(parameter.properties ?? {});
  if (fields.length === 0 || text.trimStart().startsWith('{')) return text;
  const given = text.trim().split(/\s*,\s*/);
  if (given.length !== fields.length)
    throw new UsageError(`"${oneLine(text, 60)}" is not ${valueName(parameter)}.`);
  return Object.fromEntries(fields.map((field, index) => [field, given[index]]));
}

function valueName({ enum: choices, properties, type }: Parameter): string {
  if (properties) return Object.keys(properties).join(',').toUpperCase();
  return choices?.join('|') ?? (type === 'integer' || type === 'number' ? 'N' : 'VALUE');
}

const INDENT = ' '.repeat(30);

/** A line for each flag. */
export function describeFlags({ positionals, parameters }: Syntax): string {
  return Object.entries(parameters)
    .filter(([name]) => !positionals.includes(name))
    .map(([name, parameter]) => {
      const optional = typesOf(parameter).includes('string') ? ' [VALUE]' : '';
      const value = isSwitch(parameter)
        ? optional
        : ` ${valueName(parameter)}${isList(parameter) ? '...' : ''}`;
      const form = `  --${flagOf(name)}${value}`;
      const gap = form.length < INDENT.length - 1 ? INDENT.slice(form.length) : `\n${INDENT}`;
      return parameter.description ? form + gap + parameter.description : form;
    })
    .join('\n');
}
