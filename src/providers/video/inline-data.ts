/** A JSON reply that has whole files as base64 in its `data` fields. It is read in pieces, and never held whole. */

type Chunks = AsyncIterable<Buffer>;

const OPENING = /"data"\s{0,9}:\s{0,9}"/;
const LONGEST_OPENING = 26;

/** `field` counts the `data` fields from 0, and is absent for the text around them. */
async function* piecesOf(chunks: Chunks): AsyncGenerator<{ text: string; field?: number }> {
  let [rest, fields, isInField] = ['', 0, false];
  for await (const chunk of chunks) {
    rest += chunk.toString('latin1');
    for (;;) {
      const opening = isInField ? undefined : OPENING.exec(rest);
      const end = isInField ? rest.indexOf('"') : opening ? opening.index + opening[0].length : -1;
      // An opening may be split between two chunks.
      const taken = end >= 0 ? end : Math.max(0, rest.length - (isInField ? 0 : LONGEST_OPENING));
      yield { text: rest.slice(0, taken), field: isInField ? fields - 1 : undefined };
      rest = rest.slice(taken);
      if (end < 0) break;
      isInField = !isInField;
      if (isInField) yield { text: String(fields++) };
    }
  }
  if (!isInField) yield { text: rest };
}

/** The reply's text, in which each `data` field holds its own number. */
export async function withoutData(chunks: Chunks): Promise<string> {
  let json = '';
  for await (const { text, field } of piecesOf(chunks)) if (field === undefined) json += text;
  return Buffer.from(json, 'latin1').toString();
}

/** The bytes in the field of that number. */
export async function* dataOf(chunks: Chunks, wanted: number): AsyncGenerator<Buffer> {
  let digits = '';
  for await (const { text, field } of piecesOf(chunks)) {
    if (field !== wanted) continue;
    // Encoders escape "/", "+" or "=". An escape that is cut off waits for its end.
    digits = (digits + text).replace(/\\(u[\da-f]{4}|\/)/gi, (escape) => JSON.parse(`"${escape}"`) as string);
    const whole = digits.includes('\\') ? digits.indexOf('\\') : digits.length;
    yield Buffer.from(digits.slice(0, whole - (whole % 4)), 'base64');
    digits = digits.slice(whole - (whole % 4));
  }
  yield Buffer.from(digits, 'base64');
}
