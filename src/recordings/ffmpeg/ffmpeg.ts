import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { removeTree } from '../../base/durable';
import { plural } from '../../base/units';
import { KeyFrames, SAMPLE } from '../../imaging/key-frames';
import { type Frames, type FramesWanted, ImageError } from '../../imaging/types';
import {
  bitrateAt,
  coloursAt,
  type Cut,
  type Encoder,
  KEY_FRAME_SECONDS,
  Lacking,
  type Limits,
  type MovingFormat,
  NEARLY_OPAQUE,
  rateOf,
  type Video,
  type VideoFile,
} from '../video';
import { filtersFor, hasWideColours, isHdr, toRgb, toYuv } from './filters';
import { probe, type Stream, VIDEO } from './probe';
import { type Build, buildOf, inputOf, type Job, run } from './run';

/** One installed ffmpeg. */
export class Ffmpeg {
  private build: Build | undefined;

  constructor(readonly program: string) {}

  /** Lends `work` the video. Rejects with `Lacking` where this build cannot read it. */
  async open<T>(file: VideoFile, limits: Limits, work: (video: Video) => Promise<T>): Promise<T> {
    const directory = await mkdtemp(join(tmpdir(), 'easel-video-'));
    try {
      // An MP4 cannot be read from a pipe.
      const path = 'path' in file ? file.path : join(directory, 'video');
      if (!('path' in file)) await writeFile(path, file.bytes);
      const job = { ...limits, program: this.program, mimeType: file.mimeType, path, directory };
      this.build ??= await buildOf(job);
      return await work(new Opened(job, this.build, await probe(job)));
    } catch (error) {
      // The user may install another build, and try again.
      if (error instanceof Lacking) this.build = undefined;
      throw error;
    } finally {
      await removeTree(directory);
    }
  }
}

const STEP_MS = 50;
/** Both passes number the frames by this, so that they agree on a recording whose frames come unevenly. */
const EVEN_STEPS = `fps=${1000 / STEP_MS}:round=up:start_time=0`;
const SAMPLE_BYTES = SAMPLE.width * SAMPLE.height * 4;
const AS_JPEG = ['-pix_fmt', 'yuvj444p', '-q:v', '2'];
const AS_PNG = ['-pix_fmt', 'rgba', '-compression_level', '1'];

/** ffmpeg's own decoders of these codecs pass over transparency. */
const ALPHA_DECODERS: Partial<Record<string, string>> = { vp8: 'libvpx', vp9: 'libvpx-vp9' };
/** No tags, chapters or position, and the same bytes each time. */
const BARE = ['-map_metadata', '-1', '-map_chapters', '-1', '-fflags', '+bitexact', '-flags:v', '+bitexact'];
const BT709 = [
  '-colorspace',
  'bt709',
  '-color_primaries',
  'bt709',
  '-color_trc',
  'bt709',
  '-color_range',
  'tv',
];

class Opened implements Video {
  readonly width: number;
  readonly height: number;
  readonly durationMs: number;
  readonly hasSound: boolean;
  readonly isHdr: boolean;
  isDamaged = false;
  private readonly decoder: string | undefined;

  constructor(
    private readonly job: Job,
    private readonly build: Build,
    private readonly stream: Stream,
  ) {
    ({ width: this.width, height: this.height, durationMs: this.durationMs } = stream);
    this.hasSound = stream.hasSound;
    this.isHdr = isHdr(stream);
    this.decoder = stream.hasAlpha ? ALPHA_DECODERS[stream.codec] : undefined;
    const decoder = this.decoder ?? stream.codec;
    if (!build.decoders.has(decoder)) throw lacking(`the decoder ${decoder}`);
  }

  rate(): Promise<number> {
    return Promise.resolve(rateOf(this.stream.timesMs));
  }

  async hasTransparency(startMs: number, endMs: number): Promise<boolean> {
    if (!this.stream.hasAlpha) return false;
    const seekMs = this.seekTo(this.frameAt(startMs));
    const alpha = [
      `trim=end=${(endMs - seekMs) / 1000}`,
      'fps=4:round=up:eof_action=pass',
      'format=rgba',
      'alphaextract',
    ];
    let found = false;
    await this.decode(
      seekMs,
      alpha,
      ['-f', 'rawvideo', '-'],
      (chunk) => (found ||= chunk.some((level) => level < NEARLY_OPAQUE)),
    );
    return found;
  }

  /** Reads the video twice: small, to see where it changes, and then whole at those times. */
  async frames(wanted: FramesWanted): Promise<Frames> {
    const { durationMs } = this;
    // By way of RGB, since a JPEG does not have the colour matrix of HD video.
    const whole = toRgb(this.stream, this.build, this);
    if ('timeMs' in wanted) {
      const bytes = await this.oneFrame(this.frameAt(wanted.timeMs), [...AS_JPEG, '-c:v', 'mjpeg']);
      return { durationMs, frames: [{ timeMs: wanted.timeMs, bytes }] };
    }
    const keyFrames = new KeyFrames();
    let steps = 0;
    let rest = Buffer.alloc(0);
    const small = [EVEN_STEPS, `scale=${SAMPLE.width}:${SAMPLE.height}:flags=area`];
    await this.decode(0, small, ['-f', 'rawvideo', '-pix_fmt', 'rgba', '-'], (chunk) => {
      for (
        rest = Buffer.concat([rest, chunk]);
        rest.length >= SAMPLE_BYTES;
        rest = rest.subarray(SAMPLE_BYTES)
      )
        keyFrames.add(steps++ * STEP_MS, rest.subarray(0, SAMPLE_BYTES));
    });
    if (steps === 0) throw new ImageError('has no frames');
    const times = keyFrames.choose(wanted.count, steps * STEP_MS);
    const chosen = times
      .map((timeMs) => `eq(n,${Math.min(steps - 1, Math.floor(timeMs / STEP_MS))})`)
      .join('+');
    const filters = [EVEN_STEPS, `select='${chosen}'`, `setpts=N*${STEP_MS / 1000}/TB`, ...whole];
    await this.decode(0, filters, ['-frames:v', String(times.length), ...AS_JPEG, '%d.jpg']);
    const read = async (timeMs: number, index: number) => ({
      timeMs,
      bytes: await this.read(`${index + 1}.jpg`),
    });
    return { durationMs, frames: await Promise.all(times.map(read)) };
  }

  still(timeMs: number, later: number): Promise<Uint8Array> {
    this.assertColours();
    const first = this.frameAt(timeMs);
    const count = this.stream.timesMs.length - first;
    if (later >= count)
      throw new ImageError(
        `has ${plural(count, 'frame')}${first > 0 ? ' from there on' : ''}, so there is no frame ${later + 1}`,
      );
    return this.oneFrame(first + later, [...AS_PNG, '-c:v', 'png']);
  }

  async pictures(cut: Cut): Promise<Uint8Array[]> {
    await this.cut(cut, [], [...AS_PNG, '%d.png']);
    const pictures = [];
    for (let frame = 1; frame <= cut.frameCount; frame++) pictures.push(await this.read(`${frame}.png`));
    return pictures;
  }

  encoderFor(format: MovingFormat): Encoder | undefined {
    const has = (name: string) => this.build.encoders.has(name);
    if (format === 'mp4' && !has('libx264') && !has('libopenh264')) throw lacking('the encoder libx264');
    if (format === 'webm' && !has('libvpx-vp9')) throw lacking('the encoder libvpx-vp9');
    if (format === 'webp' && !has('libwebp_anim')) return undefined;
    const encode: Encoder['encode'] = async (cut, quality, maxBytes) => {
      const { filters, options } = await this[format](cut, quality);
      const output = ['-fs', String(maxBytes + 1), '-progress', '-', '-f', format, 'result'];
      const progress = await this.cut(cut, filters, [...options, ...BARE, ...output]);
      const file = await this.read('result');
      // ffmpeg counts a file without frames as a success.
      if (file.length <= maxBytes && !/^frame=[1-9]/m.test(progress.toString()))
        throw new ImageError('is damaged: no frame of that range can be read');
      return file;
    };
    return { keepsAlpha: format !== 'mp4', encode };
  }

  private mp4(cut: Cut, quality: number) {
    const encoder = this.build.encoders.has('libx264')
      ? ['libx264', '-crf', (51 - 0.36 * quality).toFixed(1)]
      : ['libopenh264', '-b:v', String(bitrateAt(cut, quality))];
    return {
      filters: toYuv(false),
      options: ['-c:v', ...encoder, ...keyFrames(cut), ...BT709, '-movflags', '+faststart'],
    };
  }

  private webm(cut: Cut, quality: number) {
    const hasAlpha = cut.background[3] < 255;
    const encoder = [
      'libvpx-vp9',
      '-crf',
      String(Math.round(63 - 0.39 * quality)),
      '-b:v',
      '0',
      '-cpu-used',
      '4',
      '-row-mt',
      '1',
    ];
    // Room for the cues in front. Only a newer ffmpeg can move them there by itself.
    const cueBytes = 200 + 40 * Math.ceil(cut.frameCount / cut.rate / KEY_FRAME_SECONDS);
    const [, interval = ''] = keyFrames(cut);
    const index = ['-keyint_min', interval, '-reserve_index_space', String(cueBytes)];
    return { filters: toYuv(hasAlpha), options: ['-c:v', ...encoder, ...keyFrames(cut), ...BT709, ...index] };
  }

  private webp(_cut: Cut, quality: number) {
    return {
      filters: ['format=bgra'],
      options: ['-c:v', 'libwebp_anim', '-quality', String(quality), '-loop', '0'],
    };
  }

  /** The palette gets a pass of its own, or ffmpeg would hold every frame until it has one. */
  private async gif(cut: Cut, quality: number) {
    await this.cut(cut, [`palettegen=max_colors=${coloursAt(quality)}`], ['-update', '1', 'palette.png']);
    // An ordered pattern does not flicker where nothing moves.
    const use = 'paletteuse=dither=bayer:bayer_scale=4:diff_mode=rectangle';
    return {
      filters: [`null[frames];movie=palette.png[palette];[frames][palette]${use}`],
      options: ['-loop', '0'],
    };
  }

  /** Pale frames will do to look at, but not for a file. */
  private assertColours(): void {
    if (hasWideColours(this.stream) && !this.build.hasZscale)
      throw lacking('the filter zscale, for its colours');
  }

  private frameAt(timeMs: number): number {
    return Math.max(
      0,
      this.stream.timesMs.findLastIndex((time) => time <= timeMs + 0.5),
    );
  }

  /** Just before a frame, since seeking drops all that begin earlier. */
  private seekTo(frame: number): number {
    return frame === 0 ? 0 : Math.max(0, Math.floor((this.stream.timesMs[frame] ?? 0) - 1));
  }

  private async oneFrame(frame: number, format: string[]): Promise<Uint8Array> {
    const output = ['-frames:v', '1', ...format, '-f', 'image2pipe', '-'];
    const bytes = await this.decode(this.seekTo(frame), toRgb(this.stream, this.build, this), output);
    if (bytes.length === 0) throw new ImageError('is damaged: that frame cannot be read');
    return bytes;
  }

  private cut(cut: Cut, more: string[], output: string[]): Promise<Buffer> {
    this.assertColours();
    const seekMs = this.seekTo(this.frameAt(cut.startMs));
    return this.decode(seekMs, [...filtersFor(this.stream, this.build, cut, seekMs), ...more], output);
  }

  private async decode(seekMs: number, filters: string[], output: string[], read?: (chunk: Buffer) => void) {
    const input = [
      ...(seekMs > 0 ? ['-ss', String(seekMs / 1000)] : []),
      ...(this.decoder ? ['-c:v', this.decoder] : []),
    ];
    const args = [
      '-v',
      'error',
      ...input,
      ...inputOf(this.job),
      '-map',
      VIDEO,
      '-vf',
      filters.join(),
      ...output,
    ];
    const result = await run(this.job, args, read);
    this.isDamaged ||= /error while decoding|invalid data|corrupt|concealing/i.test(result.log);
    return result.output;
  }

  private read(name: string): Promise<Buffer> {
    return readFile(join(this.job.directory, name)).catch((cause: unknown) => {
      throw new ImageError('is damaged: not all of its frames can be read', { cause });
    });
  }
}

const lacking = (what: string) => new Lacking(`needs an ffmpeg with ${what}`);
const keyFrames = ({ rate }: Cut) => ['-g', String(Math.ceil(rate * KEY_FRAME_SECONDS))];
