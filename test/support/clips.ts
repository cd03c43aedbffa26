/** What ffmpeg makes of a clip. */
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
