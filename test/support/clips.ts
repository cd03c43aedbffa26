/** What ffmpeg makes of a clip. */
import assert from 'node:assert/strict';
import { runJudge } from '../../scripts/run-judge';
import { decode } from './images';

export const ffmpeg = (args: string[], input?: Uint8Array) =>
  runJudge('ffmpeg', ['-v', 'error', '-xerror', ...args], input);

/** Of a file, or of bytes that can be read from their start. `frames` are counted by decoding them. */
export function probe(clip: string | Uint8Array) {
  const [path, input] = typeof clip === 'string' ? [clip] : ['-', clip];
  const args = ['-v', 'error', '-count_frames', '-show_streams', '-show_format', '-of', 'json', path];
  const { streams, format } = JSON.parse(runJudge('ffprobe', args, input).toString());
  const video = streams.find(({ codec_type }) => codec_type === 'video');
  return {
    ...video,
    streams,
    format,
    frames: Number(video.nb_read_frames),
    seconds: Number(format.duration),
  };
}

/** The frame with this number, counted from 0. */
export function frameOf(clip: string | Uint8Array, number = 0) {
  const [path, input] = typeof clip === 'string' ? [clip] : ['-', clip];
  const output = [
    '-vf',
    `select=eq(n\\,${number})`,
    '-vsync',
    '0',
    '-pix_fmt',
    'rgba',
    '-c:v',
    'png',
    '-f',
    'image2pipe',
  ];
  return decode(ffmpeg(['-i', path, ...output, '-'], input));
}

/** Within what lossy video does to a flat colour. The wrong matrix is off by more. */
export function assertColor(found: number[], wanted: number[], levels = 8): void {
  assert.ok(
    wanted.every((value, at) => Math.abs(value - found[at]) <= levels),
    `${found} is not ${wanted}`,
  );
}

/** An MP4 as a phone held upright writes it: shown a quarter turn clockwise. No flag does that in every ffmpeg. */
export function turned(mp4: Buffer): Buffer {
  const matrix = mp4.indexOf('tkhd') + 44;
  [0, 0x10000, 0, -0x10000, 0].forEach((value, index) => mp4.writeInt32BE(value, matrix + 4 * index));
  return mp4;
}
