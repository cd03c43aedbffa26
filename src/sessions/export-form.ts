/** The call of `save_media` that the Export form asks for. */
import { posix } from 'node:path';
import { EaselError, FileProblem } from '../base/errors';
import { oneLine } from '../base/text';
import { extensionFor, isIcon, mimeTypeOfFormat } from '../imaging/media-types';
import { mayHaveAlpha } from '../imaging/metadata';
import { msWithin, type TimeRange } from '../imaging/time-range';
import { ImageError, type ImageFormat, type Mark, type Region } from '../imaging/types';
import { MAX_WIDTHS, type Measuring, type PresetInput, surroundingsAfter } from '../tools/presets';

/** As it is filled in. A blank field asks for nothing. */
export interface ExportForm extends Pick<Required<PresetInput>, 'fit' | 'trim' | 'pixelArt'> {
  preset: 'single' | 'icons' | 'widths';
  folder: string;
  name: string;
  size: string;
  widths: string;
  format: ImageFormat;
  quality: string;
  maxKilobytes: string;
  background: string;
  removeBackground: boolean;
  /** Drawn in the viewer. */
  redact?: Region[];
  mark?: Mark[];
}

export async function callFor(form: ExportForm, measuring: Measuring): Promise<PresetInput> {
  const { trim, pixelArt, format, fit, redact = [], mark = [] } = form;
  const given = (text: string) => text.trim() || undefined;
  const steps = {
    ...(redact.length > 0 && { redact }),
    ...(mark.length > 0 && { mark: mark.map(({ label = '', ...box }) => ({ ...box, label: given(label) })) }),
    ...(trim && { trim }),
    ...(pixelArt && { pixelArt }),
    ...(form.removeBackground && { removeBackground: true as const }),
  };
  const folder = given(form.folder.replaceAll('\\', '/')) ?? '.';
  const background = given(form.background);
  if (form.preset === 'icons') return { ...steps, background, preset: 'icons', path: folder };

  const name = given(form.name.replace(/\.(png|jpe?g|webp|avif|gif|ico|icns)\s*$/i, ''));
  if (!name) throw new EaselError('Give the file a name.');
  const quality = /^\s*auto\s*$/i.test(form.quality) ? 'auto' : numberIn(form.quality, 'The quality', 100);
  const options: Omit<PresetInput, 'path'> = {
    ...steps,
    background,
    quality: typeof quality === 'number' ? Math.round(quality) : quality,
    maxBytes: maxBytesIn(form.maxKilobytes),
  };
  if (form.preset === 'widths')
    return { ...options, preset: 'responsive', path: folder, name, widths: widthsIn(form.widths) };

  const size = given(form.size);
  const { bytes, info } = measuring.source;
  if (format === 'jpeg' && !background && (steps.removeBackground || mayHaveAlpha(bytes, info.mimeType))) {
    const picture = await surroundingsAfter(measuring, steps);
    if (!picture.isOpaque) options.background = picture.background;
  }
  const path = posix.join(folder, `${name}.${extensionFor(mimeTypeOfFormat(format))}`);
  return { ...options, path, size, ...(!isIcon(format) && size && { fit }) };
}

export function maxBytesIn(text: string): number | undefined {
  const kilobytes = numberIn(text, 'The limit in KB', 100_000);
  return kilobytes && Math.floor(kilobytes * 1000);
}

/** "1.5-4", or only a start or an end: "1.5", "-4". */
export function timeRangeIn(text: string, durationMs = Infinity): TimeRange {
  const [isRange, from, to] =
    /^\s*(\d*\.?\d+)?\s*s?\s*(?:(?:-|–|to)\s*(\d*\.?\d+)?\s*s?\s*)?$/.exec(text) ?? [];
  const [start, end] = [Number(from ?? 0) || undefined, to === undefined ? undefined : Number(to)];
  if (isRange === undefined || (end ?? Infinity) <= (start ?? 0))
    throw new EaselError('Give seconds from the beginning, such as "1.5" or "1.5-4".');
  try {
    msWithin({ start, end }, durationMs);
  } catch (error) {
    throw error instanceof ImageError ? new FileProblem('The clip', error.message) : error;
  }
  return { start, end };
}

function widthsIn(text: string): number[] {
  const typed = [...new Set(text.split(/[\s,;]+/).filter(Boolean))];
  if (
    typed.length > 0 &&
    typed.length <= MAX_WIDTHS &&
    typed.every((width) => /^0*[1-9]\d{0,3}$/.test(width))
  )
    return typed.map(Number);
  throw new EaselError(`Give up to ${MAX_WIDTHS} widths in pixels, such as "480, 960, 1600".`);
}

function numberIn(text: string, what: string, max: number): number | undefined {
  if (text.trim() === '') return undefined;
  const value = Number(text);
  if (value >= 1 && value <= max) return value;
  throw new EaselError(`${what} must be a number from 1 to ${max}, and is "${oneLine(text, 20)}".`);
}
