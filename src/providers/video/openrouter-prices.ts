/** OpenRouter's prices for video: a table for each model, whose keys differ from vendor to vendor. */
import type { Cost } from '../../log/entries';
import type { VideoAbilities } from '../backend';
import { sumOf, UNKNOWN_COST } from '../cost';

const RATE =
  /^(?:(?<input>text|image)_to_video_)?(?<unit>duration_seconds|per_video_second|cents_per_(?:video_output_second|second_output)|video_tokens)(?<conditions>(?:_with(?:out)?_audio|_\d+[pk])*)$/;

/** ByteDance counts a token for each 1,024 pixels of each frame. */
const TOKENS_PER_PIXEL_SECOND = 24 / 1024;

/** Of the rates that hold for a clip, the one with the most conditions applies. If none holds, the dearest does. */
export function estimateBy(prices: Record<string, number>, hasAudio: boolean): VideoAbilities['estimate'] {
  return ({ seconds, size, hasSource }): Cost => {
    const facts = [
      hasSource ? 'image' : 'text',
      hasAudio ? 'with' : 'without',
      size?.resolution?.toLowerCase(),
    ];
    const tokens = size ? size.width * size.height * TOKENS_PER_PIXEL_SECOND : NaN;
    const rates = Object.entries(prices).flatMap(([key, price]) => {
      const {
        input,
        unit,
        conditions = '',
      } = RATE.exec(key.toLowerCase().replaceAll('-', '_'))?.groups ?? {};
      if (!unit) return [];
      const all = [input, ...conditions.split('_')].filter((each) => each && each !== 'audio');
      const usd = price * (unit === 'video_tokens' ? tokens : unit.startsWith('cents') ? 0.01 : 1);
      return { usd, fit: all.every((each) => facts.includes(each)) ? all.length : -1 };
    });
    const [rate] = rates.sort((a, b) => b.fit - a.fit || b.usd - a.usd);
    const { cents_per_image_input: source = 0, minimum_cents_per_generation: least = 0 } = prices;
    const usd = (rate?.usd ?? NaN) * (seconds ?? NaN) + (hasSource ? source / 100 : 0);
    return Number.isFinite(usd) ? sumOf([{ usd: Math.max(usd, least / 100) }]) : UNKNOWN_COST;
  };
}
