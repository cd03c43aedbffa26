import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { temporaryFolder } from '../../../scripts/teardown.mjs';
import { withoutPosition } from '../../../src/imaging/position/position';
import { sniff } from '../../../src/imaging/sniff';
import { withoutFrames } from '../../../src/imaging/video/without-frames';
import { ffmpeg, turned } from '../../support/clips';
import { runs } from '../../support/fuzzing';
import { png } from '../../support/images';

describe("a video's header", () => {
  const OUTPUTS = {
    'plain.mp4': [],
    'fragments.mp4': ['-movflags', 'frag_keyframe+empty_moov', '-frag_duration', '700000'],
    'wide-pixels.mov': ['-aspect', '32:9'],
    'wide-pixels.mkv': ['-aspect', '32:9'],
    'located.mp4': ['-metadata', 'location=+48.8577+002.2950/'],
    'located.mkv': ['-metadata', 'location=+48.8577+002.2950/'],
  };
  let folder: string;
  const pathOf = (name: string) => join(folder, name);
  before(() => {
    folder = temporaryFolder().path;
    const outputs = Object.entries(OUTPUTS).flatMap(([name, args]) => ['-c', 'copy', ...args, pathOf(name)]);
    ffmpeg(['-i', 'test/fixtures/videos/screen.mp4', ...outputs]);
    writeFileSync(pathOf('phone.mp4'), turned(readFileSync(pathOf('plain.mp4'))));
  });
  const factsOf = async (bytes: Uint8Array) => {
    const { width, height, durationMs } = await sniff(bytes);
    return `${width}x${height} ${durationMs}`;
  };

  for (const [name, facts] of Object.entries({
    'plain.mp4': '320x180 6000',
    'phone.mp4': '180x320 6000',
    'fragments.mp4': '320x180 6000',
    'wide-pixels.mov': '640x180 6000',
    'wide-pixels.mkv': '640x180 6000',
  })) {
    it(`gives ${name} the size and length that a player shows, with its frames or without`, async () => {
      const whole = readFileSync(pathOf(name));
      const { bytes, isCutShort } = await withoutFrames(pathOf(name));
      assert.deepEqual([await factsOf(whole), await factsOf(bytes), isCutShort], [facts, facts, false]);
      assert.ok(bytes.length < whole.length - 1000);
    });
  }

  it('takes the length of a recording that states none from its last frame', async () => {
    const path = 'test/fixtures/videos/screen.webm';
    assert.equal(await factsOf(readFileSync(path)), '320x180 5950');
    const { bytes, isCutShort } = await withoutFrames(path);
    assert.deepEqual([await factsOf(bytes), isCutShort], ['320x180 5950', false]);
  });

  it('still has the position, and tells a file that is cut short or no video', async () => {
    for (const name of ['located.mp4', 'located.mkv']) {
      const { bytes } = await withoutFrames(pathOf(name));
      assert.notEqual(withoutPosition(bytes, (await sniff(bytes)).mimeType), bytes);
      for (const end of [2000, -10]) {
        writeFileSync(pathOf('cut'), readFileSync(pathOf(name)).subarray(0, end));
        assert.equal((await withoutFrames(pathOf('cut'))).isCutShort, true);
      }
    }
    writeFileSync(pathOf('picture'), png({ width: 8, height: 8 }));
    assert.equal(await withoutFrames(pathOf('picture')), undefined);
  });

  it('gives whole numbers or none, however it is damaged', async () => {
    const damage = fc.array(fc.tuple(fc.nat(1200), fc.nat(255)), { maxLength: 12 });
    const check = async (name: string, changes: number[][]) => {
      const bytes = readFileSync(pathOf(name));
      for (const [at, value] of changes) bytes[at] = value;
      const { width = 1, height = 1, durationMs = 1 } = await sniff(bytes);
      assert.ok([width, height, durationMs].every((value) => Number.isInteger(value) && value > 0));
    };
    await fc.assert(
      fc.asyncProperty(fc.constantFrom('fragments.mp4', 'located.mkv'), damage, check),
      runs(300),
    );
  });
});
