import { MAX_PIXELS } from '../limits';
import { isOpaque } from '../png';
import { type Conversion, type ConvertedImage, ImageError, type Region, type Size } from '../types';
import { encode, MAX_ENCODED_EDGE } from './codecs';
import { resize, resizeQuickly } from './resize';
import type { Source } from './source';
import { crop } from './transform';

/** These are files for people to keep and ship, so they get more than a fitted copy does. */
const QUALITY = 92;
const FORMATS = ['png', 'jpeg', 'webp'] as const;

export async function convert(source: Source, conversion: Conversion): Promise<ConvertedImage> {
  const { bytes, mimeType } = source;
  const ownFormat = FORMATS.find((name) => mimeType === `image/${name}`);
  const format = conversion.format ?? ownFormat ?? 'png';

  let { pixels } = source;
  if (conversion.crop) pixels = crop(pixels, clamp(conversion.crop, pixels));
  const cropped = !sameSize(pixels, source.pixels);
  if (conversion.size) {
    checkSize(conversion.size);
    const scale = conversion.quick ? resizeQuickly : resize;
    pixels = scale(crop(pixels, centredWithAspect(pixels, conversion.size)), conversion.size);
  }

  const { width, height } = pixels;
  if (format === ownFormat && !cropped && sameSize(pixels, source.pixels)) {
    return { bytes, mimeType, width, height, flattened: false };
  }
  const maxEdge = { png: Infinity, jpeg: 65_535, webp: MAX_ENCODED_EDGE }[format];
  if (Math.max(width, height) > maxEdge) {
    throw new ImageError(`is ${width}x${height}, and that format holds at most ${maxEdge} pixels a side`);
  }
  const encoded = await encode(pixels, { format, quality: QUALITY, quick: conversion.quick });
  return { ...encoded, flattened: format === 'jpeg' && !isOpaque(pixels) };
}

function sameSize(a: Size, b: Size): boolean {
  return a.width === b.width && a.height === b.height;
}

function clamp(wanted: Region, image: Size): Region {
  const x = Math.max(0, Math.round(wanted.x));
  const y = Math.max(0, Math.round(wanted.y));
  const width = Math.min(image.width, Math.round(wanted.x + wanted.width)) - x;
  const height = Math.min(image.height, Math.round(wanted.y + wanted.height)) - y;
  if (width > 0 && height > 0) return { x, y, width, height };
  throw new ImageError(`is ${image.width}x${image.height}, and the crop holds none of it`);
}

function checkSize({ width, height }: Size): void {
  const validEdge = (edge: number) => Number.isInteger(edge) && edge >= 1 && edge <= MAX_ENCODED_EDGE;
  if (validEdge(width) && validEdge(height) && width * height <= MAX_PIXELS) return;
  throw new ImageError(
    `cannot be resized to ${width}x${height}: each side must be a whole number from 1 to ` +
      `${MAX_ENCODED_EDGE}, and the area at most ${MAX_PIXELS / 1e6} megapixels`,
  );
}

function centredWithAspect(image: Size, target: Size): Region {
  const scale = Math.min(image.width / target.width, image.height / target.height);
  const width = Math.max(1, Math.round(target.width * scale));
  const height = Math.max(1, Math.round(target.height * scale));
  return {
    x: Math.floor((image.width - width) / 2),
    y: Math.floor((image.height - height) / 2),
    width,
    height,
  };
}
