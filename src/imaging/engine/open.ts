import { formatName, SVG } from '../media-types';
import { sniff } from '../sniff';
import { ImageError } from '../types';
import { countGarbage } from './garbage';
import { openRaster } from './raster';
import type { FileSource, InputImage } from './source';
import { openVector } from './vector';

export async function openSource({ bytes, label }: InputImage): Promise<FileSource> {
  const { mimeType } = await sniff(bytes);
  const named = <T>(work: Promise<T>) =>
    work.catch((cause: unknown) => {
      const error = cause instanceof ImageError ? cause : unreadable(mimeType, cause);
      error.subject ??= label;
      throw error;
    });
  const source = await named(mimeType === SVG ? openVector(bytes) : openRaster(bytes, mimeType));
  countGarbage(bytes.length + source.width * source.height * 4);
  const { animation, pages } = source;
  return {
    ...source,
    file: { bytes, mimeType },
    read: (reading) => named(source.read(reading)),
    animation: animation && { ...animation, read: (reading) => named(animation.read(reading)) },
    pages: pages && { ...pages, read: (index) => named(pages.read(index)) },
  };
}

/** A trap leaves WebAssembly's memory in an unknown state, so it must be thrown on, which ends the thread. */
export const isTrap = (error: unknown): error is Error =>
  error instanceof Error && error.name === 'RuntimeError';

function unreadable(mimeType: string, cause: unknown): Error & { subject?: string } {
  if (isTrap(cause)) return cause;
  const message = /memory/i.test(String(cause))
    ? 'needs more memory than is free'
    : `is damaged, or is a kind of ${formatName(mimeType)} that Easel cannot read`;
  return new ImageError(message, { cause });
}
