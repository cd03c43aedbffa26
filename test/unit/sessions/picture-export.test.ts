import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mock } from 'node:test';
import sharp from 'sharp';
import { setMark } from '../../../src/sessions/changes';
import { fileOfBytes } from '../../../src/sessions/attachments';
import { PictureExports } from '../../../src/sessions/picture-export';
import { regenerate } from '../../../src/sessions/regenerate';
import { drawn, logo } from '../../support/artwork';
import { jpeg, png, withExif } from '../../support/images';
import { MODELS, text, toolCall } from '../../support/provider';
import { filesIn, send, until, useWindow } from '../../support/window';

const FORM = {
  ...{ preset: 'single', folder: 'public', name: 'logo', format: 'png', fit: 'cover' },
  ...{ size: '', widths: '', quality: '', maxKilobytes: '', background: '' },
  ...{ trim: false, removeBackground: false, pixelArt: false },
};

describe('Export', () => {
  const world = useWindow();
  const { signal } = new AbortController();
  const inFolder = (path) => join(world.machine.folder, path);
  const refuse = () => Promise.reject(new Error('Declined'));
  let exports, of;
  const save = async (wanted, confirm = refuse) => {
    const preview = await exports.preview(wanted, signal);
    await exports.save(preview, confirm, signal);
    for (const { path, bytes } of preview.files) assert.ok(readFileSync(inFolder(path)).equals(bytes));
    return preview.files.map(({ path }) => path);
  };
  beforeEach(async () => {
    writeFileSync(inFolder('logo.png'), await logo().png().toBuffer());
    exports = new PictureExports(world.window.sessions);
    const project = await world.window.project();
    of = (fields) => ({ project, source: 'logo.png', form: { ...FORM, ...fields } });
  });

  it('writes just the bytes that it previewed, for each width in WebP and AVIF, with no model', async () => {
    const wanted = of({ preset: 'widths', widths: '64, 128;64' });
    await exports.preview(wanted, signal);
    assert.deepEqual([filesIn(world.machine.folder), await world.window.sessions.list()], [['logo.png'], []]);
    const paths = await save(wanted);
    assert.deepEqual(
      paths,
      ['64.webp', '64.avif', '128.webp', '128.avif'].map((end) => `public/logo-${end}`),
    );
    assert.deepEqual(world.server.requests, []);
  });

  it('is done again by Regenerate, which asks before it replaces a file and sends nothing to a model', async () => {
    Object.assign(world.window.settings, { model: MODELS.chat, autoApprove: [] });
    const [path] = await save(of({ size: '32x32' }));
    const exported = readFileSync(inFolder(path));
    const [session] = world.window.sessions.loaded;
    const again = () =>
      regenerate(session, session.history.branch.findLast(({ type }) => type === 'prompt').id);
    rmSync(inFolder(path));
    await again();
    assert.deepEqual(readFileSync(inFolder(path)), exported);

    writeFileSync(inFolder(path), png());
    session.approvals.addPanel();
    const asking = again();
    await until(session, () => session.approvals.pending);
    assert.deepEqual(readFileSync(inFolder(path)), png());
    session.approvals.answer(session.approvals.pending.id, 'once');
    await asking;
    assert.deepEqual([readFileSync(inFolder(path)), world.server.requests], [exported, []]);
  });

  it('makes an icon set, solid where a phone needs that', async () => {
    const [, ...pngs] = await save(of({ preset: 'icons', folder: '' }));
    const seen = await Promise.all(
      pngs.map(async (path) => [
        path,
        (await sharp(inFolder(path)).metadata()).width,
        (await sharp(inFolder(path)).stats()).isOpaque,
      ]),
    );
    assert.deepEqual(seen, [
      ['apple-touch-icon.png', 180, true],
      ['icon-192.png', 192, false],
      ['icon-512.png', 512, false],
      ['icon-maskable-512.png', 512, true],
    ]);
  });

  it('puts a logo on a background on which its outline shows', async () => {
    const disc = (color, radius = 40) => `<circle cx="50" cy="50" r="${radius}" fill="${color}"/>`;
    const cornerOf = async (content, fields) => {
      writeFileSync(inFolder('logo.png'), await drawn(100, 100, content).png().toBuffer());
      const { files } = await exports.preview(of(fields), signal);
      return (await sharp(files.at(-1).bytes).raw().toBuffer())[0];
    };
    const icons = { preset: 'icons' };
    assert.equal(await cornerOf(disc('white'), icons), 0);
    assert.equal(await cornerOf(disc('white'), { format: 'jpeg' }), 0);
    assert.equal(await cornerOf(disc('navy', 99) + disc('white'), { ...icons, removeBackground: true }), 0);
    assert.equal(await cornerOf(disc('blue') + disc('white', 30), icons), 255);
    assert.equal(await cornerOf(disc('white'), { ...icons, background: 'white' }), 255);
  });

  it('enlarges no responsive width, also where the picture is trimmed', async () => {
    const widthsOf = async (fields) => {
      const { files, widthLimit } = await exports.preview(of({ preset: 'widths', ...fields }), signal);
      return [...new Set(files.map(({ path, width }) => `${path.match(/\d+/)} ${width}`)), widthLimit];
    };
    const framed = drawn(40, 20, '<rect x="5" y="5" width="30" height="10"/>');
    writeFileSync(inFolder('logo.png'), await framed.png().toBuffer());
    assert.deepEqual(await widthsOf({ widths: '16 480 1600' }), ['16 16', '40 40', 40]);
    assert.deepEqual(await widthsOf({ widths: '40', trim: true }), ['30 30', 30]);
  });

  it('writes nothing once the source has changed, even while it asks', async () => {
    await save(of({ size: '16' }));
    const before = readFileSync(inFolder('public/logo.png'));
    for (const size of ['', '32']) {
      const preview = await exports.preview(of({ size }), signal);
      const change = async () =>
        writeFileSync(inFolder('logo.png'), png({ width: 40, height: 40, seed: size.length }));
      await assert.rejects(exports.save(preview, change, signal), /logo\.png has changed since the preview/);
    }
    assert.deepEqual(readFileSync(inFolder('public/logo.png')), before);
  });

  it('writes what it previewed where a file replaces the source, or loses its position', async () => {
    writeFileSync(inFolder('icon-192.png'), readFileSync(inFolder('logo.png')));
    await save({ ...of({ preset: 'icons', folder: '' }), source: 'icon-192.png' }, async () => {});
    const photo = withExif(jpeg({ width: 32, height: 32 }), { gps: true });
    writeFileSync(inFolder('photo.jpg'), photo);
    const [path] = await save({ ...of({ format: 'jpeg' }), source: 'photo.jpg' });
    assert.notDeepEqual(readFileSync(inFolder(path)), photo);
  });

  it('converts each file once, and asks nothing about one that would stay the same', async () => {
    const { imaging } = world.window.services;
    const convert = mock.method(imaging, 'convert');
    try {
      await exports.preview(of({ preset: 'widths', widths: '16', name: 'draft' }), signal);
      await save(of({ preset: 'widths', widths: '16 24' }));
      assert.equal(convert.mock.callCount(), 4);
      await save(of({ preset: 'widths', widths: '16 24' }));
    } finally {
      convert.mock.restore();
    }
  });

  it('asks once before it replaces files, and writes none if that is declined', async () => {
    await save(of({ preset: 'widths', widths: '64' }));
    const again = of({ preset: 'widths', widths: '32 64', background: 'red' });
    await assert.rejects(save(again), /Declined/);
    assert.equal(filesIn(inFolder('public')).length, 2);
    const asked = [];
    await save(again, async ({ detail }) => void asked.push(detail.match(/public[^,]+/g)));
    assert.deepEqual(asked, [['public/logo-64.webp', 'public/logo-64.avif']]);
    assert.ok((await sharp(readFileSync(inFolder('public/logo-64.webp'))).stats()).isOpaque);
  });

  it('takes a picture that is excluded from the model, and no session can show the copy', async () => {
    const session = await world.window.session(MODELS.anthropic);
    world.server.reply(text('Seen.'));
    await send(session, 'Look.', { files: [fileOfBytes('badge.png', png())] });
    const [{ id }] = session.history.allRecords();
    await setMark(session, id, 'excluded');
    const wanted = { ...of({ size: '32' }), source: id };
    assert.equal((await exports.preview(wanted, signal)).files[0].width, 32);
    const [source] = await save(wanted);

    const { sessions } = world.window;
    for (const listed of await sessions.list()) {
      world.server.reply(toolCall('view_media', { source })).reply(text('Done.'));
      await send(await sessions.open(listed.id), 'Look at the copy.', { model: MODELS.anthropic });
      const { text: told, images } = world.server.lastRequest.messages.at(-1);
      assert.deepEqual([/excluded by the user/.test(told), images], [true, []], listed.title);
    }
  });

  it('names what is wrong in the form', async () => {
    for (const [fields, message] of [
      [{ quality: 'high' }, /The quality must be a number from 1 to 100/],
      [{ name: ' ' }, /Give the file a name/],
      [{ preset: 'widths', widths: 'wide' }, /Give up to 8 widths/],
      [{ folder: '../outside' }, /is refused/],
      [{ name: '../../outside' }, /is refused/],
      [{ folder: 'logo.png' }, /logo\.png/],
    ]) {
      await assert.rejects(exports.preview(of(fields), signal), message);
    }
  });
});
