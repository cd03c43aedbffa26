/** Undefined for text that is not JSON, which no schema then accepts by accident. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
