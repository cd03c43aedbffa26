/** For tests that judge what the shipped program converts. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../../scripts/checkout.mjs';
import type { Pixels } from '../../src/imaging/types';
import { useChromium } from './judges';
import { useProgram } from './program';

export const fixturePicture = (name: string) => readFileSync(join(checkout, 'test/fixtures/pictures', name));

/** The shipped program behind an MCP client. Each file that it writes gets a new name. */
export function useConverter() {
  const program = useProgram();
  const { call } = program;
  let count = 0;
  const write = async (tool: string, extension: string, input: object) => {
    const path = `out/${++count}.${extension}`;
    const { isError, text } = await call(tool, { ...input, path });
    assert.equal(isError, false, text);
    return { path, text, file: program.read(path) };
  };
  const refusal = async (tool: string, extension: string, input: object) => {
    const path = `out/${++count}.${extension}`;
    const { isError, text } = await call(tool, { ...input, path });
    assert.equal(isError, true, text);
    assert.throws(() => program.read(path), /ENOENT/);
    return text;
  };
  return {
    program,
    call,
    save: (source: string, extension: string, options = {}) =>
      write('save_media', extension, { source, ...options }),
    compose: (extension: string, input: object) => write('compose_media', extension, input),
    saveRefused: (source: string, extension: string, options = {}) =>
      refusal('save_media', extension, { source, ...options }),
    composeRefused: (extension: string, input: object) => refusal('compose_media', extension, input),
  };
}

/** As text, since tsx would add its own helpers to a function. */
const DECODE = `async ([base64, type]) => {
  const decoder = new ImageDecoder({ data: await (await fetch('data:;base64,' + base64)).arrayBuffer(), type });
  await decoder.tracks.ready;
  const { frameCount, repetitionCount } = decoder.tracks.selectedTrack;
  const frames = [];
  for (let frameIndex = 0; frameIndex < frameCount; frameIndex++) {
    const { image } = await decoder.decode({ frameIndex });
    const { displayWidth: width, displayHeight: height, duration } = image;
    const context = new OffscreenCanvas(width, height).getContext('2d');
    context.drawImage(image, 0, 0);
    frames.push({ width, height, delayMs: duration / 1000, rgba: [...context.getImageData(0, 0, width, height).data] });
  }
  return { frames, plays: repetitionCount + 1 };
}`;

/** Each frame of a small picture, as Chromium plays it. */
export function useChromiumFrames() {
  const withPage = useChromium();
  return (file: Buffer, type: string) =>
    withPage({}, async (page): Promise<{ frames: (Pixels & { delayMs: number })[]; plays: number }> => {
      // ImageDecoder needs a secure context. The route answers, so nothing is reached.
      await page.route('**', (route) => route.fulfill({ contentType: 'text/html', body: '' }));
      await page.goto('http://localhost/');
      const { frames, plays } = await page.evaluate(
        `(${DECODE})(${JSON.stringify([file.toString('base64'), `image/${type}`])})`,
      );
      return { plays, frames: frames.map((frame) => ({ ...frame, rgba: Uint8Array.from(frame.rgba) })) };
    });
}
