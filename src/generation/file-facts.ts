import { formatBytes, seconds } from '../base/units';
import { formatName, kindOf } from '../imaging/media-types';
import { mayHaveAlpha } from '../imaging/metadata';
import type { Imaging } from '../imaging/image-worker';
import { CHANGED_ABOVE, type Closeness, type ConvertedImage, type MediaInfo } from '../imaging/types';

/** Below this, compression shows. */
const POOR_QUALITY = 40;

const NO_PALETTE = {
  'no smaller': 'lossless, since a palette would be no smaller',
  broken: 'lossless, since a palette of that quality changed its colours',
};

export type FileFacts = ReturnType<typeof factsOf>;

/** What a file really is. `bytes` is its length. */
export function factsOf(file: Partial<ConvertedImage> & { bytes: Uint8Array }) {
  const { mimeType, width, height, iconSides, isTransparent, frames, quality, noPalette, closeness } = file;
  const bytes = file.bytes.length;
  return {
    mimeType,
    width,
    height,
    ...file.clip?.motion,
    bytes,
    iconSides,
    isTransparent,
    frames,
    quality,
    noPalette,
    closeness,
  };
}

/** "1200x630, 84 KB (84123 bytes), opaque." */
export function describeFile(file: FileFacts): string {
  const { width, height, bytes, mimeType, iconSides, isTransparent, quality, closeness, noPalette, frames } =
    file;
  const facts = [
    iconSides ? `${iconSides.join(', ')} px inside` : width && height && `${width}x${height}`,
    file.framesPerSecond && `${seconds(file.durationMs ?? 0)} at ${file.framesPerSecond} frames a second`,
    `${formatBytes(bytes)}${bytes < 1000 ? '' : ` (${bytes} bytes)`}`,
    isTransparent !== undefined && (isTransparent ? 'with transparency' : 'opaque'),
    frames && framesKept(frames),
    quality && `quality ${quality}${quality < POOR_QUALITY ? ', which shows' : ''}`,
    quality && mimeType === 'image/png' && 'with a palette',
    noPalette && NO_PALETTE[noPalette],
  ];
  return `${facts.filter(Boolean).join(', ')}.${closeness ? ` ${describeCloseness(closeness)}` : ''}`;
}

function framesKept({ inSource, kept }: NonNullable<ConvertedImage['frames']>): string {
  if (kept === 'all') return 'animated';
  return kept === 'first' ? 'the first frame only' : `frame ${kept} of ${inSource}`;
}

function describeCloseness({ psnr, changedShare }: Closeness): string {
  if (psnr === Infinity) return 'Encoding changed no pixel.';
  const share =
    changedShare > 0 && changedShare < 0.0001 ? 'under 0.01' : Number((changedShare * 100).toFixed(2));
  return `Encoding changed ${share}% of pixels by more than ${CHANGED_ABOVE} of 255 (PSNR ${psnr.toFixed(1)} dB).`;
}

/** What the source had and the file lacks, although nobody asked for that. For the model and the user. */
export function lossesOf(file: Partial<ConvertedImage>, name = 'the copy'): string[] {
  const { frames, flattened, hardened, unappliedGamma, clip, mimeType = '' } = file;
  return [
    frames?.kept === 'first' && `The source has ${frames.inSource} frames, and ${name} holds only the first.`,
    flattened &&
      (['image/jpeg', 'video/mp4'].includes(mimeType)
        ? `${formatName(mimeType)} has no transparency, so ${name} is opaque.`
        : `Only an ffmpeg that writes ${formatName(mimeType)} keeps its transparency, so ${name} is opaque.`),
    clip?.lostSound && `The source has sound, and ${name} is silent.`,
    clip?.wasHdr && `The source is HDR, and ${name} has its colours fitted to an ordinary screen.`,
    clip?.isCutShort && `The source is cut short, and ${name} is made of what is left of it.`,
    clip?.isDamaged && !clip.isCutShort && `The source is damaged, so frames of ${name} may be wrong.`,
    hardened && `GIF has no partial transparency, so each pixel of ${name} is either clear or solid.`,
    unappliedGamma &&
      `The source states a gamma of ${unappliedGamma}, which was not applied: a browser shows it in other shades than ${name}.`,
  ].filter((loss) => typeof loss === 'string');
}

/** Undefined for what is no picture, or cannot be read. It never rejects. */
export async function transparencyOf(
  imaging: Imaging,
  bytes: Uint8Array,
  { mimeType, width }: MediaInfo,
  signal?: AbortSignal,
): Promise<boolean | undefined> {
  if (width === undefined || kindOf(mimeType) !== 'image') return undefined;
  return mayHaveAlpha(bytes, mimeType) && imaging.hasTransparency(bytes, signal).catch(() => undefined);
}
