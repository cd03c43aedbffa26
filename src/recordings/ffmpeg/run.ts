import { once } from 'node:events';
import { startProcess } from '../../base/processes';
import { formatName } from '../../imaging/media-types';
import { ImageError } from '../../imaging/types';
import { Lacking, type Limits } from '../video';

/** Naming the reader keeps ffmpeg from taking a file for a playlist, which could name other files. */
const READERS: Partial<Record<string, string>> = {
  'video/webm': 'matroska',
  'video/matroska': 'matroska',
  'video/vnd.avi': 'avi',
  'video/mpeg': 'mpeg',
  'video/ogg': 'ogg',
  'image/gif': 'gif',
  'image/png': 'apng',
};

/** ffmpeg at work on one file. */
export interface Job extends Limits {
  program: string;
  path: string;
  mimeType: string;
  /** A private one, for what it writes. */
  directory: string;
}

const MAX_LOG = 200_000;

export function inputOf({ path, mimeType }: Job): string[] {
  return ['-protocol_whitelist', 'file', '-f', READERS[mimeType] ?? 'mov', '-i', `file:${path}`];
}

/** Resolves to what it logged, and to its output unless `read` takes that. */
export async function run(
  { program, mimeType, signal, directory, limitMs }: Job,
  args: string[],
  read?: (chunk: Buffer) => void,
): Promise<{ output: Buffer; log: string }> {
  const child = startProcess(program, ['-nostdin', '-hide_banner', '-nostats', '-y', ...args], {
    cwd: directory,
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: limitMs,
    killSignal: 'SIGKILL',
    signal,
  });
  const chunks: Buffer[] = [];
  let log = '';
  child.stdout?.on('data', read ?? ((chunk: Buffer) => chunks.push(chunk)));
  child.stderr?.on('data', (chunk: Buffer) => (log += log.length < MAX_LOG ? chunk.toString() : ''));
  await once(child, 'close').catch((cause: unknown) => {
    throw new Lacking('could not be read, because ffmpeg did not run', { cause });
  });
  if (child.exitCode === 0) return { output: Buffer.concat(chunks), log };
  const cause = new Error(log.slice(-2000));
  if (child.killed) throw new ImageError('takes too long to decode. Cut it shorter', { cause });
  // A build may list an encoder whose library is only a stand-in.
  if (/while opening encoder/.test(log))
    throw new Lacking(
      'could not be written, because the encoder of this ffmpeg does not start, or not at that size',
      { cause },
    );
  if (/No space left/.test(log))
    throw new ImageError('needs more room than the temporary folder has', { cause });
  throw new ImageError(`is damaged, or is a kind of ${formatName(mimeType)} that ffmpeg cannot show`, {
    cause,
  });
}

/** Builds leave out what is patented or seldom used. */
export interface Build {
  encoders: Set<string>;
  decoders: Set<string>;
  /** The filter that takes HDR and wide colours to those of an ordinary screen. */
  hasZscale: boolean;
}

export async function buildOf(job: Job): Promise<Build> {
  const ask = async (flag: string) => {
    const { output } = await run(job, [flag]).catch((cause: unknown) => {
      throw new Lacking('could not be read, because ffmpeg did not run', { cause });
    });
    return output.toString();
  };
  // A decoder that is not named after its codec, such as libdav1d, gives that too.
  const namesIn = (list: string) =>
    new Set(
      [...list.matchAll(/^ [A-Z.]+ +(\S+)|\(codec (\S+)\)/gm)].map(([, name, codec]) => name ?? codec ?? ''),
    );
  const [encoders, decoders, filters] = await Promise.all([
    ask('-encoders'),
    ask('-decoders'),
    ask('-filters'),
  ]);
  return {
    encoders: namesIn(encoders),
    decoders: namesIn(decoders),
    hasZscale: filters.includes(' zscale '),
  };
}
