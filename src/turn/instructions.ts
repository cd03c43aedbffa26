import { decodeText, isGarbled, type TextCodec, WRONG_ENCODING } from '../base/encoding';
import { EaselError, FileProblem } from '../base/errors';
import { takeBytes, withLineFeeds } from '../base/text';
import { formatBytes } from '../base/units';
import { elideBase64 } from '../imaging/base64';
import { BYTES_PER_TOKEN } from '../request/tokens';
import { locate, MAX_TEXT_FILE_BYTES, readIfExists } from '../tools/files/reading';
import { containsSecret, holdsSecrets } from '../tools/files/sensitive';

export interface Instructions {
  /** Of the file. */
  name?: string;
  text?: string;
  notice?: string;
}

/** They go with every request. */
const MAX_INSTRUCTION_BYTES = 32_000;
/** Of a small context window. */
const MAX_SHARE = 0.2;

/** The folder's `AGENTS.md`, or else its `CLAUDE.md`. A file that cannot be used gives a notice, and never fails a turn. */
export async function readInstructions(
  folder: string | undefined,
  codec: TextCodec,
  contextWindow = Infinity,
): Promise<Instructions> {
  if (folder === undefined) return {};
  const maxBytes = Math.min(MAX_INSTRUCTION_BYTES, Math.floor(contextWindow * MAX_SHARE * BYTES_PER_TOKEN));
  for (const name of ['AGENTS.md', 'CLAUDE.md']) {
    const found = await readOne(folder, name, codec, maxBytes);
    if (found.text ?? found.notice) return { name, ...found };
  }
  return {};
}

async function readOne(
  folder: string,
  name: string,
  codec: TextCodec,
  maxBytes: number,
): Promise<Instructions> {
  try {
    const file = { ...(await locate(folder, name)), relative: name };
    if (holdsSecrets(file.absolute))
      throw new FileProblem(name, 'is a link to a file that usually holds secrets');
    const bytes = await readIfExists(file, MAX_TEXT_FILE_BYTES);
    if (!bytes) return {};
    const decoded = await decodeText(codec, bytes, file.absolute);
    if (decoded === undefined) throw new FileProblem(name, 'is not text');
    if (containsSecret(decoded)) throw new FileProblem(name, 'holds a private key or a token');

    const whole = elideBase64(withLineFeeds(decoded)).trim();
    if (whole === '') return {};
    const text = takeBytes(whole, maxBytes);
    if (text !== whole) {
      return {
        text: `${text}\n[${name} goes on. read_file has the rest.]`,
        notice: `${name} is long, so the model is given its first ${formatBytes(maxBytes)}.`,
      };
    }
    return (await isGarbled(codec, bytes, file.absolute, decoded))
      ? { text, notice: `${name} ${WRONG_ENCODING}.` }
      : { text };
  } catch (error) {
    const why = error instanceof EaselError ? error.message : `${name} could not be read.`;
    return { notice: `${why} The model is not given it.` };
  }
}
