import { readFile, stat } from 'node:fs/promises';
import { isMissing } from '../../../disk/errors';
import { decodeText } from '../../../text/encoding';
import { EaselError } from '../../../text/errors';
import { formatBytes } from '../../../text/units';

const MAX_BYTES = 1_000_000;

/** A configuration file's text, as editors and PowerShell save it. Undefined where there is no file. */
export async function readTextFile(path: string, title: string): Promise<string | undefined> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new EaselError(`${title} is not a regular file.`);
    if (stats.size > MAX_BYTES) throw new EaselError(`${title} is larger than ${formatBytes(MAX_BYTES)}.`);
    const decoded = decodeText(await readFile(path));
    // A guessed encoding could change a path or a password without a word.
    if (decoded && decoded.encoding !== 'windows-1252') return decoded.text;
    throw new EaselError(`${title} is not UTF-8 or UTF-16 text.`);
  } catch (error) {
    if (isMissing(error)) return undefined;
    if (error instanceof EaselError) throw error;
    throw new EaselError(`${title} cannot be read.`);
  }
}
