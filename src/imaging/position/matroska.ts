/** WebM and Matroska. */
import { crc32 } from 'node:zlib';
import { elementsIn } from '../ebml';
import { type Removal, roleOf } from './removal';

const ID = { simpleTag: '67c8', tagName: '45a3', checksum: 'bf', void: 'ec' };
/** The segment, tags, a tag, attachments and an attached file. */
const CONTAINERS = new Set(['18538067', '1254c367', '7373', ID.simpleTag, '1941a469', '61a7']);
/** A tag's text or bytes, an attached file's data, and unused room. */
const VALUES = new Set(['4487', '4485', '465c', ID.void]);

/** Returns the length of the file that `bytes` start with. */
export function removeFromMatroska(bytes: Buffer, removal: Removal): number {
  let length = 0;
  let checksum: Buffer | undefined;
  for (const element of elementsIn(bytes)) {
    const { id, payload } = element;
    if (id === ID.checksum && length === 0 && payload.length === 4) checksum = payload;
    length += element.bytes.length;
    if (id === ID.simpleTag && isPosition(payload)) {
      removal.found = true;
      makeVoid(element.bytes);
    } else if (CONTAINERS.has(id)) {
      removeFromMatroska(payload, removal);
    } else if (VALUES.has(id)) {
      removal.clean(payload);
    }
  }
  checksum?.writeUInt32LE(crc32(bytes.subarray(checksum.byteOffset + 4 - bytes.byteOffset)));
  return length;
}

function isPosition(tag: Buffer): boolean {
  const name = [...elementsIn(tag)].find(({ id }) => id === ID.tagName);
  return roleOf(name?.payload.toString() ?? '') === 'position';
}

function makeVoid(element: Buffer): void {
  element.fill(0).write(`${ID.void}01`, 'hex');
  element.writeUInt32BE(element.length - 9, 5);
}
