import { formatBytes } from '../base/units';
import { mayHaveAlpha } from '../imaging/metadata';
import type { Imaging } from '../imaging/imaging';
import type { ConvertedImage, MediaInfo } from '../imaging/types';

/** Below this, compression shows. */
const POOR_QUALITY = 40;

/** What a file really is, for the model: "1200x630, 84 KB (84123 bytes), opaque." */
export function factsOf(file: Partial<ConvertedImage> & { bytes: Uint8Array }): string {
  const { width, height, bytes, iconSides, isTransparent, quality, animation } = file;
  const facts = [
    iconSides ? `${iconSides.join(', ')} px inside` : width && height && `${width}x${height}`,
    `${formatBytes(bytes.length)}${bytes.length < 1000 ? '' : ` (${bytes.length} bytes)`}`,
    isTransparent !== undefined && (isTransparent ? 'with transparency' : 'opaque'),
    animation && (animation === 'kept' ? 'animated' : 'the first frame only'),
    quality && `quality ${quality}${quality < POOR_QUALITY ? ', which shows' : ''}`,
  ];
  return `${facts.filter(Boolean).join(', ')}.`;
}

/** Undefined for what is no picture, or cannot be read. It never rejects. */
export async function transparencyOf(
  imaging: Imaging,
  bytes: Uint8Array,
  { mimeType, width }: MediaInfo,
  signal?: AbortSignal,
): Promise<boolean | undefined> {
  if (width === undefined) return undefined;
  return mayHaveAlpha(bytes, mimeType) && imaging.hasTransparency(bytes, signal).catch(() => undefined);
}
