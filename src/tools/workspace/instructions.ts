import { takeBytes } from '../../text/clip';
import { EaselError } from '../../text/errors';
import { formatBytes } from '../../text/units';
import { elideBase64 } from '../../context/base64';
import { decodeText, GUESSED_ENCODING, withLineFeeds } from '../../text/encoding';
import { FileProblem, locate, MAX_TEXT_FILE_BYTES, readIfExists } from './files/reading';

const NAME = 'AGENTS.md';
/** They ride on every request. */
const MAX_INSTRUCTION_BYTES = 32_000;

/** The folder's `AGENTS.md`. A file that cannot be used gives a notice, and never fails a turn. */
export async function readInstructions(
  folder: string | undefined,
): Promise<{ text?: string; notice?: string }> {
  if (folder === undefined) return {};
  try {
    const bytes = await readIfExists(
      { ...(await locate(folder, NAME)), relative: NAME },
      MAX_TEXT_FILE_BYTES,
    );
    if (!bytes) return {};
    const decoded = decodeText(bytes);
    if (!decoded) throw new FileProblem(NAME, 'is not text in UTF-8 or UTF-16');

    const whole = elideBase64(withLineFeeds(decoded.text)).trim();
    if (whole === '') return {};
    const text = takeBytes(whole, MAX_INSTRUCTION_BYTES);
    if (text !== whole) {
      return {
        text: `${text}\n[${NAME} goes on. read_file has the rest.]`,
        notice: `${NAME} is long, so the model is given its first ${formatBytes(MAX_INSTRUCTION_BYTES)}.`,
      };
    }
    return decoded.encoding === 'windows-1252' ? { text, notice: `${NAME} ${GUESSED_ENCODING}.` } : { text };
  } catch (error) {
    const why = error instanceof EaselError ? error.message : `${NAME} could not be read.`;
    return { notice: `${why} The model is not given it.` };
  }
}
