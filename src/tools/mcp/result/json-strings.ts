/** Every string of a JSON value, keys included. */
export function* stringsOf(value: unknown): Generator<string> {
  if (typeof value === 'string') yield value;
  if (typeof value !== 'object' || value === null) return;
  if (!Array.isArray(value)) yield* Object.keys(value);
  for (const child of Object.values(value)) yield* stringsOf(child);
}
