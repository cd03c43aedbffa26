/** The sets of files that `save_media` and Export make of one picture. Each file is a plain conversion. */
import { posix } from 'node:path';
import * as z from 'zod';
import { EaselError, FileProblem } from '../base/errors';
import { shownPartOf } from '../generation/shown-part';
import { pixelWork } from '../imaging/image-worker';
import { MAX_ENCODED_EDGE } from '../imaging/limits';
import { extensionFor, isIcon, mimeTypeOfFormat, SVG, typeNamedBy } from '../imaging/media-types';
import type { ImageFormat } from '../imaging/types';
import { isPortableName } from '../library/workspace-paths';
import { checkConversion, type ConversionInput, type runConversion } from './conversion';
import type { Source } from './media-source';
import type { ToolContext } from './tool';

export const MAX_WIDTHS = 8;
const USUAL_WIDTHS = [480, 960, 1600];

/** To be spread into a tool's schema. */
export const presetOptions = {
  preset: z
    .enum(['icons', 'responsive'])
    .optional()
    .describe("Write a site's icons, or widths in WebP and AVIF, and return their HTML."),
  widths: z
    .array(z.int().min(1).max(MAX_ENCODED_EDGE))
    .max(MAX_WIDTHS)
    .optional()
    .describe(`For responsive. Default: ${USUAL_WIDTHS.join(', ')}.`),
  name: z
    .string()
    .trim()
    .optional()
    .describe("Of responsive files (default: the source's), or of the only icon to write."),
};
export type PresetInput = ConversionInput & z.infer<z.ZodObject<typeof presetOptions>>;
type Options = Omit<ConversionInput, 'path'>;

/** A picture, and the means to see what options make of it. */
export interface Measuring {
  context: ToolContext;
  source: Source;
  convert: typeof runConversion;
}

export interface FileSet {
  /** "the icons of logo.svg" */
  what: string;
  /** Each `call` makes that file alone, and is its recipe. */
  files: { input: ConversionInput; call: PresetInput }[];
  remarks: string[];
  /** Set where a responsive width that was asked for was lowered to it. */
  widthLimit?: number;
}

export const ICONS = {
  favicon: 'favicon.ico',
  svg: 'icon.svg',
  apple: 'apple-touch-icon.png',
  small: 'icon-192.png',
  large: 'icon-512.png',
  maskable: 'icon-maskable-512.png',
};

/** Throws for options that do not go with the preset, or with the lack of one. */
export function assertPresetFits(input: PresetInput): void {
  const { preset, format } = input;
  const unusable = {
    none: ['widths', 'name'],
    icons: ['size', 'padding', 'format', 'widths'],
    responsive: ['size', 'fit'],
  } as const;
  const given = unusable[preset ?? 'none'].filter((name) => input[name]).join(' and ');
  if (given && !preset) throw new EaselError(`Give ${given} only with a preset.`);
  if (given) {
    const advice =
      preset === 'icons' ? 'It chooses that for each icon.' : 'Give widths, and crop for a shape.';
    throw new EaselError(`The preset "${preset}" takes no ${given}. ${advice}`);
  }
  if (preset && format && isIcon(format))
    throw new EaselError(`A responsive picture cannot be an ${format.toUpperCase()}.`);
}

export function planSet(measuring: Measuring, input: PresetInput): Promise<FileSet> {
  return (input.preset === 'icons' ? planIcons : planResponsive)(measuring, input);
}

/** A launcher may cut away all but the circle of this share of the side. The standard says 0.8. */
const SAFE_DIAMETER = 0.78;
/** Keeps the corners of a square inside those that iOS rounds off. */
const APPLE_PADDING = 14;
/** These change an SVG in no way that an icon of it would show. */
const KEEPS_SVG = new Set(['background', 'quality', 'maxBytes']);

/** With a `name`, the path may be that icon's file. Its recipe thus measures background and room anew for a new logo. */
async function planIcons(
  measuring: Measuring,
  { path, preset, name: only, ...given }: PresetInput,
): Promise<FileSet> {
  const { source } = measuring;
  const { background, fit = 'contain', quality, ...options } = given;
  const names = Object.values(ICONS);
  if (only && !names.includes(only)) throw new FileProblem(only, `is none of the icons: ${names.join(', ')}`);
  const pathOf = (name: string) => {
    const isFile = only && typeNamedBy(path) === typeNamedBy(only);
    return isFile ? path : posix.join(asFolder(path), name);
  };
  const picture = await surroundingsAfter(measuring, { ...options, fit });
  // On a background of another colour, all of an opaque picture is ink.
  const reach = background && picture.isOpaque ? Math.SQRT2 : picture.reach;
  const square = (side: number): Options => ({ ...options, quality, fit, size: `${side}x${side}` });
  // iOS and Android put black behind transparency.
  const solid = (side: number, padding: number) => ({
    ...square(side),
    padding,
    background: background ?? picture.background,
  });
  const changes = Object.entries(given).flatMap(([name, value]) =>
    value && value !== 'contain' && !KEEPS_SVG.has(name) ? name : [],
  );
  const isSvg = source.info.mimeType === SVG;
  const icons = Object.entries<Options | false>({
    [ICONS.favicon]: { ...options, fit },
    [ICONS.svg]: isSvg && changes.length === 0 && {},
    [ICONS.apple]: solid(180, picture.isOpaque && picture.isSquare ? 0 : APPLE_PADDING),
    [ICONS.small]: square(192),
    [ICONS.large]: square(512),
    [ICONS.maskable]: solid(512, Math.max(0, Math.ceil(256 * (1 - SAFE_DIAMETER / reach)))),
  });
  const files = icons.flatMap(([name, steps]) => {
    if (!steps || name !== (only ?? name)) return [];
    return { input: { ...steps, path: pathOf(name) }, call: { preset, name, ...given, path: pathOf(name) } };
  });
  const noSvg = isSvg ? `${changes.join(' and ')} cannot be applied to an SVG` : 'the source is no SVG';
  if (files.length === 0) throw new FileProblem(ICONS.svg, `cannot be made: ${noSvg}`);

  const side = await detailOf(measuring, Math.max(source.info.width ?? 0, source.info.height ?? 0));
  const remarks = [
    isSvg && changes.length > 0 && `There is no ${ICONS.svg}, since ${noSvg}.`,
    side < 512 && !options.pixelArt && `The source has only ${side} px, so larger icons are soft.`,
  ];
  return {
    what: `the icons of ${source.label}`,
    files,
    remarks: only ? [] : remarks.filter((each) => each !== false),
  };
}

/** `format` adds one more, for programs that read neither WebP nor AVIF. */
async function planResponsive(measuring: Measuring, input: PresetInput): Promise<FileSet> {
  const { source } = measuring;
  const { path, preset, widths: asked, name = posix.parse(source.name).name, format, ...options } = input;
  if (!isPortableName(name)) throw new FileProblem(name, 'cannot be the name of a file');
  const folder = asFolder(path);
  const limit = await widthAfter(measuring, options);
  const widths = asked ? asked.map((width) => Math.min(width, limit)) : usualWidths(limit);
  // A browser would take the AVIF, which Easel can only write as a still.
  const moves = source.info.durationMs !== undefined && !options.frame;
  const formats = new Set<ImageFormat>([
    ...(moves ? ['webp' as const] : (['webp', 'avif'] as const)),
    format ?? 'webp',
  ]);
  const files = [...new Set(widths)]
    .sort((a, b) => a - b)
    .flatMap((width) =>
      [...formats].map((as) => {
        const at = posix.join(folder, `${name}-${width}.${extensionFor(mimeTypeOfFormat(as))}`);
        const file = { ...options, size: String(width), path: at };
        return { input: file, call: file };
      }),
    );
  const widthLimit = asked?.some((width) => width > limit) ? limit : undefined;
  const remarks = widthLimit ? [`It is not enlarged beyond its ${widthLimit} px.`] : [];
  return { what: `the ${preset} widths of ${source.label}`, files, remarks, widthLimit };
}

/** For a picture that is `limit` wide. A width just below that would be almost the same file again. */
export function usualWidths(limit: number): number[] {
  const largest = Math.min(limit, Math.max(...USUAL_WIDTHS));
  return [...USUAL_WIDTHS.filter((width) => width * 1.15 < largest), largest];
}

function asFolder(path: string): string {
  if (typeNamedBy(path)) throw new FileProblem(path, 'names a file, but with a preset the path is a folder');
  return path;
}

/** The options that decide what shows, as a quick PNG. */
async function sample({ context, source, convert }: Measuring, options: Options) {
  const plain = { quality: undefined, maxBytes: undefined, path: 'measured.png' };
  const checked = checkConversion(source, { ...options, ...plain });
  return (await convert(context, { ...checked, conversion: { ...checked.conversion, quick: true } })).file;
}

/** The most that it can have without being enlarged. */
async function widthAfter(measuring: Measuring, options: Options): Promise<number> {
  const { trim, crop, rotate } = options;
  const { info } = measuring.source;
  const isReshaped = info.mimeType !== SVG && (trim || crop || rotate);
  return detailOf(measuring, (isReshaped ? await sample(measuring, options) : info).width ?? Infinity);
}

/** A length in the source, in the pixels that there are for it. A sized copy has those of its full picture. */
async function detailOf({ context, source: { info, record } }: Measuring, length: number): Promise<number> {
  if (info.mimeType === SVG) return Infinity;
  const part = record && shownPartOf(record);
  const hasFull = part && (await context.store.originals.has(part.full));
  return hasFull ? Math.round((length * part.region.width) / part.own.width) : length;
}

export async function surroundingsAfter(measuring: Measuring, { fit, ...options }: Options) {
  const { context, source } = measuring;
  const isTall = (source.info.width ?? 0) < (source.info.height ?? 0);
  const size = fit === 'cover' ? '256x256' : isTall ? 'x256' : '256';
  const { bytes, width, height } = await sample(measuring, { ...options, size, fit });
  const work = (signal: AbortSignal) => context.imaging.surroundingsOf(bytes, signal);
  return { ...(await pixelWork(source.label, work, context.signal)), isSquare: width === height };
}
