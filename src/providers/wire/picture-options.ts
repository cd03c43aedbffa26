import type { PictureWishes } from '../model';
import { nearestShape } from './call';

const GEMINI_RATIOS = ['1:1', '2:3', '3:2', '3:4', '4:3', '4:5', '5:4', '9:16', '16:9', '21:9'] as const;
const GPT_IMAGE_SIZES = ['1024x1024', '1536x1024', '1024x1536'] as const;

/** For Gemini's image models, direct or through OpenRouter. */
export function geminiImageConfig(id: string, { size }: PictureWishes = {}) {
  if (!size) return undefined;
  const aspectRatio = nearestShape(size, GEMINI_RATIOS);
  // The larger sizes cost more, so a wish a little above one size does not buy the next.
  const side = Math.sqrt(size.width * size.height);
  if (side <= 1200 || /gemini-2|-lite/.test(id)) return { aspectRatio };
  return { aspectRatio, imageSize: side <= 2400 ? ('2K' as const) : ('4K' as const) };
}

/** For the Responses API's image tool and the Images API. */
export function gptImageOptions({ size, format, background }: PictureWishes = {}) {
  return {
    size: size && nearestShape(size, GPT_IMAGE_SIZES),
    background,
    // The pair is refused. The caller's conversion reports the loss.
    outputFormat: background === 'transparent' && format === 'jpeg' ? 'png' : format,
  };
}
