import assert from 'node:assert/strict';
import { demoClip } from '../../../src/providers/demo/clip';
import { assertColor, frameOf, probe } from '../../support/clips';
import { decode, pixelAt, png } from '../../support/images';
import { testImaging } from '../../support/imaging';
import { answer, registryOf, user } from '../../support/provider/client';

const small = { size: { width: 300, height: 200 } };
const draw = async (content, pictures: unknown = 'allowed', watch?) =>
  answer(await registryOf().model('demo/sketch'), { messages: [user(...content)], pictures }, watch);

describe('the demo', () => {
  it('says what it is, shows a draft, and draws the same picture for the same prompt', async () => {
    const reply = await draw(['[image m1a2b3c: a blue boat]', 'A red heart']);
    assert.match(reply.text, /demo, not a model.*a red heart\./);
    assert.deepEqual(
      reply.events.slice(-2).map(({ type }) => type),
      ['progress', 'media'],
    );
    const pixels = decode(reply.media[0]);
    assert.deepEqual(
      [pixels.width, pixels.height, pixelAt(pixels, 384, 215)],
      [768, 512, [226, 68, 62, 255]],
    );
    assert.deepEqual((await draw(['A red heart'])).media, reply.media);
  });

  it('honours size and transparency, and marks even those pictures', async () => {
    const pixels = decode(
      (await draw(['a star'], { size: { width: 500, height: 500 }, background: 'transparent' })).media[0],
    );
    assert.deepEqual(
      [pixels.width, pixels.height, pixelAt(pixels, 5, 5)[3], pixelAt(pixels, 250, 250)[3]],
      [500, 500, 0, 255],
    );
    const upright = pixelAt(pixels, 436, 470);
    assert.ok(upright[0] > 200 && upright[3] === 255, 'the first stroke of the M in DEMO');
  });

  it('changes only what an edit names', async () => {
    const [before] = (await draw(['a red heart over the mountains'], small)).media;
    const [was, now] = [before, (await draw([before, 'make it blue'], small)).media[0]].map(decode);
    assert.deepEqual(pixelAt(now, 150, 84), [58, 118, 220, 255]);
    for (let y = 0; y < 200; y += 10) assert.deepEqual(pixelAt(now, 40, y), pixelAt(was, 40, y));
  });

  it('admits that it cannot edit a picture that it did not draw', async () => {
    assert.match((await draw([png(), 'bluer'], small)).text, /only its own pictures/);
  });

  it('draws variants that differ', async () => {
    const model = await registryOf().model('demo/sketch');
    const [one, two] = await Promise.all([1, 2].map(() => answer(model, { pictures: small })));
    assert.ok(!one.media[0].equals(two.media[0]));
  });

  it('draws nothing when stopped, or when only text is wanted', async () => {
    assert.equal((await draw(['a fox'], 'allowed', (_, stop) => stop())).events.length, 1);
    assert.deepEqual((await draw(['Sum up'], 'none')).media, []);
  });

  for (const [format, codec] of [
    ['mp4', 'h264'],
    ['webm', 'vp8'],
  ] as const) {
    it(`makes a clip in ${format} of the length and size asked for, which zooms into the first frame`, async () => {
      const firstFrame = png({
        width: 360,
        height: 180,
        paint: (x) => (x < 4 ? [255, 0, 0] : [30, 144, 255]),
      });
      const wanted = { prompt: 'a boat', seconds: 1.5, width: 180, height: 90, firstFrame, format };
      const clip = await demoClip(wanted, await testImaging());
      const { codec_name, width, height, seconds, frames } = probe(clip);
      assert.deepEqual([codec_name, width, height, seconds, frames], [codec, 180, 90, 1.5, 30]);
      assertColor(pixelAt(frameOf(clip, 0), 0, 45), [255, 0, 0], 30);
      assertColor(pixelAt(frameOf(clip, 29), 2, 45), [30, 144, 255]);
      assert.ok(pixelAt(frameOf(clip, 29), 0, 45)[0] < 100, 'the red edge has left the picture');
    });
  }
});
