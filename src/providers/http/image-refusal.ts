import type { ImageRefusal } from '../model';
import type { Complaint } from './causes';

const ABOUT_IMAGES = /image|vision|multi-?modal|inline_?data|media.type|mime.?type/i;

const NO_VISION =
  /(not|n't) support (image (input|content|parts?|modality)|images|image_url|vision|multi-?modal)|support image input|image_url is only supported|(image inputs?|images|vision) (is |are |modality is )?not (supported|enabled)|not a multi-?modal|missing data required for image|unknown variant .image_url/i;
const TOO_MANY =
  /too many (images|total media)|many-image|(at most|up to|maximum of|more than) \d+ image|number of (input )?images|image count/i;
const TOO_LARGE = /too (large|big)|exceed|larger than/i;
const UNREADABLE =
  /(could not|cannot|unable to|failed to) (process|decode|read|load|identify|parse)|(invalid|unsupported|unknown|not a valid|represent a valid)[ _](input[ _])?(image|base64|mime|media)|image is not valid|does not match|appears to be|corrupt|truncated|image_parse_error|unknown format/i;

const UNITS: Record<string, number> = { kb: 1000, kib: 1024, mb: 1_000_000, mib: 1024 * 1024 };

/** Whether a complaint is about the request's images. No provider has a code for this, so it goes by wording. */
export function imageRefusalIn({
  status,
  clues,
}: Pick<Complaint, 'status' | 'clues'>): ImageRefusal | undefined {
  // Some services use 413 for too many tokens a minute, which fewer images would not cure.
  if (status === 413 && /tokens per/i.test(clues)) return undefined;
  if (status === 413 || /request (payload|body|entity) (size exceeds|too large)/i.test(clues)) {
    return { reason: 'too-large', limit: byteLimitIn(clues) };
  }
  // Ollama and llama.cpp report these as 500, and OpenRouter a blind model as 404.
  if (![400, 404, 415, 422, 500].includes(status) || !ABOUT_IMAGES.test(clues)) return undefined;
  if (NO_VISION.test(clues)) return { reason: 'no-vision' };
  if (status === 404) return undefined;
  if (TOO_MANY.test(clues)) return { reason: 'too-many', limit: countLimitIn(clues) };
  if (status !== 500 && TOO_LARGE.test(clues)) return { reason: 'too-large', limit: byteLimitIn(clues) };
  return UNREADABLE.test(clues) ? { reason: 'unreadable' } : undefined;
}

function countLimitIn(clues: string): number | undefined {
  if (/many-image/i.test(clues)) return 20;
  const [, count] = /(?:at most|up to|more than|max(?:imum)?|limit|>)[a-z :(]{0,30}(\d+)/i.exec(clues) ?? [];
  return count === undefined ? undefined : Number(count);
}

function byteLimitIn(clues: string): number | undefined {
  const match =
    /> ?(\d+) ?(bytes)/i.exec(clues) ??
    /(?:limit|max(?:imum)?|exceeds|than)[a-z :(]{0,30}(\d+(?:\.\d+)?) ?(bytes|[km]i?b)\b/i.exec(clues);
  const [, amount, unit = ''] = match ?? [];
  return amount === undefined ? undefined : Math.floor(Number(amount) * (UNITS[unit.toLowerCase()] ?? 1));
}
