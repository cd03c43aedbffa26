import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { sha256 } from '../../disk/hash';
import { findDefect } from '../../imaging/inspect';
import { MAX_ITEM_BYTES } from '../../imaging/limits';
import { kindOf } from '../../imaging/media-types';
import { sniff } from '../../imaging/sniff';
import { svgRootTag } from '../../imaging/svg';
import { assertItemSize } from '../../library/intake';
import { oneLine } from '../../text/clip';
import { EaselError } from '../../text/errors';

export interface Version {
  bytes: Buffer;
  hash: string;
}

/** Tells when one file has settled on a new, whole picture. */
export class Versions {
  private lastSeen: string | undefined;
  private lastRead: string | undefined;
  private hash: string | undefined;

  constructor(private readonly path: string) {}

  /** Takes the file as it is now to be known already. */
  async skipPresent(): Promise<void> {
    const state = await this.state();
    this.lastSeen = this.lastRead = state?.signature;
    if (state && state.size <= MAX_ITEM_BYTES)
      this.hash = await readFile(this.path).then(sha256, () => undefined);
  }

  /** Makes the present version new again. */
  forget(): void {
    this.lastRead = this.hash = undefined;
  }

  /** A version has settled when two calls in a row find the file alike. Throws, once, for one that is too large. */
  async next(): Promise<Version | undefined> {
    const state = await this.state();
    const hasSettled = state?.signature === this.lastSeen;
    this.lastSeen = state?.signature;
    if (!state || !hasSettled || state.signature === this.lastRead) return undefined;

    if (state.size > MAX_ITEM_BYTES) this.lastRead = state.signature;
    assertItemSize(basename(this.path), state.size);
    const bytes = await readFile(this.path).catch(() => undefined);
    if (!bytes || (await this.state())?.signature !== state.signature) return undefined;
    this.lastRead = state.signature;
    const hash = sha256(bytes);
    if (hash === this.hash || !(await isWholePicture(bytes, basename(this.path)))) return undefined;
    this.hash = hash;
    return { bytes, hash };
  }

  private async state(): Promise<{ signature: string; size: number } | undefined> {
    const stats = await stat(this.path, { bigint: true }).catch(() => undefined);
    if (!stats?.isFile()) return undefined;
    return {
      signature: [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join(),
      size: Number(stats.size),
    };
  }
}

async function isWholePicture(bytes: Buffer, name: string): Promise<boolean> {
  const info = await sniff(bytes);
  if (kindOf(info.mimeType) !== 'image') return false;
  const defect = findDefect(bytes, info);
  // Waiting for the writer would not help here, so the user is told.
  if (defect?.includes('over the limit')) throw new EaselError(`${oneLine(name, 200)} ${defect}.`);
  return defect === undefined && (info.mimeType !== 'image/svg+xml' || isClosedSvg(bytes));
}

function isClosedSvg(bytes: Buffer): boolean {
  const closesRoot = /<\/(?:[\w-]+:)?svg\s*>\s*(?:<!--(?:(?!-->)[^])*-->\s*)*$/;
  return svgRootTag(bytes)?.endsWith('/>') === true || closesRoot.test(bytes.subarray(-4096).toString());
}
