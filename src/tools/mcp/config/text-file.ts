import { readFile, stat } from 'node:fs/promises';
import { isMissing } from '../../../disk/errors';
import { EaselError } from '../../../text/errors';
import { formatBytes } from '../../../text/units';

const MAX_BYTES = 1_000_000;

/** A configuration file's text, as editors and PowerShell save it. Undefined where there is no file. */
export async function readTextFile(path: string, title: string): Promise<string | undefined> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new EaselError(`${title} is not a regular file.`);
    if (stats.size > MAX_BYTES) throw new EaselError(`${title} is larger than ${formatBytes(MAX_BYTES)}.`);
    const bytes = await readFile(path);
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch (error) {
    if (isMissing(error)) return undefined;
    if (error instanceof EaselError) throw error;
    throw new EaselError(
      `${title} ${error instanceof TypeError ? 'is not UTF-8 or UTF-16 text' : 'cannot be read'}.`,
    );
  }
}

/** Without a byte order mark, the zero half of the first character tells UTF-16. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || first === 0 ? 'utf-16be' : 'utf-8';
}
