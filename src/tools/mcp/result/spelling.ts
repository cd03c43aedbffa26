import * as z from 'zod';

/** How one occurrence of some bytes differs from standard base64 on one line. */
export const spellingSchema = z.object({
  plus: z.string().optional(),
  slash: z.string().optional(),
  /** All that follows the last digit. */
  padding: z.string(),
  /** Each is `count` lines of `digits`, every one ended by `separator`. What is left is the last line. */
  lines: z
    .array(z.object({ count: z.int().min(1), digits: z.int().min(1), separator: z.string() }))
    .optional(),
});
export type Spelling = z.infer<typeof spellingSchema>;

export function spell(bytes: Buffer, { plus = '+', slash = '/', padding, lines = [] }: Spelling): string {
  const all = bytes.toString('base64').slice(0, Math.ceil((bytes.length * 4) / 3));
  const respell = (line: string) => swap(swap(line, '/', slash), '+', plus);
  const written: string[] = [];
  let at = 0;
  for (const { count, digits, separator } of lines) {
    for (let line = 0; line < count && at < all.length; line++, at += digits) {
      written.push(respell(all.slice(at, at + digits)), separator);
    }
  }
  return written.join('') + respell(all.slice(at)) + padding;
}

function swap(text: string, digit: string, spelled: string): string {
  return digit === spelled ? text : text.split(digit).join(spelled);
}
