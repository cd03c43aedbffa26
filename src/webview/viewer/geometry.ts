import type { Box, Size } from '../viewer-protocol';

export interface Point {
  x: number;
  y: number;
}

/** The point of the picture that is in the middle of a pane, and the screen pixels for each of its own. */
export interface View extends Point {
  scale: number;
}

const MIN_SCALE = 0.01;
const MAX_SCALE = 64;
const MARGIN = 12;

export const clamp = (value: number, low: number, high: number): number =>
  Math.max(low, Math.min(high, value));

/** An icon or a sprite would be a speck at its own size. */
const SMALL_SIDE = 256;
const MAX_ENLARGEMENT = 16;

/** The whole picture. Only a small one is enlarged, and by a whole factor. */
export function fitted(picture: Size, pane: Size): View {
  const fits = Math.min(
    (pane.width - 2 * MARGIN) / picture.width,
    (pane.height - 2 * MARGIN) / picture.height,
  );
  const isSmall = Math.max(picture.width, picture.height) <= SMALL_SIDE;
  const most = isSmall ? clamp(Math.floor(fits * 0.8), 1, MAX_ENLARGEMENT) : 1;
  return { x: picture.width / 2, y: picture.height / 2, scale: clamp(fits, MIN_SCALE, most) };
}

/** Keeps `anchor`, a point of the picture, where it is on the screen. */
export function zoomed(view: View, factor: number, anchor: Point = view): View {
  const scale = clamp(view.scale * factor, MIN_SCALE, MAX_SCALE);
  const shrink = view.scale / scale;
  return { scale, x: anchor.x + (view.x - anchor.x) * shrink, y: anchor.y + (view.y - anchor.y) * shrink };
}

/** `by` is in screen pixels. */
export function panned(view: View, by: Point): View {
  return { ...view, x: view.x + by.x / view.scale, y: view.y + by.y / view.scale };
}

/** So that the picture can never be lost off the screen. */
export function confined(view: View, { width, height }: Size): View {
  return { ...view, x: clamp(view.x, 0, width), y: clamp(view.y, 0, height) };
}

/** Undefined when the part of it inside the picture has no area. */
export function boxBetween(from: Point, to: Point, picture: Size): Box | undefined {
  const span = (a: number, b: number, limit: number) => {
    const start = Math.round(clamp(Math.min(a, b), 0, limit));
    return [start, Math.round(clamp(Math.max(a, b), 0, limit)) - start] as const;
  };
  const [x, width] = span(from.x, to.x, picture.width);
  const [y, height] = span(from.y, to.y, picture.height);
  return width > 0 && height > 0 ? { x, y, width, height } : undefined;
}

/** The middle of what a pane shows. */
export function firstBox(view: View, pane: Size, picture: Size): Box | undefined {
  const x = Math.max(1, Math.min(picture.width, pane.width / view.scale) / 6);
  const y = Math.max(1, Math.min(picture.height, pane.height / view.scale) / 6);
  return boxBetween({ x: view.x - x, y: view.y - y }, { x: view.x + x, y: view.y + y }, picture);
}

export function moved(box: Box, by: Point, { width, height }: Size): Box {
  return {
    ...box,
    x: clamp(box.x + by.x, 0, width - box.width),
    y: clamp(box.y + by.y, 0, height - box.height),
  };
}

export function resized(box: Box, by: Point, { width, height }: Size): Box {
  return {
    ...box,
    width: clamp(box.width + by.x, 1, width - box.x),
    height: clamp(box.height + by.y, 1, height - box.y),
  };
}

/** The style that puts something over `box`, in a pane. */
export function placed({ x, y, width, height }: Box, view: View) {
  return {
    left: `calc(50% + ${(x - view.x) * view.scale}px)`,
    top: `calc(50% + ${(y - view.y) * view.scale}px)`,
    width: `${width * view.scale}px`,
    height: `${height * view.scale}px`,
  };
}

/** Where `box` is, from the pane's top left. */
export function onScreen({ x, y, width, height }: Box, view: View, pane: Size): Box {
  return {
    x: pane.width / 2 + (x - view.x) * view.scale,
    y: pane.height / 2 + (y - view.y) * view.scale,
    width: width * view.scale,
    height: height * view.scale,
  };
}

/** Pans as little as it takes to show `box`, or to fill the pane with it. */
export function revealing(box: Box, view: View, pane: Size): View {
  const nearest = (middle: number, start: number, length: number, room: number) => {
    const reach = (room / 2 - MARGIN) / view.scale;
    const ends = [start + length - reach, start + reach];
    return clamp(middle, Math.min(...ends), Math.max(...ends));
  };
  return {
    ...view,
    x: nearest(view.x, box.x, box.width, pane.width),
    y: nearest(view.y, box.y, box.height, pane.height),
  };
}
