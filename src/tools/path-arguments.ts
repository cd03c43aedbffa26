/** Which arguments of a tool are paths. */
import * as z from 'zod';
import { isObject } from '../base/json';

/** `exists` says whether the caller has a file of that name. */
export type IsPath = (text: string, exists: boolean) => boolean;

export type ChangePath = (text: string, isPath: IsPath) => Promise<string>;

/** Not the schema's own metadata, which would be sent to models. */
const declared = z.registry<{ isPath: IsPath }>();

/** Declares an argument to be a path. One that may name something else, such as an id, has `isPath`. */
export function pathArgument(schema = z.string().trim(), isPath: IsPath = () => true): z.ZodString {
  declared.add(schema, { isPath });
  return schema;
}

/** The arguments that are declared to be paths or lists of them, at any depth, by name. */
export function pathArgumentsIn(schema: z.core.$ZodType, name = ''): [name: string, isPath: IsPath][] {
  const declaration = declared.get(schema);
  if (declaration) return [[name, declaration.isPath]];
  if (schema instanceof z.ZodOptional) return pathArgumentsIn(schema.unwrap(), name);
  if (schema instanceof z.ZodArray) return pathArgumentsIn(schema.element, name);
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => pathArgumentsIn(option, name));
  const fields = schema instanceof z.ZodObject ? Object.entries<z.core.$ZodType>(schema.shape) : [];
  return fields.flatMap(([key, field]) => pathArgumentsIn(field, key));
}

/** A copy of `value`, which fits `schema`, with each argument changed that is declared to be a path. */
export async function changePaths(
  schema: z.ZodObject,
  value: Record<string, unknown>,
  change: ChangePath,
): Promise<Record<string, unknown>> {
  const changed = { ...value };
  for (const [name, field] of Object.entries<z.core.$ZodType>(schema.shape))
    if (name in value) changed[name] = await changeIn(field, value[name], change);
  return changed;
}

async function changeIn(schema: z.core.$ZodType, value: unknown, change: ChangePath): Promise<unknown> {
  const declaration = declared.get(schema);
  if (declaration && typeof value === 'string') return change(value, declaration.isPath);
  if (schema instanceof z.ZodOptional) return changeIn(schema.unwrap(), value, change);
  if (schema instanceof z.ZodArray && Array.isArray(value))
    return Promise.all(value.map((item) => changeIn(schema.element, item, change)));
  if (schema instanceof z.ZodUnion) {
    const form = schema.options.find((option) => z.safeParse(option, value).success);
    return form ? changeIn(form, value, change) : value;
  }
  return schema instanceof z.ZodObject && isObject(value) ? changePaths(schema, value, change) : value;
}
