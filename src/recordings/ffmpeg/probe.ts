/** What ffmpeg says of a video. ffprobe would say it as JSON, but many people have only ffmpeg. */
import { scaled } from '../../imaging/geometry';
import { ImageError, type Size } from '../../imaging/types';
import { inputOf, type Job, run } from './run';

/** Its size is upright, and in square pixels. */
export interface Stream extends Size {
  codec: string;
  isStretched: boolean;
  hasAlpha: boolean;
  hasSound: boolean;
  /** By ffmpeg's names. Absent where the file does not say. */
  colour: { matrix?: string; primaries?: string; transfer?: string; isFullRange: boolean };
  /** Before it is turned upright. */
  storedHeight: number;
  /** When each frame begins to show. */
  timesMs: number[];
  durationMs: number;
}

/** The first video that is no cover picture. */
export const VIDEO = '0:V:0';

/** Lists the packets without decoding them, so that a file whose header has no length gets one too. */
export async function probe(job: Job): Promise<Stream> {
  const args = ['-v', 'info', ...inputOf(job), '-map', VIDEO, '-c', 'copy', '-f', 'framecrc', '-'];
  const { output, log } = await run(job, args).catch((error: unknown) => {
    const hasNone = error instanceof ImageError && String(error.cause).includes('matches no streams');
    throw hasNone ? new ImageError('has no picture') : error;
  });
  const streams = (log.split(/^(?:Output #|Stream mapping)/m)[0] ?? '').split(/^ +Stream #/m).slice(1);
  const text = streams.find((each) => /^.*: Video: /.test(each) && !/^.*\(attached pic\)/.test(each)) ?? '';
  const [, codec = '', pixels = '', tags = '', width, height] =
    /: Video: (\w+).*?, (\w+)(?:\((.*?)\))?, (\d+)x(\d+)/.exec(text) ?? [];
  const times = timesIn(output.toString());
  if (!width || !height || times.timesMs.length === 0) throw new ImageError('is damaged: it has no frames');

  // The container's shape of a pixel comes after the codec's, and wins.
  const [, across = 1, down = 1] = /^.*SAR ([1-9]\d*):([1-9]\d*)/.exec(text) ?? [];
  const stored = scaled(
    { width: (Number(width) * Number(across)) / Number(down), height: Number(height) },
    1,
  );
  const isTurned = /rotation of -?(?:90|270)\.00 degrees/.test(text);
  // One name stands for all three where they are the same.
  const names = tags.split(', ').find((tag) => /^(bt|smpte|gbr|unknown|reserved|fcc)/.test(tag));
  const [matrix, primaries, transfer] = [0, 1, 2].map((at) => {
    const name = names?.split('/')[at] ?? names;
    return name === 'unknown' || name === 'reserved' ? undefined : name;
  });
  return {
    ...(isTurned ? { width: stored.height, height: stored.width } : stored),
    ...times,
    codec,
    storedHeight: stored.height,
    isStretched: stored.width !== Number(width),
    hasAlpha: /^(yuva|gbrap|ya|rgba|bgra|argb|abgr)/.test(pixels) || /^ +alpha_mode *: 1/im.test(text),
    hasSound: streams.some((each) => /^.*: Audio: /.test(each)),
    colour: { matrix, primaries, transfer, isFullRange: /\bpc\b/.test(tags) },
  };
}

/** A line has the stream, the times at which a packet is decoded and shown, and its duration. */
function timesIn(list: string): Pick<Stream, 'timesMs' | 'durationMs'> {
  const [, units, perSecond] = /^#tb 0: (\d+)\/(\d+)/m.exec(list) ?? [];
  const ms = (text: string | undefined) => (1000 * Number(text) * Number(units)) / Number(perSecond);
  const packets = [...list.matchAll(/^0, +(-?\d+), +(-?\d+), +(\d+),.*$/gm)]
    // What an edit list cuts off is flagged to be discarded.
    .filter(([line]) => !/F=0x[4-7]\b/.test(line))
    // An AVI does not say when a frame shows.
    .map(([, decoded, shown, length]) => ({
      at: ms(Number(shown) < -1e18 ? decoded : shown),
      length: ms(length),
    }))
    .sort((a, b) => a.at - b.at);
  const [before, last] = [packets.at(-2), packets.at(-1)];
  const durationMs = last ? last.at + (last.length || last.at - (before?.at ?? 0)) : 0;
  return { timesMs: packets.map(({ at }) => at), durationMs: Math.max(1, Math.round(durationMs)) };
}
