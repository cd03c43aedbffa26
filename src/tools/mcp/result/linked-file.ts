import { open, readFile, stat } from 'node:fs/promises';
import { basename, extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isMissing } from '../../../disk/errors';
import { findDefect } from '../../../imaging/inspect';
import { kindOf, mimeTypeOfExtension } from '../../../imaging/media-types';
import { sniff } from '../../../imaging/sniff';
import type { MediaKind } from '../../../imaging/types';
import { assertItemSize } from '../../../library/intake';
import { oneLine } from '../../../text/clip';
import { EaselError } from '../../../text/errors';
import type { Item, Items } from './items';
import { assertItemCount } from './limits';

const HEAD_BYTES = 64 * 1024;

/**
 * Takes in the local file that a link names, if its bytes are media. Resolves to a message where it should be
 * media and cannot be had, and to undefined for any other link.
 */
export async function addLinkedFile(
  link: { uri: string; claimed: MediaKind },
  items: Items,
): Promise<Item | string | undefined> {
  const path = localPathOf(link.uri);
  if (path === undefined) return undefined;
  const name = basename(path);
  const claimed = link.claimed === 'other' ? kindOf(mimeTypeOfExtension(extname(path)) ?? '') : link.claimed;
  const problem = (cause: string) =>
    claimed === 'other' ? undefined : `The linked file ${oneLine(name, 200)} ${cause}.`;
  try {
    // Opening a pipe or a device could wait for ever.
    const stats = await stat(path);
    if (!stats.isFile()) return problem('is not a regular file');
    // The start of a file does not always tell, as in a TIFF, so one that is said to be media is read whole.
    if (claimed === 'other' && kindOf((await sniff(await readHead(path))).mimeType) === 'other')
      return undefined;
    assertItemSize(name, stats.size);
    assertItemCount(items.all.length + 1);
    const bytes = await readFile(path);
    const info = await sniff(bytes);
    if (kindOf(info.mimeType) !== 'other') return await items.add(bytes, claimed, name);
    return problem((claimed === 'image' ? findDefect(bytes, info) : undefined) ?? `is not ${claimed}`);
  } catch (error) {
    if (error instanceof EaselError) return `A linked file was not read. ${error.message}`;
    return problem(isMissing(error) ? 'does not exist' : 'cannot be read');
  }
}

function localPathOf(uri: string): string | undefined {
  try {
    const url = new URL(uri);
    // With a host or a second slash, Windows would reach out to a network share.
    return url.host === '' && !url.pathname.startsWith('//') ? fileURLToPath(url) : undefined;
  } catch {
    return undefined;
  }
}

async function readHead(path: string): Promise<Buffer> {
  const file = await open(path, 'r');
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}
