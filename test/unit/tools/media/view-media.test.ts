import assert from 'node:assert/strict';
import { readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { parentsOf } from '../../../../src/library/lineage';
import { addImage } from '../../../../src/sessions/add-media';
import { setMark } from '../../../../src/sessions/changes';
import { fileOfBytes } from '../../../../src/sessions/attachments';
import { listMedia } from '../../../../src/tools/list-media';
import { viewMedia } from '../../../../src/tools/view-media';
import {
  animatedGif,
  bmp,
  decode,
  heic,
  jpeg,
  pixelAt,
  png,
  screenshot,
  svg,
  tiff,
  wav,
  withExif,
} from '../../../support/images';
import { drawn } from '../../../support/artwork';
import { MODELS, toolCall } from '../../../support/provider';
import { mediaOf, TestToolContext, textOf } from '../../../support/tool-context';
import { send, useWindow } from '../../../support/window';

let context: TestToolContext;
const view = (source, crop?) => context.call(viewMedia, { source, crop });

describe('view_media', () => {
  beforeEach(() => (context = new TestToolContext()));

  it('brings back earlier media by id, under the same record', async () => {
    const media = await context.add(screenshot(), { origin: 'generated' });
    rmSync(`${context.folder}/${media.path}`);
    assert.deepEqual((await view(media.id)).parts, [{ type: 'media', media, look: true }]);
  });

  it('keeps each version of a file once, and adds nothing to the workspace', async () => {
    context.settings.saveToWorkspace = 'all';
    context.write('图 #1 50%.png', screenshot(1));
    const [first] = mediaOf(await view('图 #1 50%.png'));
    assert.deepEqual(mediaOf(await view('./图 #1 50%.png')), [first]);
    context.write('图 #1 50%.png', screenshot(2));
    const [second] = mediaOf(await view('图 #1 50%.png'));
    assert.ok((await context.store.originals.read(first)).equals(screenshot(1)));
    assert.ok((await context.store.originals.read(second)).equals(screenshot(2)));
    assert.deepEqual([first.origin, readdirSync(context.folder)], ['tool', ['图 #1 50%.png']]);
  });

  it('keeps other formats as they are, typed by their bytes', async () => {
    const files = {
      'a.bmp': [bmp(), 'bmp'],
      'a.tif': [tiff(), 'tiff'],
      'a.gif': [animatedGif(), 'gif'],
      'a.svg': [svg(), 'svg+xml'],
      'SHOT.PNG': [jpeg(), 'jpeg'],
    };
    for (const [name, [bytes, type]] of Object.entries(files)) {
      context.write(name, bytes);
      const [{ media, look }] = (await view(name)).parts;
      assert.deepEqual(
        [media.name, media.mimeType, media.size, look],
        [name, `image/${type}`, bytes.length, true],
      );
    }
  });

  it('names the file and the cause for a bad one, and keeps nothing', async () => {
    const huge = png();
    huge.writeUInt32BE(200_000, 16);
    const cases = [
      ['<!DOCTYPE html><h1>Not found</h1>', /bad\.png is an HTML page/],
      ['', /bad\.png is empty/],
      [screenshot().subarray(0, 500_000), /bad\.png is cut short/],
      [screenshot().fill(7, 100, 5000), /bad\.png is damaged/],
      [huge, /bad\.png is 200000x800, over the limit/],
      [heic(), /bad\.png is damaged, or is a kind of HEIC/],
      [wav(), /bad\.png is audio/],
    ];
    for (const [bytes, message] of cases) {
      context.write('bad.png', bytes);
      await assert.rejects(view('bad.png'), message);
    }
    truncateSync(context.write('bad.png', ''), 101_000_000);
    await assert.rejects(view('bad.png'), /bad\.png is 101 MB, over the limit of 100 MB/);
    assert.deepEqual(context.media(), []);
  });

  it('says when an original is gone, and mends it from the file', async () => {
    context.write('a.png', png());
    const [media] = mediaOf(await view('a.png'));
    rmSync(context.store.originals.pathOf(media));
    await assert.rejects(view(media.id), /a\.png .* is missing/);
    await view('a.png');
    assert.deepEqual(mediaOf(await view(media.id)), [media]);
  });

  it('crops at full resolution, and shows only the crop', async () => {
    context.write(
      'page.png',
      png({ height: 3000, paint: (x, y) => (x === 110 && y === 2505 ? [255, 0, 0] : undefined) }),
    );
    const region = { x: 100, y: 2500, width: 300, height: 200 };
    const [parent, crop] = (await view('page.png', region)).parts.filter((part) => part.type === 'media');
    assert.deepEqual([parent.look, crop.look, parentsOf(crop.media)], [undefined, true, [parent.media.id]]);
    const pixels = decode(await context.store.originals.read(crop.media));
    assert.deepEqual([pixels.width, pixels.height, pixelAt(pixels, 10, 5)], [300, 200, [255, 0, 0, 255]]);
    assert.deepEqual(mediaOf(await view(parent.media.id, region)), [crop.media]);
  });

  describe('lists the main colours of a crop', () => {
    const crop = { x: 0, y: 0, width: 200, height: 100 };
    /** A round button with a thin stroke on a tint, a hairline, and a red strip outside the crop. */
    const card = () =>
      drawn(
        220,
        100,
        '<path d="M0 0H220V100H0" fill="#f8f9fc"/><path d="M200 0H220V100H200" fill="red"/>' +
          '<circle cx="50" cy="50" r="35" fill="#3f66d6"/><path d="M110 20H190V21H110" fill="#dddddd"/>' +
          '<path d="M110 40L150 80L190 40" fill="none" stroke="#c2410c" stroke-width="2"/>',
      );
    async function colorsOf(name: string, bytes: Uint8Array) {
      context.write(name, bytes);
      const [, list] = /Its main colours: (.*)\./.exec(textOf(await view(name, crop)));
      return list.split(', ').map((each) => each.replace(/ [\d.]+%$/, ''));
    }
    const isNear = (found: string, wanted: string) =>
      Buffer.from(found.slice(-6), 'hex').every(
        (channel, at) => Math.abs(channel - Buffer.from(wanted, 'hex')[at]) <= 2,
      );

    it('exactly for areas, lines and ink, and none of their blends', async () => {
      const colors = await colorsOf('card.png', await card().png().toBuffer());
      assert.deepEqual(colors, ['#f8f9fc', '#3f66d6', '#c2410c', '#dddddd']);
    });

    it('through the noise of a JPEG, and in sRGB for a picture with a profile', async () => {
      const lossy = await colorsOf('card.jpg', await card().jpeg({ quality: 75 }).toBuffer());
      assert.ok(lossy.length <= 4 && lossy.every((each) => each.startsWith('about ')), String(lossy));
      const wide = await card().withIccProfile('p3').png().toBuffer();
      const stored = await sharp(wide, { ignoreIcc: true })
        .extract({ left: 50, top: 50, width: 1, height: 1 })
        .raw()
        .toBuffer();
      assert.ok(!isNear(stored.toString('hex', 0, 3), '3f66d6'));
      for (const [tint, button] of [lossy, await colorsOf('wide.png', wide)])
        assert.ok(isNear(tint, 'f8f9fc') && isNear(button, '3f66d6'), `${tint} ${button}`);
    });

    it('with two that are one step apart, transparency, and no band of a gradient as exact', async () => {
      const halves = '<path d="M0 0H100V100H0" fill="#fff"/><path d="M100 0H160V100H100" fill="#fefefe"/>';
      const found = await colorsOf('halves.png', await drawn(200, 100, halves).png().toBuffer());
      assert.deepEqual(found, ['#ffffff', '#fefefe', 'transparent']);
      const ramp = png({ width: 200, height: 100, noiseRows: 0, paint: (x) => [x >> 2, 80, 200] });
      assert.ok((await colorsOf('ramp.png', ramp)).every((each) => each.startsWith('about ')));
    });
  });

  it('crops a rotated photo upright, and says where the image ends', async () => {
    const { id } = await context.add(withExif(jpeg(), { orientation: 6 }), { name: 'photo.jpg' });
    const output = await view(id, { x: 700, y: 1000, width: 500, height: 200 });
    assert.deepEqual([mediaOf(output)[0].width, mediaOf(output)[0].height], [100, 200]);
    assert.match(textOf(output), /cut off/);
    await assert.rejects(view(id, { x: 900, y: 0, width: 5, height: 5 }), /photo\.jpg .* is 800x1280/);
  });

  it('works by id with no folder open', async () => {
    context = new TestToolContext({ hasFolder: false });
    const media = await context.add(png());
    assert.deepEqual(mediaOf(await view(media.id)), [media]);
    await assert.rejects(view('a.png'), /neither a media id/);
  });
});

describe('view_media in a session', () => {
  const world = useWindow();

  it('refuses an excluded picture by id, by path, cropped and as a resized copy', async () => {
    const session = await world.window.session(MODELS.chat);
    const { id } = await addImage(session, fileOfBytes('secret.png', png()));
    writeFileSync(join(world.machine.folder, 'copy.png'), png());
    await setMark(session, id, 'excluded');
    const crop = { x: 0, y: 0, width: 9, height: 9 };
    world.server.reply(
      toolCall('save_media', { source: id, path: 'small.png', size: '640x400' }),
      ...[id, 'copy.png', 'small.png'].flatMap((source) => [
        toolCall('view_media', { source }),
        toolCall('view_media', { source, crop }),
      ]),
    );
    const [saved, ...views] = (await send(session, 'Look')).results;
    assert.deepEqual([saved.isError, views.length, world.server.lastRequest.imageCount], [false, 6, 0]);
    for (const view of views) assert.match(view.isError && textOf(view), /excluded by the user/);
  });
});

describe('list_media', () => {
  beforeEach(() => (context = new TestToolContext()));
  const list = async (input = {}) => textOf(await context.call(listMedia, input));

  it('gives ids, sizes, prompts and only the paths that hold now', async () => {
    const media = await context.add(screenshot(), { origin: 'generated', prompt: 'A red\nfox' });
    assert.equal(
      await list(),
      `${media.id} | red-fox.png | image/png | 1280x800 | 996 KB | generated | at generated-media/red-fox.png | prompt: A red fox`,
    );
    rmSync(`${context.folder}/${media.path}`);
    assert.match(await list({ query: 'FOX' }), /no workspace file/);
    assert.equal(await list({ query: 'owl' }), 'No media found.');
  });

  it('lists the newest first, in pages', async () => {
    const media = await context.add(png());
    context.media = () => Array.from({ length: 130 }, (_, index) => ({ ...media, id: `m${index}` }));
    assert.match(await list(), /^m129 [^]*\nm30 .*\n\[30 more\. Go on with skip 100\.\]$/);
    assert.match(await list({ skip: 100 }), /^m29 [^]*\nm0 .*$/);
  });
});
