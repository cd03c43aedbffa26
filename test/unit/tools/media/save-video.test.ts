import assert from 'node:assert/strict';
import { appendFileSync, cpSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { findJudge } from '../../../../scripts/find-judges';
import { temporaryFolder } from '../../../../scripts/teardown.mjs';
import { Recordings } from '../../../../src/recordings/recordings';
import { rateOf } from '../../../../src/recordings/video';
import { saveMedia } from '../../../../src/tools/save-media';
import { assertColor, ffmpeg, frameOf, probe, turned } from '../../../support/clips';
import { decode, pixelAt, png } from '../../../support/images';
import { testBrowser, TestToolContext, textOf } from '../../../support/tool-context';

const [RED, BLUE, WHITE] = [
  [255, 0, 0],
  [0, 0, 255],
  [255, 255, 255],
];
const [GREEN, ORANGE] = [
  [40, 180, 60],
  [240, 140, 20],
];

describe('save_media on a video', () => {
  let clips: string;
  let context: TestToolContext;
  /** Asking a build what it can do takes longer than these clips do. */
  let recordings: Recordings | undefined;

  before(() => {
    clips = temporaryFolder().path;
    cpSync('test/fixtures/videos', clips, { recursive: true });
    const at = (name: string) => join(clips, name);
    // Green on the left and orange on the right, and noise, which takes bytes.
    const halves = 'color=0x28b43c:s=96x54:r=10:d=1,format=rgba,drawbox=48:0:48:54:0xf08c14:t=fill';
    const tags = (matrix, primaries, transfer) => [
      '-colorspace',
      matrix,
      '-color_primaries',
      primaries,
      '-color_trc',
      transfer,
    ];
    const hdr =
      'format=gbrp,zscale=pin=709:tin=iec61966-2-1:m=2020_ncl:p=2020:t=smpte2084:npl=203:r=tv,format=yuv420p10le';
    ffmpeg([
      ...[halves, 'sine=d=1', 'testsrc2=s=96x54:r=10:d=1,noise=alls=40:allf=t'].flatMap((source) => [
        '-f',
        'lavfi',
        '-i',
        source,
      ]),
      ...[
        '-map',
        '0',
        '-map',
        '1',
        '-vf',
        'scale=out_color_matrix=bt709,format=yuv420p',
        ...tags('bt709', 'bt709', 'bt709'),
      ],
      ...['-metadata', 'location=+48.8577+002.2950/', at('camera.mp4')],
      ...['-map', '0', '-vf', 'scale=95:53,format=yuv444p', at('odd.webm')],
      ...['-map', '0', '-vf', 'colorkey=0xf08c14:0.1,format=yuva420p', at('alpha.webm')],
      ...['-map', '0', '-vf', hdr, ...tags('bt2020nc', 'bt2020', 'smpte2084'), at('hdr.webm')],
      ...['-map', '2', '-pix_fmt', 'yuv420p', at('noise.mp4')],
      ...['-map', '1', at('sound.mp4')],
    ]);
    writeFileSync(at('phone.mp4'), turned(readFileSync(at('camera.mp4'))));
  });
  beforeEach(() => {
    context = new TestToolContext();
    context.recordings = recordings ??= context.recordings;
    cpSync(clips, context.folder, { recursive: true });
  });
  after(() => testBrowser.close());

  async function save(source: string, path: string, options = {}) {
    const text = textOf(await context.call(saveMedia, { source, path, ...options }));
    const file = join(context.folder, path);
    return { text, file, bytes: readFileSync(file) };
  }
  const withPath = (PATH: string) =>
    (context.recordings = new Recordings(context.imaging, testBrowser, { PATH }));

  for (const decoder of ['ffmpeg', 'the browser']) {
    describe(`by ${decoder}`, () => {
      beforeEach(() => decoder === 'ffmpeg' || withPath(''));

      it('makes an upright, silent MP4 without a position, which starts at once', async () => {
        const { text, file, bytes } = await save('phone.mp4', 'web.mp4', { start: 0.5, size: '37' });
        const { codec_name, pix_fmt, width, height, seconds, streams, side_data_list, format } = probe(file);
        assert.deepEqual(
          [codec_name, pix_fmt, width, height, seconds, streams.length],
          ['h264', 'yuv420p', 36, 66, 0.5, 1],
        );
        assert.deepEqual([side_data_list, format.tags.location], [undefined, undefined]);
        assert.ok(bytes.indexOf('moov') < bytes.indexOf('mdat'));
        const frame = frameOf(file);
        assertColor(pixelAt(frame, 18, 10), GREEN);
        assertColor(pixelAt(frame, 18, 56), ORANGE);
        assert.match(
          text,
          /36x66, 0\.5 s at 10 frames a second.*odd side lost a pixel[^]*has sound, and web\.mp4 is silent/,
        );
      });

      it('cuts a recording with uneven frames and no length into a WebM with its cues in front', async () => {
        const { file, bytes } = await save('screen.webm', 'cut.webm', { start: 1.1, end: 1.5, size: '64' });
        const { codec_name, pix_fmt, seconds, frames } = probe(file);
        assert.deepEqual([codec_name, pix_fmt, seconds], ['vp9', 'yuv420p', 0.4]);
        assertColor(pixelAt(frameOf(file, 0), 5, 5), RED);
        assertColor(pixelAt(frameOf(file, frames - 1), 5, 5), WHITE);
        assert.ok(bytes.lastIndexOf('1c53bb6b', undefined, 'hex') < bytes.indexOf('1f43b675', 0, 'hex'));
      });

      it('redacts, crops, turns and pads every frame of a GIF', async () => {
        const [crop, redact] = [
          { x: 24, y: 0, width: 48, height: 40 },
          [{ x: 24, y: 0, width: 10, height: 10 }],
        ];
        const options = {
          end: 0.3,
          redact,
          crop,
          rotate: 90,
          flip: 'vertical',
          padding: 4,
          background: 'blue',
        };
        const frame = frameOf((await save('camera.mp4', 'a.gif', options)).file);
        assert.deepEqual([frame.width, frame.height], [48, 56]);
        assertColor(pixelAt(frame, 1, 1), BLUE);
        assertColor(pixelAt(frame, 10, 10), ORANGE);
        assertColor(pixelAt(frame, 10, 46), GREEN);
        assertColor(pixelAt(frame, 40, 48), [75, 82, 96]);
      });

      it('takes the still that shows at a time, with its transparency', async () => {
        const late = await save('screen.mp4', 'late.jpg', { start: 6, size: '32' });
        assertColor(pixelAt(decode(late.bytes), 4, 4), BLUE);
        const clear = await save('alpha.webm', 'clear.png', { end: 1 });
        assert.deepEqual(
          [10, 90].map((x) => pixelAt(decode(clear.bytes), x, 10)[3] > 128),
          [true, false],
        );
        assert.match(clear.text, /It is the first frame.*end had no effect/);
      });
    });
  }

  it('keeps transparency where the format can, and says so where it cannot', async () => {
    const webp = sharp((await save('alpha.webm', 'a.webp')).bytes);
    assert.equal((await webp.stats()).isOpaque, false);
    assert.equal(Object.values(probe((await save('alpha.webm', 'b.webm', { end: 0.2 })).file).tags)[0], '1');
    const flat = await save('alpha.webm', 'c.mp4');
    assertColor(pixelAt(frameOf(flat.file), 90, 10), WHITE);
    assert.match(flat.text, /MP4 has no transparency/);
  });

  it('takes HDR to the colours of an ordinary screen, and an odd size to an even one', async () => {
    const hdr = await save('hdr.webm', 'hdr.png');
    assertColor(pixelAt(decode(hdr.bytes), 10, 10), GREEN);
    assert.match(hdr.text, /source is HDR/);
    const { width, height, pix_fmt } = probe((await save('odd.webm', 'even.mp4')).file);
    assert.deepEqual([width, height, pix_fmt], [94, 52, 'yuv420p']);
  });

  it('makes a clip of a range that lies within the last frame', async () => {
    const { file } = await save('screen.webm', 'last.mp4', { start: 5.97, size: '32' });
    assertColor(pixelAt(frameOf(file), 4, 4), BLUE);
  });

  it('meets maxBytes at the size given, or says how small it can be', async () => {
    const { bytes, file } = await save('noise.mp4', 'small.mp4', { maxBytes: 5000, size: '96' });
    assert.ok(bytes.length <= 5000 && bytes.length > 2500, String(bytes.length));
    assert.deepEqual([probe(file).width, probe(file).frames], [96, 10]);
    await assert.rejects(
      save('noise.mp4', 'tiny.mp4', { maxBytes: 500 }),
      /does not fit in 500 bytes.*takes \d+ bytes/,
    );
  });

  it('copies byte for byte without options, and reads a clip past the limit for an item by its path', async () => {
    assert.deepEqual(
      (await save('screen.webm', 'copy.webm')).bytes,
      readFileSync(join(clips, 'screen.webm')),
    );
    const large = join(context.folder, 'screen.mp4');
    // A last box without a length runs to the end of the file.
    appendFileSync(large, '\0\0\0\0mdat');
    truncateSync(large, 101_000_000);
    assertColor(
      pixelAt(decode((await save('screen.mp4', 'flash.png', { start: 1, frame: 2 })).bytes), 5, 5),
      RED,
    );
  });

  it('cuts an animation, and makes a video of a GIF', async () => {
    const frames = [RED, WHITE, BLUE].map((color) => png({ width: 20, height: 20, color }));
    context.write(
      'a.gif',
      await sharp(frames, { join: { animated: true } })
        .gif({ delay: [200, 200, 600] })
        .toBuffer(),
    );
    const cut = await save('a.gif', 'b.gif', { start: 0.3, end: 0.7 });
    assert.deepEqual((await sharp(cut.bytes).metadata()).delay, [100, 300]);
    assertColor(pixelAt(decode((await save('a.gif', 'c.png', { start: 0.5 })).bytes), 5, 5), BLUE);
    const video = await save('a.gif', 'd.mp4');
    assert.equal(probe(video.file).seconds, 1);
    assert.doesNotMatch(video.text, /transparency/);
  });

  it('refuses what it cannot do, by name', async () => {
    context.write('still.png', png({ width: 8, height: 8 }));
    for (const [source, path, options, why] of [
      ['screen.mp4', 'a.mp4', { end: 6.2 }, /screen\.mp4 lasts only 6 s, so it cannot end at 6\.2 s/],
      ['screen.mp4', 'a.png', { start: 7 }, /cannot start at 7 s/],
      ['screen.mp4', 'a.mp4', { start: 2, end: 1 }, /end must be after start/],
      [
        'screen.mp4',
        'a.gif',
        { trim: true, rotate: 10 },
        /cannot have: trim, rotate by other than quarter turns/,
      ],
      ['prores.mov', 'a.mov', { size: '16' }, /must end in \.mp4.*Only an unchanged copy can be \.mov/],
      ['screen.mp4', 'a.js', {}, /must end in \.mp4/],
      ['sound.mp4', 'a.gif', {}, /sound\.mp4 has no picture/],
      ['still.png', 'a.png', { start: 1 }, /still\.png is a still picture/],
    ] as const)
      await assert.rejects(save(source, path, options), why);
  });

  it('does without an encoder that ffmpeg lacks, or names it', async function () {
    if (process.platform === 'win32') this.skip();
    const bin = join(context.root, 'bin');
    mkdirSync(bin);
    const script = `case "$*" in *-encoders) echo ' V..... png';; *) exec '${findJudge('ffmpeg')}' "$@";; esac`;
    writeFileSync(join(bin, 'ffmpeg'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    withPath(bin);
    const { pages, delay } = await sharp((await save('noise.mp4', 'a.webp', { end: 0.3 })).bytes).metadata();
    assert.deepEqual([pages, delay], [3, [100, 100, 100]]);
    await assert.rejects(save('prores.mov', 'a.mp4'), /prores\.mov needs an ffmpeg with the encoder libx264/);
  });

  it('finds the rate of frames whose times are rounded, dropped or uneven', () => {
    const at = (rate: number) => Array.from({ length: 300 }, (_, frame) => Math.round((1000 * frame) / rate));
    const rates = [
      at(24 / 1.001),
      at(30),
      at(25).toSpliced(40, 1),
      at(240),
      at(2),
      [0, 1000, 1300, 4000],
      [0],
    ].map(rateOf);
    assert.deepEqual(rates, [24 / 1.001, 30, 25, 60, 10, 30, 30]);
  });
});
