import { posix } from 'node:path';
import { IMAGE_FORMATS, type ImageFormat, type MediaInfo, type MediaKind, type Size } from './types';

export const UNKNOWN_TYPE = 'application/octet-stream';
export const SVG = 'image/svg+xml';

/** The first extension of a type is the one Easel writes; the first type of an extension is the one it means. */
const EXTENSIONS = new Map<string, readonly string[]>([
  ['image/png', ['png', 'apng']],
  ['image/jpeg', ['jpg', 'jpeg', 'jpe', 'jfif']],
  ['image/webp', ['webp']],
  ['image/gif', ['gif']],
  ['image/svg+xml', ['svg']],
  ['image/bmp', ['bmp']],
  ['image/tiff', ['tiff', 'tif']],
  ['image/avif', ['avif']],
  ['image/heic', ['heic']],
  ['image/heif', ['heif']],
  ['image/jxl', ['jxl']],
  ['image/jp2', ['jp2']],
  ['image/x-icon', ['ico']],
  ['image/icns', ['icns']],
  ['image/vnd.adobe.photoshop', ['psd']],
  ['audio/wav', ['wav']],
  ['audio/mpeg', ['mp3']],
  ['audio/ogg', ['ogg', 'oga', 'opus']],
  ['audio/flac', ['flac']],
  ['audio/aac', ['aac']],
  ['audio/mp4', ['m4a']],
  ['audio/webm', ['weba']],
  ['audio/aiff', ['aiff', 'aif']],
  ['audio/midi', ['mid', 'midi']],
  ['video/mp4', ['mp4', 'm4v']],
  ['video/webm', ['webm']],
  ['video/quicktime', ['mov']],
  ['video/matroska', ['mkv']],
  ['video/vnd.avi', ['avi']],
  ['video/mpeg', ['mpg', 'mpeg']],
  ['video/ogg', ['ogv']],
  ['video/3gpp', ['3gp']],
  ['application/pdf', ['pdf']],
]);

const ALIASES = new Map([
  ['image/apng', 'image/png'],
  ['image/jpg', 'image/jpeg'],
  ['image/x-ms-bmp', 'image/bmp'],
  ['image/heic-sequence', 'image/heic'],
  ['image/heif-sequence', 'image/heif'],
  ['image/vnd.microsoft.icon', 'image/x-icon'],
  ['audio/x-wav', 'audio/wav'],
  ['audio/wave', 'audio/wav'],
  ['audio/mp3', 'audio/mpeg'],
  ['audio/opus', 'audio/ogg'],
  ['audio/x-flac', 'audio/flac'],
  ['audio/x-m4a', 'audio/mp4'],
  ['video/x-m4v', 'video/mp4'],
  ['video/x-matroska', 'video/matroska'],
  ['video/x-msvideo', 'video/vnd.avi'],
]);

const imageTypes = (...names: string[]) => new Set(names.map((name) => `image/${name}`));
const SHOWN_BY_BROWSERS = imageTypes('png', 'jpeg', 'webp', 'gif', 'bmp', 'avif', 'x-icon', 'svg+xml');
const DECODABLE = new Set([...SHOWN_BY_BROWSERS, ...imageTypes('tiff', 'heic', 'heif', 'icns')]);
const LOSSY = imageTypes('jpeg', 'avif', 'heic', 'heif');

/** Whether Easel can read the pixels, and so fit or convert the image. */
export function isDecodable(mimeType: string): boolean {
  return DECODABLE.has(canonicalType(mimeType));
}

export function isShownByBrowsers(mimeType: string): boolean {
  return SHOWN_BY_BROWSERS.has(mimeType);
}

/** A format of photographs. WebP can be either. */
export function isLossy(mimeType: string): boolean {
  return LOSSY.has(mimeType);
}

/** A file that holds one picture in several sizes, each lossless. */
export const isIcon = (format: ImageFormat | undefined): boolean => format === 'ico' || format === 'icns';

export function mimeTypeOfFormat(format: ImageFormat): string {
  return format === 'ico' ? 'image/x-icon' : `image/${format}`;
}

/** Undefined for a type that Easel cannot write. */
export function formatOf(mimeType: string | undefined): ImageFormat | undefined {
  return IMAGE_FORMATS.find((format) => mimeTypeOfFormat(format) === mimeType);
}

/** One name for each type: lower case, no parameters, no aliases. */
export function canonicalType(mimeType: string): string {
  const bare = (mimeType.split(';', 1)[0] ?? '').trim().toLowerCase();
  return ALIASES.get(bare) ?? bare;
}

export function kindOf(mimeType: string): MediaKind {
  const type = canonicalType(mimeType);
  return (['image', 'audio', 'video'] as const).find((kind) => type.startsWith(`${kind}/`)) ?? 'other';
}

/** Without the dot. Always from the table, so no string can smuggle a path into a file name. */
export function extensionFor(mimeType: string): string {
  return EXTENSIONS.get(canonicalType(mimeType))?.[0] ?? 'bin';
}

/** Takes the extension in any case, with or without its dot. */
export function mimeTypeOfExtension(extension: string): string | undefined {
  const wanted = extension.replace(/^\./, '').toLowerCase();
  return [...EXTENSIONS].find(([, extensions]) => extensions.includes(wanted))?.[0];
}

/** What people call the format: "JPEG", "HEIC". */
export function formatName(mimeType: string): string {
  const type = canonicalType(mimeType);
  if (type === 'image/jpeg') return 'JPEG';
  if (type === 'image/webp') return 'WebP';
  if (type === 'video/webm') return 'WebM';
  return EXTENSIONS.get(type)?.[0]?.toUpperCase() ?? type;
}

export const MEDIA_EXTENSIONS = [...EXTENSIONS].flatMap(([type, extensions]) =>
  kindOf(type) === 'other' ? [] : extensions,
);

export function formatNamedBy(path: string): ImageFormat | undefined {
  return formatOf(typeNamedBy(path));
}

export function typeNamedBy(path: string): string | undefined {
  return mimeTypeOfExtension(posix.extname(path.trim()));
}

export function hasSizeAndFormat(
  { mimeType, width, height }: MediaInfo,
  { size, format }: { size?: Partial<Size>; format?: ImageFormat },
): boolean {
  const hasSize = (size?.width ?? width) === width && (size?.height ?? height) === height;
  return hasSize && (!format || mimeType === mimeTypeOfFormat(format));
}
