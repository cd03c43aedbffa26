/** Works out what a mockup shows: at which scale, and whether a page or one of its components. */
import { areaOf, intersection, scaled } from '../imaging/geometry';
import type { Region, Size } from '../imaging/types';
import type { Mark } from './alignment';
import type { Anchor } from './renderer';
import type { Layout } from './styled-page';

export const SCALES = [1, 2, 3];
/** The widths that designs are drawn at, with the height of such a window. */
const WINDOWS = new Map([
  ...[320, 360, 375, 390, 393, 402, 412, 414, 428, 430, 440].map((width) => [width, 844] as const),
  ...[768, 810, 820, 834].map((width) => [width, 1180] as const),
  ...[1024, 1200, 1280, 1366].map((width) => [width, 800] as const),
  ...[1440, 1512, 1536, 1600].map((width) => [width, 900] as const),
  ...[1680, 1728, 1920].map((width) => [width, 1080] as const),
]);

/** One way to take a mockup for a whole page. `scale` is its pixels for each CSS pixel. */
export interface Reading {
  window: Size;
  scale: number;
}

/** The windows that a mockup may have been drawn for, by its size. 3840 pixels are 1920 at 2x, or 1280 at 3x. */
export function readingsOf(mockup: Size, given?: number): Reading[] {
  return (given === undefined ? SCALES : [given]).flatMap((scale) => {
    const [width, height] = [mockup.width / scale, Math.round(mockup.height / scale)];
    const usual = WINDOWS.get(width);
    if (usual === undefined || height < 0.6 * usual) return [];
    return { window: { width, height: height <= 1.3 * usual ? height : usual }, scale };
  });
}

/** The scale at which a mockup is as wide as the window, if that is one that people export at or its shape agrees. */
export function pageScaleOf(mockup: Size, window: Size, given?: number): number | undefined {
  const ratio = mockup.width / window.width;
  if (given !== undefined) return Math.abs(mockup.width - given * window.width) <= given ? given : undefined;
  const usual = [0.5, 1, 1.5, 2, 3, 4].find(
    (scale) => Math.abs(mockup.width - scale * window.width) <= scale,
  );
  return usual ?? (ratio >= 0.5 && Math.abs(mockup.height / ratio - window.height) <= 2 ? ratio : undefined);
}

/** In device pixels. A larger render is too slow to search with. */
const MAX_RENDER = 6_000_000;

/** Text is the same to the pixel only at the mockup's own scale, so the page is rendered at that if time allows. */
export function renderScaleFor(mockup: Size, scale: number): number {
  const area = areaOf(scaled(mockup, 1 / scale));
  return (
    [Math.round(scale), 2].find(
      (each) => each >= 1 && each <= Math.round(scale) && area * each ** 2 <= MAX_RENDER,
    ) ?? 1
  );
}

/** The element whose box is most nearly `region`. Of several with one box, the innermost. */
export function elementAt(region: Region, layout: Layout, elements: number): number {
  const likeness = layout.slice(0, elements).map((box) => {
    const shared = box ? areaOf(intersection(box, region) ?? { width: 0, height: 0 }) : 0;
    return box ? shared / (areaOf(box) + areaOf(region) - shared) : 0;
  });
  return likeness.lastIndexOf(Math.max(...likeness));
}

/**
 * Ties a component's mockup to the first landmark that was found in both directions, so that the two lie on each
 * other there, and stay so when a fix moves the component.
 */
export function anchorAt(marks: Mark[]): Anchor | undefined {
  for (const { box, region, side, finding } of marks) {
    if (typeof finding !== 'object' || (side && side !== 'top')) continue;
    const left = side ? marks.find((mark) => mark.box === box && mark.side === 'left')?.finding : finding;
    if (typeof left !== 'object') continue;
    const x = left.x - ((left.stretch - 1) * region.width) / 2;
    return {
      box,
      x: -Math.round(region.x) - Math.round(x),
      y: -Math.round(region.y) - Math.round(finding.y),
    };
  }
  return undefined;
}
