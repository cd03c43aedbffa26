import { oneLine } from '../base/text';
import { seconds } from '../base/units';
import { kindOf } from '../imaging/media-types';
import type { FittedCopy } from '../imaging/types';
import type { Withheld } from '../log/entries';
import type { MediaRecord } from '../log/media';

const MAX_FIELD_BYTES = 128;

/** A name cannot close the placeholder, open another, or start a new line. */
function field(text: string, maxBytes = MAX_FIELD_BYTES): string {
  return oneLine(
    text
      .replace(/[[<{]/g, '(')
      .replace(/[\]>}]/g, ')')
      .replace(/"/g, "'"),
    maxBytes,
  );
}

/** One line of at most 512 bytes, made from the record alone, so that it never changes. */
export function placeholderOf(media: MediaRecord, capturedAt?: number): string {
  const kind = kindOf(media.mimeType);
  const facts = [`"${field(media.name)}"`, field(media.mimeType, 64)];
  if (media.width !== undefined && media.height !== undefined) facts.push(`${media.width}x${media.height}`);
  if (media.durationMs !== undefined) facts.push(`${Math.round(media.durationMs / 100) / 10} s`);
  if (capturedAt !== undefined) facts.push(`captured ${new Date(capturedAt).toISOString().slice(0, 19)}Z`);
  if (media.path !== undefined) facts.push(`saved as ${field(media.path)}`);
  return `[${kind === 'other' ? 'file' : kind} ${media.id}: ${facts.join(', ')}]`;
}

/** Text that a model may have copied from a placeholder instead of making a picture. */
export const PLACEHOLDER_LIKE = /\[image ([\w-]{1,32}):[^\]\n]{0,512}\]/gi;

export type Absence = Pick<Withheld, 'detail'> & { reason: Withheld['reason'] | 'no-vision' };

/** The placeholder, saying why there are no pixels unless the picture has simply aged. */
export function placeholderWithout(placeholder: string, absence: Absence): string {
  const why = {
    aged: undefined,
    excluded: 'the user excluded it',
    rejected: 'the provider rejected it',
    missing: 'its file is missing',
    unusable: `it ${field(absence.detail ?? 'cannot be read', 64)}`,
    'no-vision': 'this model cannot see images',
  }[absence.reason];
  return why === undefined ? placeholder : `${placeholder.slice(0, -1)}; not shown: ${why}]`;
}

/** Tells the model how the pixels that follow differ from the original. */
export function fittingNote(
  { tiles, scale, background, frames, firstOf }: FittedCopy,
  media: MediaRecord,
): string | undefined {
  const notes = [
    frames ? framesNote(frames, scale) : sizeNote({ tiles, scale }, media),
    firstOf && `It has ${firstOf} frames or pages, and only the first is shown.`,
    background && `It has transparent parts, shown here as ${background}.`,
  ];
  return notes.filter(Boolean).join(' ') || undefined;
}

function sizeNote({ tiles, scale }: FittedCopy, media: MediaRecord): string | undefined {
  const [first] = tiles;
  if (!first || (tiles.length === 1 && scale === 1)) return undefined;
  const size = `${first.width}x${first.height}`;
  const scaled =
    scale > 1 ? `, enlarged ${scale} times` : scale < 1 ? `, scaled to ${Math.round(scale * 100)}%` : '';
  if (tiles.length === 1) return `Shown at ${size}${scaled}.`;
  const order = (media.height ?? 0) > (media.width ?? 0) ? 'top to bottom' : 'left to right';
  return `Shown as ${tiles.length} overlapping tiles of ${size}, ${order}${scaled}.`;
}

function framesNote(
  { width, height, timesMs, durationMs, perTile }: NonNullable<FittedCopy['frames']>,
  scale: number,
): string {
  const scaled = scale === 1 ? '' : `, scaled to ${Math.round(scale * 100)}%`;
  const whole = `It lasts ${seconds(durationMs)} at ${width}x${height}.`;
  if (timesMs.length === 1) return `${whole} Its first frame is shown${scaled}.`;
  const grid =
    perTile === 1 ? '' : ` Each picture holds up to ${perTile} on grey, left to right and then down.`;
  return `${whole} Shown as ${timesMs.length} frames, chosen where it changes${scaled}: at ${timesMs.map(seconds).join(', ')}.${grid}`;
}
