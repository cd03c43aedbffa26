/**
 * The quality "auto" against sharp's default settings and pngquant, on pictures from Debian's packages that it was not
 * tuned on. A peer's quality is varied until the judge gives it Easel's score, and then the bytes are compared.
 * `EASEL_FORMATS` picks some of the formats.
 */
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import sharp from 'sharp';
import { installWithApt, SetupError } from '../../scripts/editor/programs';
import { runJudge } from '../../scripts/run-judge';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { ImageWorker } from '../../src/imaging/image-worker';
import { testSvgBrowser, testWorkerScript } from '../support/imaging';
import { type Figure, median, sum } from './figure';

const PHOTOS = { 'mate-backgrounds': '/usr/share/backgrounds/mate/nature' };
const SCREENSHOTS = {
  'python-django-doc': '/usr/share/doc/python-django-doc/html/_images',
  'mkdocs-doc': '/usr/share/doc/mkdocs/html/img',
};
/** Scaling down also removes the traces of a photo's own compression. */
const PHOTO_WIDTH = 640;

/** The ten largest files of these packages' folders. */
function picturesOf(packages: Record<string, string>, extension: string): string[] {
  const paths = Object.entries(packages).flatMap(([name, folder]) => {
    if (!existsSync(folder) && !installWithApt(name)) throw new SetupError(`This needs Debian's ${name}.`);
    return readdirSync(folder).flatMap((file) => (file.endsWith(extension) ? join(folder, file) : []));
  });
  return paths.sort((a, b) => statSync(b).size - statSync(a).size).slice(0, 10);
}

interface Peer {
  /** From coarse to fine. */
  settings: number[];
  usual: number;
  encode: (png: Buffer, setting: number) => Buffer | Promise<Buffer>;
}

const sharpAs = (format: 'jpeg' | 'webp' | 'avif', usual: number): Peer => ({
  settings: [10, 30, 50, 60, 70, 80, 86, 92, 96, 100],
  usual,
  encode: (png, quality) => sharp(png).toFormat(format, { quality }).toBuffer(),
});
const PEERS = {
  png: {
    settings: [4, 8, 16, 32, 64, 128, 256],
    usual: 256,
    encode: (png, colors) => runJudge('pngquant', [String(colors), '-'], png),
  } satisfies Peer,
  jpeg: sharpAs('jpeg', 80),
  webp: sharpAs('webp', 80),
  avif: sharpAs('avif', 50),
};

const JUDGES = ['butteraugli', 'ssimulacra'] as const;
/** Lower scores are closer. Butteraugli's is its 3-norm. */
type Judged = Record<'bytes' | (typeof JUDGES)[number], number>;

export default async function (): Promise<Figure[]> {
  const folder = temporaryFolder();
  const [source, result] = ['source.png', 'result.png'].map((name) => join(folder.path, name));
  const judged = async (file: Uint8Array): Promise<Judged> => {
    await sharp(file).removeAlpha().png({ compressionLevel: 1 }).toFile(result);
    const scoreBy = (judge) => Number(runJudge(judge, [source, result]).toString().trim().split(/\s/).at(-1));
    return { bytes: file.length, butteraugli: scoreBy('butteraugli'), ssimulacra: scoreBy('ssimulacra') };
  };

  const imaging = new ImageWorker(await testWorkerScript(), testSvgBrowser, { timeoutMs: 600_000 });
  const formats = process.env.EASEL_FORMATS?.split(',') ?? Object.keys(PEERS);
  const kinds = { photos: picturesOf(PHOTOS, '.jpg'), screenshots: picturesOf(SCREENSHOTS, '.png') };
  const figures: Figure[] = [];
  for (const format of formats) {
    for (const [kind, paths] of Object.entries(kinds)) {
      const rows = [];
      for (const path of paths) {
        const picture = sharp(readFileSync(path)).flatten({ background: 'white' });
        const png = await (kind === 'photos' ? picture.resize(PHOTO_WIDTH) : picture).png().toBuffer();
        writeFileSync(source, png);
        const started = process.cpuUsage();
        const file = await imaging.convert(png, { format, quality: 'auto' });
        const seconds = sum(Object.values(process.cpuUsage(started))) / 1e6;
        const ours = await judged(file.bytes);
        const row = { ours, seconds, ...(await compared(ours, PEERS[format], png, judged)) };
        if (process.env.EASEL_VERBOSE) console.log(format, basename(path), file.quality, JSON.stringify(row));
        rows.push(row);
      }
      figures.push(...figuresOf(`${format}, ${kind}`, rows));
    }
  }
  imaging.dispose();
  folder.remove();
  return figures;
}

/** The peer at its default, and for each judge Easel's bytes as a share of the peer's at the same score. */
async function compared(ours: Judged, peer: Peer, png: Buffer, judged: (file: Buffer) => Promise<Judged>) {
  const known = new Map<number, Judged>();
  const at = async (index: number) => {
    if (!known.has(index)) known.set(index, await judged(await peer.encode(png, peer.settings[index])));
    return known.get(index);
  };
  const start = peer.settings.indexOf(peer.usual);
  const shares: Partial<Judged> = {};
  for (const judge of JUDGES) {
    const isAsGood = async (index: number) => (await at(index))[judge] <= ours[judge];
    let fine = start;
    while (fine < peer.settings.length && !(await isAsGood(fine))) fine++;
    // No setting of the peer is as good.
    if (fine === peer.settings.length) continue;
    while (fine > 0 && (await isAsGood(fine - 1))) fine--;
    const [above, below] = [await at(fine), await at(Math.max(0, fine - 1))];
    const between = fine === 0 ? 0 : (ours[judge] - above[judge]) / (below[judge] - above[judge]);
    shares[judge] = ours.bytes / (above.bytes * (below.bytes / above.bytes) ** between);
  }
  return { usual: await at(start), shares };
}

function figuresOf(name: string, rows): Figure[] {
  const figure = (what: string, value: number, unit: string, atMost?: number) => ({
    name: `${name}: ${what}`,
    value,
    unit,
    atMost,
  });
  return [
    ...JUDGES.flatMap((judge) => {
      const shares = rows.flatMap((row) => row.shares[judge] ?? []);
      const mean = Math.exp(sum(shares.map(Math.log)) / shares.length);
      return shares.length > 0
        ? figure(`at the same ${judge}, ${shares.length} pictures`, 100 * mean, '%', 100)
        : [];
    }),
    ...['ours', 'usual'].flatMap((whose) => {
      const who = whose === 'ours' ? 'Easel' : "the peer's default";
      const scores = rows.map((row) => row[whose].butteraugli);
      return [
        figure(who, sum(rows.map((row) => row[whose].bytes)) / 1000, 'KB'),
        figure(`${who}, worst butteraugli`, Math.max(...scores), ''),
      ];
    }),
    figure('median CPU time', median(rows.map((row) => row.seconds)), 's'),
  ];
}
