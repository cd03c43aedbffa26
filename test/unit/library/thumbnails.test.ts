import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import sharp from 'sharp';
import { sha256 } from '../../../src/base/hash';
import { sniff } from '../../../src/imaging/sniff';
import { Store } from '../../../src/library/store';
import { Thumbnails } from '../../../src/library/thumbnails';
import { Recordings } from '../../../src/recordings/recordings';
import { testBrowser } from '../../support/tool-context';
import { png, svg } from '../../support/images';
import { testImaging } from '../../support/imaging';

describe('thumbnails', () => {
  let store: Store;
  let thumbnails: Thumbnails;
  let converted: string[];
  let whileConverting: () => unknown;

  beforeEach(async () => {
    const imaging = await testImaging();
    store = new Store(mkdtempSync(join(tmpdir(), 'easel-')), undefined);
    converted = [];
    whileConverting = () => undefined;
    const convert = async (bytes, conversion) => {
      converted.push(sha256(bytes));
      await whileConverting();
      return imaging.convert(bytes, conversion);
    };
    thumbnails = new Thumbnails(
      Object.assign(Object.create(imaging), { convert }),
      new Recordings(imaging, testBrowser, process.env),
      () => {},
    );
  });
  afterEach(() => rmSync(store.directory, { recursive: true }));

  async function stored(bytes: Uint8Array) {
    const media = { ...(await sniff(bytes)), hash: sha256(bytes), size: bytes.length };
    await store.originals.put(bytes, media);
    return media;
  }
  const large = (seed = 1) => stored(png({ width: 768, height: 200, seed }));

  it('makes one once, named by its original, and again after the cache is cleared', async () => {
    const media = await large();
    const [path] = await Promise.all([1, 2].map(() => thumbnails.get(store, media, 'tile')));
    assert.ok(basename(path).startsWith(media.hash));
    const { width, height } = await sniff(readFileSync(path));
    assert.deepEqual([width, height], [384, 100]);
    await thumbnails.get(store, media, 'tile');
    assert.equal(converted.length, 1);
    rmSync(store.cacheDirectory, { recursive: true });
    assert.ok(existsSync(await thumbnails.get(store, media, 'tile')));
  });

  it('gives the original when that is small, is SVG or cannot be read', async () => {
    for (const bytes of [png({ width: 64, height: 64 }), svg(), png().subarray(0, 2000)]) {
      const media = await stored(bytes);
      assert.equal(await thumbnails.get(store, media, 'tile'), store.originals.pathOf(media));
    }
  });

  it('turns a small WebP upright, which a browser would not, and leaves an upright one as it is', async () => {
    const wide = () => sharp(png({ width: 60, height: 40 })).webp();
    const shown = async (bytes) => readFileSync(await thumbnails.get(store, await stored(bytes), 'card'));
    const { width, height, orientation } = await sharp(
      await shown(await wide().withMetadata({ orientation: 6 }).toBuffer()),
    ).metadata();
    assert.deepEqual([width, height, orientation], [40, 60, undefined]);
    const upright = await wide().toBuffer();
    assert.deepEqual(await shown(upright), upright);
  });

  it('takes the newest request first, and skips what is no longer wanted', async () => {
    const [running, older, unwanted, newest] = await Promise.all([1, 2, 3, 4].map(large));
    const asked = [];
    whileConverting = async () => {
      whileConverting = () => undefined;
      for (const media of [older, unwanted, newest]) {
        asked.push(
          thumbnails.get(store, media, 'tile', media === unwanted ? AbortSignal.abort() : undefined),
        );
        while (thumbnails['waiting'].size < asked.length) await new Promise(setImmediate);
      }
    };
    await thumbnails.get(store, running, 'tile');
    await Promise.all(asked);
    assert.deepEqual(converted, [running.hash, newest.hash, older.hash]);
  });

  it('makes one ahead from arriving bytes, for whoever asks meanwhile', async () => {
    const bytes = png({ width: 3840, height: 200 });
    const media = { ...(await sniff(bytes)), hash: sha256(bytes), size: bytes.length };
    const asked = new Promise<string>((resolve) => {
      whileConverting = async () => {
        await store.originals.put(bytes, media);
        resolve(thumbnails.get(store, media, 'card'));
      };
    });
    thumbnails.prepare(store, media, bytes);
    assert.equal((await sniff(readFileSync(await asked))).width, 960);
    assert.equal(converted.length, 1);
  });

  it('leaves none behind of an original that is erased meanwhile', async () => {
    const media = await large();
    whileConverting = () => rmSync(store.originals.pathOf(media));
    assert.equal(await thumbnails.get(store, media, 'tile'), undefined);
    assert.ok(!existsSync(thumbnails.pathOf(store, media, 'tile')));
  });

  it('are posters for videos, also where an older record has no size', async () => {
    const media = await stored(readFileSync('test/fixtures/videos/prores.mov'));
    const posters = [
      await thumbnails.get(store, media, 'card'),
      await thumbnails.get(store, { ...media, width: undefined }, 'tile'),
    ];
    assert.deepEqual(
      await Promise.all(posters.map((path) => sniff(readFileSync(path)))),
      [32, 384].map((side) => ({ mimeType: 'image/webp', width: side, height: side })),
    );
  });
});
