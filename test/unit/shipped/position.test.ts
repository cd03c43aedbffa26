import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { checkout } from '../../../scripts/checkout.mjs';
import { findOnPath } from '../../../scripts/editor/programs';
import { sha256 } from '../../../src/base/hash';
import { pixelsOf, svgOf } from '../../support/artwork';
import { jpeg, wav, withExif } from '../../support/images';
import { exiftool } from '../../support/judges';
import { box, TRACES, writeLocatedFiles } from '../../support/located';
import { callTool, useProgram } from '../../support/program';

const POSITION = /GPS|Location|City/i;
const REMOVED = /^Saved a copy without its position\.[^]*The position \(GPS, place names\) was removed/m;

describe('a position in a saved file', () => {
  const program = useProgram();

  /** Each file's tags, without those about the file system. */
  function tagsIn(folder: string): Record<string, Record<string, unknown>> {
    const options = ['-json', '-G3:1', '-a', '-extractEmbedded', '-n', '-q', '--System:all'];
    const files = JSON.parse(exiftool(...options, program.path(folder)));
    return Object.fromEntries(files.map(({ SourceFile, ...tags }) => [SourceFile.split('/').at(-1), tags]));
  }

  const positionsIn = (tags: object) => Object.keys(tags).filter((name) => POSITION.test(name));

  /** With what its data URLs hold. */
  const textOf = (bytes: Buffer): string =>
    bytes
      .toString(bytes[1] === 0xfe ? 'utf16le' : 'latin1')
      .replace(/base64,([^"]*)/g, (_, data) => textOf(Buffer.from(data.replaceAll('&#10;', ''), 'base64')));
  const tracesIn = (bytes: Buffer) => TRACES.filter((trace) => textOf(bytes).includes(trace));

  /** Saves each file of `in/` to `out/`, and checks all that can be said of any format. */
  async function assertRemoved(names: string[]) {
    const client = await program.connect();
    for (const name of names) {
      const { text } = await callTool(client, 'save_media', { source: `in/${name}`, path: `out/${name}` });
      assert.match(text, REMOVED, `${name}: ${text}`);
    }
    const [before, after] = [tagsIn('in'), tagsIn('out')];
    const stored = readdirSync(program.home, { recursive: true }).join();
    for (const name of names) {
      const [source, saved] = [program.read(`in/${name}`), program.read(`out/${name}`)];
      assert.notDeepEqual([...positionsIn(before[name]), ...tracesIn(source)], [], `${name} is no sample`);
      assert.deepEqual([...positionsIn(after[name]), ...tracesIn(saved)], [], name);
      assert.ok(stored.includes(sha256(source)), `${name} has no original`);
      for (const tag of Object.keys({ ...before[name], ...after[name] })) {
        if (/Orientation|Rotation|ICC|Artist|Author|Creator|By-line|Keywords|MPImage|Warning|Error/.test(tag))
          assert.deepEqual(after[name][tag], before[name][tag], `${name} ${tag}`);
      }
    }
    return client;
  }

  it('goes from every block of every format, and nothing else changes', async function () {
    this.timeout(300_000);
    const names = await writeLocatedFiles(program.path('in'));
    const located = names.filter((name) => !name.startsWith('signed-'));
    const client = await assertRemoved(located);
    for (const name of located.filter((each) => !/\.(mp4|mov)$|^wide\.svg/.test(each))) {
      const [source, saved] = [program.read(`in/${name}`), program.read(`out/${name}`)];
      assert.deepEqual(await pixelsOf(saved), await pixelsOf(source), name);
      assert.deepEqual((await sharp(saved).metadata()).icc, (await sharp(source).metadata()).icc, name);
    }

    const without = readdirSync(program.path('in')).filter((name) => !located.includes(name));
    for (const source of [...without.map((name) => `in/${name}`), ...located.map((name) => `out/${name}`)]) {
      const { text } = await callTool(client, 'save_media', { source, path: `again/${source}` });
      assert.match(text, /^Saved the exact bytes/m, source);
      assert.ok(program.read(`again/${source}`).equals(program.read(source)), source);
    }
  });

  it('goes from recordings as ffmpeg writes them, and their frames stay', async function () {
    if (!findOnPath('ffmpeg')) this.skip();
    const ffmpeg = (...args: string[]) =>
      execFileSync('ffmpeg', ['-v', 'error', '-err_detect', 'crccheck+explode', ...args], {
        cwd: program.folder,
      }).toString();
    const video = (name: string) => ['-i', join(checkout, 'test/fixtures/videos', name), '-c', 'copy'];
    const place = ['-metadata', 'location=+48.8584+002.2945/', '-metadata', 'artist=Ann'];
    program.write('in/tone.wav', wav({ durationMs: 100 }));
    program.write(
      'in/log.srt',
      '1\n00:00:00,000 --> 00:00:01,000\n[latitude: 48.8584] [longitude: 2.2945]\n',
    );
    const outputs = {
      'a.mp4': [...video('screen.mp4'), ...place],
      'keys.mov': [...video('screen.mp4'), ...place, '-movflags', 'use_metadata_tags+faststart'],
      'drone.mp4': ['-i', 'in/log.srt', ...video('screen.mp4'), '-c:s', 'mov_text'],
      'a.webm': [...video('screen.webm'), ...place],
      'a.mkv': [...video('screen.mp4'), ...place],
      'a.m4a': ['-i', 'in/tone.wav', ...place],
    };
    for (const [name, args] of Object.entries(outputs)) ffmpeg(...args, `in/${name}`);
    await assertRemoved(Object.keys(outputs));
    for (const name of Object.keys(outputs)) {
      const frames = (folder: string) =>
        ffmpeg('-i', `${folder}/${name}`, '-c', 'copy', '-sn', '-f', 'md5', '-');
      assert.equal(frames('out'), frames('in'), name);
    }
  });

  it('goes with options that the file already meets, in place too, and is listed as saved', async () => {
    const phone = withExif(jpeg({ width: 64, height: 40 }), { gps: true });
    program.write('in/a.jpg', phone);
    const saved = await program.run('save', 'in/a.jpg', 'out/a.jpg', '--size', '64', '--max-bytes', '900000');
    assert.match(saved.stderr, REMOVED);
    assert.match((await program.run('save', 'in/a.jpg', 'out/a.jpg')).stderr, /already holds exactly this/);
    const inPlace = await program.run('save', 'in/a.jpg', 'in/a.jpg', '--force');
    assert.match(inPlace.stderr, /What was at in\/a\.jpg is kept as/);
    assert.deepEqual(
      [tagsIn('in'), tagsIn('out')].map((tags) => positionsIn(tags['a.jpg'])),
      [[], []],
    );
    assert.match((await program.run('list')).stdout, /\tout\/a\.jpg\t/);
  });

  it('that cannot be removed is an error that says why, and no file', async () => {
    const phone = withExif(jpeg({ width: 64, height: 40 }), { gps: true });
    const image = (data: string) => svgOf(64, 40, `<image href="data:image/jpeg${data}"/>`).toString();
    const film = readFileSync(join(checkout, 'test/fixtures/videos/screen.mp4'));
    for (const [name, bytes, why] of [
      ['dashcam.mp4', Buffer.concat([film, box('gps ', '\0\0\0\0')]), 'its GPS log lies among the frames'],
      [
        'escaped.svg',
        image(`,${phone.toString('hex').replace(/../g, '%$&')}`),
        'it lies in an embedded picture',
      ],
      [
        'cut.jpg',
        Buffer.concat([phone, Buffer.from('<x:xmpmeta><exif:GPSLatitude>48')]),
        'its XMP is damaged',
      ],
    ] as const) {
      program.write(name, bytes);
      const { isError, text } = await program.call('save_media', { source: name, path: `out/${name}` });
      assert.ok(isError && text.startsWith(name) && text.includes(`cannot be removed because ${why}`), text);
    }
    assert.ok(!existsSync(program.path('out')));
  });
});
