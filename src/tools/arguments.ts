import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { isObject, parseJson } from '../base/json';
import { oneLine } from '../base/text';
import { pathArgumentsIn } from './path-arguments';

/** A JSON Schema. It may come from a server, so no keyword is sure to have its proper shape. */
type Schema = Record<string, unknown>;

/** Where a value stands in a call, and whose tool it is for. */
interface Place {
  path: (string | number)[];
  /** Only for Easel's own tools is it safe to read a blank or "auto" as "not given". */
  isOwnTool: boolean;
  /** Whether the argument of this name means a file of the folder by this word. */
  namesFile?: (name: string, word: string) => boolean;
}

const NO_VALUE_WORD = /^(auto|default|none|null|undefined|false)$/i;
/** Arguments in which "auto", "none" and the like are literal text. */
const TEXT_ARGUMENTS = new Set(['query', 'text', 'prompt']);
const booleanWord = z.stringbool({ truthy: ['true', 'yes', '1'], falsy: ['false', 'no', '0'] });

const rewrites = z.registry<{ rewrite: (given: unknown) => unknown }>();

/** Declares that an optional argument has further forms, which its schema would be too long to list. */
export function rewrittenFirst<Type extends z.ZodType>(
  type: Type,
  rewrite: (given: unknown) => unknown,
): Type {
  rewrites.add(type, { rewrite });
  return type;
}

function rewritten(input: unknown, type: z.ZodType): unknown {
  const given = typeof input === 'string' ? parseJson(input) : input;
  if (!isObject(given) || !(type instanceof z.ZodObject)) return input;
  const entries = Object.entries(given).map(([name, value]): [string, unknown] => {
    const field: unknown = type.shape[name];
    const declared = field instanceof z.ZodOptional ? rewrites.get(field.unwrap()) : undefined;
    return [name, declared ? declared.rewrite(value) : value];
  });
  return Object.fromEntries(entries);
}

/** The arguments of one of Easel's tools, read as the model meant them. `schema` is `type` as the model saw it. */
export function parseArguments<Type extends z.ZodType>(
  input: unknown,
  type: Type,
  schema: Schema,
  folder: string | undefined,
): z.infer<Type> {
  const namesFile = (name: string, word: string) =>
    folder !== undefined &&
    existsSync(join(folder, word)) &&
    pathArgumentsIn(type).some(([declared, isPath]) => declared === name && isPath(word, true));
  const parsed = type.safeParse(
    read(rewritten(input ?? {}, type), schema, { path: [], isOwnTool: true, namesFile }),
  );
  if (parsed.success) return parsed.data;
  throw invalid(z.prettifyError({ issues: parsed.error.issues.map(withUnionExplained) }));
}

/** For a server's tool. Only a value whose type or case the schema rules out is changed or left out. */
export function mendArguments(input: unknown, schema: Schema): unknown {
  return read(input ?? {}, schema, { path: [], isOwnTool: false });
}

export class InvalidArguments extends EaselError {}

function invalid(problems: string): EaselError {
  return new InvalidArguments(`Invalid arguments.\n${problems}`);
}

function problemAt({ path }: Place, problem: string): EaselError {
  return invalid(`✖ ${problem}${path.length > 0 ? `\n  → at ${z.core.toDotPath(path)}` : ''}`);
}

/** For a union Zod says only "Invalid input". */
function withUnionExplained(issue: z.core.$ZodIssue): z.core.$ZodIssue {
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) return issue;
  const forms = issue.errors.map((issues) =>
    issues
      .map(({ path, message }) => [z.core.toDotPath(path), message].filter(Boolean).join(': '))
      .join('; '),
  );
  return { ...issue, message: `It fits none of its forms. Mend one of these:\n  - ${forms.join('\n  - ')}` };
}

/**
 * Converts `value` to a type that `schema` takes, or leaves it for validation to refuse. The coercion of Zod and Ajv
 * would misread it: null becomes 0 or "", which would empty a file, and Zod takes "false" for true.
 */
function read(value: unknown, schema: unknown, place: Place): unknown {
  const forms = formsOf(schema);
  const readings = [value, ...otherReadings(value)];
  // Where both a boolean and text are allowed, as in `removeBackground`, "true" means the boolean.
  if (place.isOwnTool && typeof value === 'string' && /^(true|false)$/i.test(value.trim())) {
    readings.unshift(value.trim().toLowerCase() === 'true');
  }
  for (const reading of readings) {
    const fitting = forms.filter((form) => takes(form, reading));
    const [form] = fitting;
    if (!form) continue;
    if (isObject(reading)) return readObject(reading, fitting, place);
    return Array.isArray(reading) && fitting.length === 1 ? readList(reading, form, place) : reading;
  }
  if (typeof value === 'string') {
    const choices = forms.flatMap((form) => choicesOf(form) ?? []);
    const same = choices.filter((choice) => String(choice).toLowerCase() === value.trim().toLowerCase());
    if (same.length === 1) return same[0];
  }
  const list = forms.find((form) => takes(form, []));
  return place.isOwnTool && list && value !== null ? readList([value], list, place) : value;
}

function otherReadings(value: unknown): unknown[] {
  // Only whole numbers become text. A fraction may have lost digits: 1.10 arrives as 1.1.
  if (typeof value === 'number' && Number.isSafeInteger(value))
    return [String(value), ...booleanIn(String(value))];
  if (typeof value !== 'string') return [];
  const text = value.trim();
  // Python's quotes can be swapped safely only where nothing is escaped.
  const json = parseJson(text) ?? (/["\\]/.test(text) ? undefined : parseJson(text.replaceAll("'", '"')));
  const isExact = typeof json !== 'number' || Math.abs(json) <= Number.MAX_SAFE_INTEGER;
  return [...(json !== undefined && isExact ? [json] : []), ...booleanIn(text)];
}

function booleanIn(text: string): boolean[] {
  const meant = booleanWord.safeParse(text).data;
  return meant === undefined ? [] : [meant];
}

function readList(items: unknown[], form: Schema, place: Place): unknown[] {
  if (form.prefixItems) return items;
  const takesBlanks = formsOf(form.items).some((item) => takes(item, '') && !item.minLength);
  const isGiven = (item: unknown) => !isBlank(item) || (takesBlanks && item !== null);
  return (place.isOwnTool ? items.filter(isGiven) : items).map((item, index) =>
    read(item, form.items, { ...place, path: [...place.path, index] }),
  );
}

function readObject(given: Record<string, unknown>, forms: Schema[], place: Place): unknown {
  if (!place.isOwnTool && forms.length > 1) return given;
  const object = place.isOwnTool ? withKnownNames(given, forms, place) : given;
  const form = formFor(object, forms, place);
  if (place.isOwnTool) assertAllKnown(object, form, forms, place);
  const properties = propertiesOf(form);
  const entries = Object.entries(object).flatMap(([name, value]): [string, unknown][] => {
    const at = { ...place, path: [...place.path, name] };
    const isOptional = !requiredOf(form).includes(name);
    if (!properties.has(name)) return place.isOwnTool ? [] : [[name, value]];
    const schema = properties.get(name);
    if (isOptional && !isObject(value) && meansNoValue(value, schema, name, at)) return [];
    const meant = read(value, schema, at);
    return isOptional && meansNoValue(meant, schema, name, at) ? [] : [[name, meant]];
  });
  return Object.fromEntries(entries);
}

/** An argument that was passed over would leave the caller believing that it was applied. */
function assertAllKnown(object: Record<string, unknown>, form: Schema, forms: Schema[], place: Place): void {
  const isFiller = (name: string, value: unknown) =>
    forms.some((other) => propertiesOf(other).has(name))
      ? value === 0 || value === false || meansNoValue(value, {}, name, place)
      : isEmpty(value);
  const unknown = Object.entries(object)
    .filter(([name, value]) => !propertiesOf(form).has(name) && !isFiller(name, value))
    .map(([name]) => `"${oneLine(name, 60)}"`);
  if (unknown.length === 0) return;
  const namesOf = (each: Schema) => [...propertiesOf(each).keys()].join(', ');
  const real = [form, ...forms.filter((other) => other !== form)].map(namesOf).join('. Or else: ');
  throw problemAt(
    place,
    `There is no argument ${unknown.slice(0, 10).join(' or ')} here. The arguments are: ${real}.`,
  );
}

/** `start_line` and `StartLine` are `startLine`. */
function withKnownNames(
  object: Record<string, unknown>,
  forms: Schema[],
  place: Place,
): Record<string, unknown> {
  const plain = (name: string) => name.replace(/[_ -]/g, '').toLowerCase();
  const known = forms.flatMap((form) => [...propertiesOf(form).keys()]);
  const values = new Map<string, unknown>();
  for (const [written, value] of Object.entries(object)) {
    const name =
      known.find((one) => one === written) ?? known.find((one) => plain(one) === plain(written)) ?? written;
    const earlier = values.get(name);
    if (isBlank(earlier)) values.set(name, value);
    else if (!isBlank(value) && !isDeepStrictEqual(earlier, value)) {
      throw problemAt(place, `${oneLine(name, 100)} is given twice, under two names. Give it once.`);
    }
  }
  return Object.fromEntries(values);
}

/** Models fill in the fields of every form of a union, with blanks in those that they do not mean. */
function formFor(object: Record<string, unknown>, forms: Schema[], place: Place): Schema {
  const requiredOnlyBy = (form: Schema) =>
    requiredOf(form).filter((name) =>
      forms.every((other) => other === form || !propertiesOf(other).has(name)),
    );
  const namingText = (form: Schema) =>
    requiredOnlyBy(form).find((name) => {
      const schema = propertiesOf(form).get(name);
      return formsOf(schema).some((one) => takes(one, '')) && !isBlank(object[name]);
    });
  const named = forms.filter(namingText);
  if (named.length > 1) {
    throw problemAt(place, `It has both ${named.map(namingText).join(' and ')}. Give only one of them.`);
  }
  const isComplete = (form: Schema) =>
    requiredOf(form).every((name) => {
      const schema = propertiesOf(form).get(name);
      const value = read(object[name], schema, place);
      return !isBlank(value) && formsOf(schema).some((one) => takes(one, value));
    });
  return named[0] ?? (forms.length > 1 ? forms.find(isComplete) : undefined) ?? forms[0] ?? {};
}

/** Whether an optional argument was written only to say that it is not wanted. */
function meansNoValue(value: unknown, schema: unknown, name: string, place: Place): boolean {
  const forms = formsOf(schema);
  const isTaken = forms.some((form) => takes(form, value));
  if (!place.isOwnTool) return !isTaken && isBlank(value);
  if (isBlank(value)) return true;
  if (value === false) return !isTaken;
  if (typeof value === 'object' && value !== null) {
    return Object.values(value).every((part) =>
      meansNoValue(part, {}, Array.isArray(value) ? name : '', place),
    );
  }
  const word = typeof value === 'string' ? value.trim() : '';
  if (!NO_VALUE_WORD.test(word) || TEXT_ARGUMENTS.has(name) || place.namesFile?.(name, word)) return false;
  if (/^false$/i.test(word)) return !forms.some((form) => takes(form, false));
  const choices = forms
    .flatMap((form) => choicesOf(form) ?? [])
    .filter((choice) => typeof choice === 'string');
  // For an enum, "none" is refused and not dropped: a background of "none" may mean a transparent one.
  return !choices.includes(word.toLowerCase()) && !(choices.length > 0 && /^none$/i.test(word));
}

function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

function isEmpty(value: unknown): boolean {
  return typeof value === 'object' && value !== null ? Object.values(value).every(isEmpty) : isBlank(value);
}

/** The members of a union, or the schema alone. A keyword that is not known here rules nothing out. */
function formsOf(schema: unknown): Schema[] {
  if (!isObject(schema)) return [{}];
  const members = schema.anyOf ?? schema.oneOf;
  return Array.isArray(members) && schema.type === undefined ? members.flatMap(formsOf) : [schema];
}

/** By type and by named choices. Ranges and lengths are left to validation. */
function takes(form: Schema, value: unknown): boolean {
  if (value === null && form.nullable === true) return true;
  const choices = choicesOf(form);
  if (choices) return choices.some((choice) => isDeepStrictEqual(choice, value));
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  return (
    form.type === undefined || [form.type].flat().some((one) => (one === 'integer' ? 'number' : one) === type)
  );
}

function choicesOf(form: Schema): unknown[] | undefined {
  if ('const' in form) return [form.const];
  return Array.isArray(form.enum) ? form.enum : undefined;
}

function propertiesOf({ properties }: Schema): Map<string, unknown> {
  return new Map(isObject(properties) ? Object.entries(properties) : []);
}

function requiredOf({ required }: Schema): string[] {
  return Array.isArray(required) ? required.filter((name) => typeof name === 'string') : [];
}
