/** ffmpeg's filters for a cut. They end in RGBA with the colours that a browser shows. */
import { hexOf, REDACTED } from '../../imaging/color';
import { sameSize } from '../../imaging/geometry';
import type { Color, Region, Size } from '../../imaging/types';
import type { Cut } from '../video';
import type { Stream } from './probe';
import type { Build } from './run';

/** Without these, scaling shifts flat colours by a few levels. */
const EXACT = 'flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp';

export const isHdr = ({ colour }: Stream) =>
  colour.transfer === 'smpte2084' || colour.transfer === 'arib-std-b67';

export const hasWideColours = (stream: Stream) =>
  isHdr(stream) || /^(bt2020|smpte43[12])$/.test(stream.colour.primaries ?? '');

/** Where a file does not say, a browser takes 720 lines for HD, except in WebM's codecs. ffmpeg never does. */
function matrixOf({ colour: { matrix }, storedHeight, codec }: Stream): string {
  if (!matrix) return storedHeight >= 720 && !['vp8', 'vp9', 'av1'].includes(codec) ? 'bt709' : 'bt601';
  return matrix === 'bt709' ? matrix : matrix.startsWith('bt2020') ? 'bt2020' : 'bt601';
}

/** The white of a page in HDR, in nits. What is brighter, up to 1,000, is pressed into the top of the range. */
const PAPER_WHITE = 203;

export function toRgb(stream: Stream, { hasZscale }: Build, { width, height }: Size): string[] {
  // A PNG would otherwise state the video's gamma, and show in other shades than the video does.
  const untagged = [
    'format=rgba',
    'setsar=1',
    'setparams=color_primaries=unknown:color_trc=unknown',
    'sidedata=delete',
  ];
  const scale = `scale=${width}:${height}:${EXACT}:in_color_matrix=${matrixOf(stream)}`;
  if (!hasWideColours(stream) || !hasZscale) return [scale, ...untagged];
  const { primaries = 'bt2020', transfer, isFullRange } = stream.colour;
  const given = `pin=${primaries}:tin=${isHdr(stream) ? transfer : 'bt709'}:min=gbr:rin=full`;
  return [
    `${scale}:in_range=${isFullRange ? 'pc' : 'tv'}`,
    'format=gbrp16le',
    `zscale=${given}:t=linear:p=bt709:m=gbr:npl=${PAPER_WHITE}`,
    'format=gbrpf32le',
    ...(isHdr(stream) ? [`tonemap=mobius:param=0.5:desat=0:peak=${1000 / PAPER_WHITE}`] : []),
    `zscale=tin=linear:t=${isHdr(stream) ? 'iec61966-2-1' : 'bt709'}`,
    'format=gbrp',
    ...untagged,
  ];
}

export const toYuv = (hasAlpha: boolean) => [
  `scale=${EXACT}:out_color_matrix=bt709:out_range=tv`,
  `format=${hasAlpha ? 'yuva420p' : 'yuv420p'}`,
  'setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv',
];

const TURNS = [[], ['transpose=clock'], ['hflip', 'vflip'], ['transpose=cclock']];
const cropTo = ({ x, y, width, height }: Region) => `crop=${width}:${height}:${x}:${y}:exact=1`;
const nameOf = (color: Color) => (color[3] === 0 ? 'black@0' : hexOf(color));

/** `seekMs` is where the input was told to start, which is then its time 0. */
export function filtersFor(stream: Stream, build: Build, cut: Cut, seekMs: number): string[] {
  const { startMs, rate, frameCount, redact, crop, quarterTurns, flip, region, size, canvas, background } =
    cut;
  const [red, green, blue, alpha] = background;
  const fill = `lutrgb=r=${red}:g=${green}:b=${blue}:a=${alpha}`;
  const room = stream.hasAlpha ? 'black@0' : nameOf(background);
  return [
    // The last frame stays, also where the cut starts within it, or a screen recording has no more changes.
    'tpad=stop=-1:stop_mode=clone',
    `setpts=PTS-${(startMs - seekMs) / 1000}/TB`,
    `fps=${rate}:start_time=0`,
    `trim=end_frame=${frameCount}`,
    ...(stream.isStretched ? [`scale=${stream.width}:${stream.height}:${EXACT}`] : []),
    ...redact.map(
      ({ x, y, width, height }) =>
        `drawbox=${x}:${y}:${width}:${height}:${nameOf(REDACTED)}:t=fill:replace=1`,
    ),
    cropTo(crop),
    ...(TURNS[quarterTurns] ?? []),
    ...(flip ? [flip === 'horizontal' ? 'hflip' : 'vflip'] : []),
    cropTo(region),
    ...toRgb(stream, build, size),
    ...(sameSize(size, canvas) ? [] : [`pad=${canvas.width}:${canvas.height}:(ow-iw)/2:(oh-ih)/2:${room}`]),
    ...(stream.hasAlpha && alpha > 0
      ? [`split[below][above];[below]${fill}[filled];[filled][above]overlay=format=rgb`]
      : []),
  ];
}
