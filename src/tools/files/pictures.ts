/** The pictures that lie in a folder, whoever made them. */
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { assertNotStopped } from '../../base/waiting';
import { hasText } from '../../imaging/bytes';
import { kindOf, typeNamedBy, UNKNOWN_TYPE } from '../../imaging/media-types';
import { sniff } from '../../imaging/sniff';
import { Tiff } from '../../imaging/tiff';
import type { MediaInfo } from '../../imaging/types';
import { filesInFolder, PlainFiles } from '../../library/plain-files';
import type { ToolContext } from '../tool';
import { GitIgnore } from './git-ignore';

const TIME_LIMIT_MS = 10_000;
/** Metadata can come before the size, so more is read where the size is not found. */
const HEADER_LENGTHS = [2 ** 16, 2 ** 19, 2 ** 22];

interface PictureFile {
  path: string;
  bytes: number;
  changedAt: number;
}

const isNamedAsPicture = (path: string) => kindOf(typeNamedBy(path) ?? UNKNOWN_TYPE) === 'image';

/** With `others`, and less what Git ignores. The program has no ripgrep, so this walks by itself. */
export async function picturesIn(
  { store, signal }: ToolContext,
  others: Set<string>,
): Promise<{ files: PictureFile[]; isComplete: boolean }> {
  const files: PictureFile[] = [];
  const git = new GitIgnore(store.folder ?? '');
  const plain = new PlainFiles(store.folder, { anyCase: true });
  const isWanted = async (path: string) => !(await git.ignores(path, { isDirectory: true }));
  const deadline = Date.now() + TIME_LIMIT_MS;
  for await (const paths of filesInFolder(store, '', isWanted)) {
    assertNotStopped(signal);
    if (Date.now() > deadline) return { files, isComplete: false };
    for (const path of paths) {
      const stats =
        (isNamedAsPicture(path) || others.has(path)) && !(await git.ignores(path))
          ? plain.at(path)
          : 'missing';
      if (typeof stats !== 'string') files.push({ path, bytes: stats.size, changedAt: stats.mtimeMs });
    }
  }
  return { files, isComplete: true };
}

/** What the file's header says. One that cannot be read is of an unknown type. */
export async function readHeader(folder: string, { path, bytes }: PictureFile): Promise<MediaInfo> {
  const file = await open(join(folder, path)).catch(() => undefined);
  if (!file) return { mimeType: UNKNOWN_TYPE };
  const read = async (start: number, length: number) => {
    const buffer = Buffer.alloc(Math.min(length, bytes));
    return buffer.subarray(0, (await file.read(buffer, { position: start })).bytesRead);
  };
  try {
    let info: MediaInfo = { mimeType: UNKNOWN_TYPE };
    for (const length of HEADER_LENGTHS) {
      const header = await read(0, length);
      if (hasText(header, 0, 'II*\0') || hasText(header, 0, 'MM\0*')) {
        const directory = await read(new Tiff(header).number(header, 4), length);
        return { mimeType: 'image/tiff', ...tiffSize(header, directory) };
      }
      info = await sniff(header);
      if (info.width || length >= bytes) break;
    }
    // A part of an animation does not tell how long it is.
    return { ...info, durationMs: undefined };
  } finally {
    await file.close();
  }
}

const [WIDTH_TAG, HEIGHT_TAG] = [256, 257];

/** A TIFF's header only points to its directory, which usually follows the pixels. */
function tiffSize(header: Buffer, directory: Buffer) {
  const start = header.subarray(0, 8);
  const tiff = new Tiff(Buffer.concat([start, directory]));
  const { entries } = tiff.directory(start.length);
  const valueOf = (wanted: number) => {
    const entry = entries.find(({ tag }) => tag === wanted);
    return entry && tiff.number(entry.value, 0, entry.valueSize);
  };
  return { width: valueOf(WIDTH_TAG), height: valueOf(HEIGHT_TAG) };
}
