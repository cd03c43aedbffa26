import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join, parse } from 'node:path';
import { errorCode } from '../../disk/errors';
import { extensionFor } from '../../imaging/media-types';
import { candidateNames, nameForType } from '../../library/naming';
import { isPortableName } from '../../library/workspace-paths';
import type { MediaRecord } from '../../session/media';
import { takeBytes } from '../../text/clip';
import { EaselError } from '../../text/errors';

/** The pictures of a Markdown export. The folder is always a new one, so no file in it can be the user's. */
export class PictureFolder {
  private name: string | undefined;
  private readonly namesByHash = new Map<string, string>();
  private readonly taken = new Set<string>();

  constructor(private readonly document: string) {}

  /** Resolves to the names of the folder and the file. */
  async save(media: MediaRecord, bytes: Buffer): Promise<string[]> {
    this.name ??= await this.create();
    let name = this.namesByHash.get(media.hash);
    if (name === undefined) {
      name = this.freeName(media);
      await writeFile(join(dirname(this.document), this.name, name), bytes, { flag: 'wx' });
      this.namesByHash.set(media.hash, name);
    }
    return [this.name, name];
  }

  /** Takes back an export that failed. */
  async remove(): Promise<void> {
    if (this.name !== undefined)
      await rm(join(dirname(this.document), this.name), { recursive: true, force: true });
  }

  private async create(): Promise<string> {
    const { dir, name: stem } = parse(this.document);
    for (const name of candidateNames({ stem: `${takeBytes(stem, 200)}-media`, extension: '' })) {
      try {
        await mkdir(join(dir, name));
        return name;
      } catch (error) {
        if (errorCode(error) !== 'EEXIST') throw error;
      }
    }
    throw new EaselError('Every name for the folder of pictures is taken. Export under another name.');
  }

  private freeName({ id, name, mimeType }: MediaRecord): string {
    const { stem, extension } = nameForType(name, mimeType);
    // A record's name comes from outside, and frames all share one.
    const isTaken = (each: string) => this.taken.has(each.normalize().toLowerCase());
    const free =
      [`${stem}${extension}`, `${stem}-${id}${extension}`].find(
        (each) => isPortableName(each) && !each.startsWith('.') && !isTaken(each),
      ) ?? `${id}.${extensionFor(mimeType)}`;
    this.taken.add(free.normalize().toLowerCase());
    return free;
  }
}
