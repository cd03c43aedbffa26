import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { writeAtomically } from '../../base/durable';
import { sha256 } from '../../base/hash';
import { formatShare } from '../../base/units';
import { pixelWork } from '../../imaging/image-worker';
import type { Comparison } from '../../imaging/comparison';
import type { Imaging } from '../../imaging/imaging';

/** A page shows a picture of this size without trouble. */
const MAX_PIXELS = 32_000_000;

interface Compared {
  name: string;
  path: string;
}

/** The host's side of the viewer's Difference mode. It measures as `compare_media` does. */
export class Differences {
  private comparing = new AbortController();
  private shown: string | undefined;

  constructor(private readonly imaging: Imaging) {}

  /** Undefined once a newer one has been asked for. The picture is written into `directory`. */
  async between(
    a: Compared,
    b: Compared,
    directory: string,
  ): Promise<{ path: string; summary: string } | undefined> {
    this.comparing.abort();
    const { signal } = (this.comparing = new AbortController());
    const read = async ({ name, path }: Compared) => ({ label: name, bytes: await readFile(path) });
    try {
      const [first, second] = await Promise.all([read(a), read(b)]);
      const comparison = await pixelWork(
        a.name,
        () => this.imaging.compare(first, second, MAX_PIXELS, signal),
        signal,
      );
      const path = join(directory, `${sha256(comparison.picture.bytes)}-difference.png`);
      if (this.shown && this.shown !== path) await rm(this.shown, { force: true });
      await writeAtomically((this.shown = path), comparison.picture.bytes);
      return signal.aborted ? undefined : { path, summary: summaryOf(comparison, a.name, b.name) };
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    }
  }
}

function summaryOf({ differing, width, height, factors, regions }: Comparison, a: string, b: string): string {
  const [wide, narrow] = factors[0] > factors[1] ? [a, b] : [b, a];

  const sentences = [
    differing === 0
      ? vscode.l10n.t('No pixels differ.')
      : vscode.l10n.t(
          '{0} of the pixels differ ({1}).',
          formatShare(differing / (width * height)),
          differing.toLocaleString(),
        ),
    regions.some(({ moved }) => moved) && vscode.l10n.t('Some of that has only moved.'),
    factors[0] !== factors[1] && vscode.l10n.t('{0} is scaled down to match {1}.', wide, narrow),
  ];
  return sentences.filter(Boolean).join(' ');
}
