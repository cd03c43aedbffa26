/** The colours that a designer would name in a part of a picture: its flat areas, lines and ink, and not their blends. */
import { clampedTo } from '../geometry';
import type { MainColor } from '../color';
import type { Color, Pixels, Region } from '../types';
import { noiseOf } from './comparing/noise';
import { openSource } from './open';
import { CLEAR, colorAt, colorDistance } from './pixels';
import type { InputImage } from './source';

const MAX_COLORS = 6;
const MAX_SAMPLES = 250_000;
/** A colour with a smaller share is not listed. */
const MIN_SHARE = 0.002;

// Differences in one channel, of 255.
/** Rounding and compression move a flat colour by up to this, and so does the next band of a gradient. */
const NEAR = 3;
/** A line that differs no more than this from its neighbour is a step of a shadow. */
const FAINT = 8;
/** Compression rings by about this much beside an edge. */
const RINGING = 14;
/** Colours that are no flat area count as one while they are this close. */
const ALIKE = 28;

/** The pixels of one colour, or of several that count as one. */
interface Tally {
  color: Color;
  count: number;
  /** Of those, how many are inside an area or along a line of that very colour. */
  flat: number;
  /** How many differ sharply from a neighbour. */
  edge: number;
}

type Found = Tally & Pick<MainColor, 'isExact'>;

/** The largest share first. */
export async function mainColors(input: InputImage, wanted: Region): Promise<MainColor[]> {
  const source = await openSource(input);
  const isLossy = noiseOf(source.file) !== undefined;
  const tallies = tally(await source.read({ region: clampedTo(source, wanted, 'crop') }), isLossy);
  const total = sum(tallies);
  const flats = flatColors(tallies, total * MIN_SHARE, isLossy);
  const rest: Tally[] = [];
  for (const each of tallies) {
    const nearest = minBy(flats, ({ color }) => distance(color, each.color));
    const apart = nearest ? distance(nearest.color, each.color) : Infinity;
    if (apart > (isLossy ? RINGING : NEAR)) rest.push(each);
    else if (nearest && isLossy && apart > 0) nearest.count += each.count;
  }
  return [...flats, ...withoutBlends(clusters(rest, flats[0]?.color, isLossy), flats, isLossy)]
    .filter(({ count }) => count >= total * MIN_SHARE)
    .sort(byCount)
    .slice(0, MAX_COLORS)
    .map(({ color, count, isExact }) => ({ color, share: count / total, isExact }));
}

/** A straight run of one colour that is longer than the stem of a small letter. */
const LINE = 24;

function tally(pixels: Pixels, isLossy: boolean): Tally[] {
  const { width, height, rgba } = pixels;
  const view = new DataView(rgba.buffer, rgba.byteOffset);
  const indexOf = (x: number, y: number) =>
    Math.min(height - 1, Math.max(0, y)) * width + Math.min(width - 1, Math.max(0, x));
  const keyAt = (x: number, y: number) =>
    rgba[indexOf(x, y) * 4 + 3] === 0 ? 0 : view.getInt32(indexOf(x, y) * 4);
  const tallies = new Map<number, Tally>();
  const stride = Math.ceil(Math.sqrt((width * height) / MAX_SAMPLES));
  for (let y = 0; y < height; y++) {
    // Each row starts at another column, so that no thin line falls between the samples.
    for (let x = (y * (stride + 1)) % stride ** 2; x < width; x += stride ** 2) {
      const key = keyAt(x, y);
      const found = tallies.get(key) ?? {
        color: key ? colorAt(pixels, indexOf(x, y)) : CLEAR,
        count: 0,
        flat: 0,
        edge: 0,
      };
      tallies.set(key, found);
      const runs = (dx: number, dy: number, reach: number) => {
        for (let step = -reach; step <= reach; step++)
          if (keyAt(x + dx * step, y + dy * step) !== key) return false;
        return true;
      };
      const apart = (dx: number, dy: number) =>
        distance(found.color, colorAt(pixels, indexOf(x + dx, y + dy)));
      const endsSharply = (dx: number, dy: number) => (apart(dx, dy) || apart(2 * dx, 2 * dy)) > FAINT;
      const isLine = (dx: number, dy: number) =>
        runs(dx, dy, LINE / 2) && endsSharply(dy, dx) && endsSharply(-dy, -dx);
      const isArea = (reach: number) => runs(1, 0, reach) && runs(0, 1, reach);
      found.count++;
      // In a lossy file the ringing along an edge makes lines too.
      if (isLossy ? isArea(2) : isArea(1) || isLine(1, 0) || isLine(0, 1)) found.flat++;
      else if (Math.max(apart(1, 0), apart(-1, 0), apart(0, 1), apart(0, -1)) > RINGING) found.edge++;
    }
  }
  return [...tallies.values()].sort(byCount);
}

/** Leaves out the bands of a gradient or a shadow, and what compression made of one colour. */
function flatColors(tallies: Tally[], least: number, isLossy: boolean): Found[] {
  const flats = tallies.filter(({ flat, count }) => flat >= Math.max(least, count / 4));
  const nearTo = (one: Tally) =>
    flats.filter((other) => other !== one && distance(one.color, other.color) <= NEAR);
  const standsOut = (one: Tally) => {
    const near = nearTo(one);
    const isOneOfTwo = !isLossy && near.length === 1 && near.every((other) => nearTo(other).length === 1);
    return isOneOfTwo || near.every(({ flat }) => flat * 3 < one.flat);
  };
  return flats.filter(standsOut).map((each) => ({ ...each, isExact: !isLossy }));
}

const MAX_CLUSTERS = 24;

/** Gathers each colour with the commonest that is like it. */
function clusters(tallies: Tally[], background: Color | undefined, isLossy: boolean): Found[] {
  const cells = new Map<string, Tally[]>();
  for (const each of tallies) {
    const key = each.color.map((channel) => channel >> 4).join();
    const cell = cells.get(key) ?? [];
    cell.push(each);
    cells.set(key, cell);
  }
  const groups: { seed: Color; members: Tally[][] }[] = [];
  for (const cell of [...cells.values()].map((members) => ({ members, ...merged(members) })).sort(byCount)) {
    const group = groups.find(({ seed }) => distance(seed, cell.color) <= (isLossy ? 2 * ALIKE : ALIKE));
    if (group) group.members.push(cell.members);
    else if (groups.length < MAX_CLUSTERS) groups.push({ seed: cell.color, members: [cell.members] });
  }
  return groups.map((group) => {
    const members = group.members.flat().sort(byCount);
    const whole = merged(members);
    const [first = whole, second] = members;
    // Where a letter covers whole pixels, its ink is far commoner than any blend of it.
    const isExact = !isLossy && first.count >= Math.max(whole.count / 5, 2 * (second?.count ?? 0), 4);
    if (isExact || !background || !isEdge(whole))
      return { ...whole, color: (isExact ? first : whole).color, isExact };
    // Thin letters are blended with their background, so the pixels that are furthest from it are nearest to the ink.
    const strong = members.filter(
      ({ color }) => distance(color, background) >= distance(whole.color, background) - 1,
    );
    return { ...whole, color: merged(strong).color, isExact };
  });
}

/** The soft edge of a letter or a shape counts for its ink. */
function withoutBlends(found: Found[], flats: Found[], isLossy: boolean): Found[] {
  const kept: Found[] = [];
  const fromFlats = ({ color }: Found) => Math.min(...flats.map((flat) => distance(flat.color, color)));
  for (const each of found.toSorted((a, b) => fromFlats(b) - fromFlats(a))) {
    const blends = (ink: Found) => flats.some((flat) => liesBetween(each.color, flat.color, ink.color));
    // A lossy file smears the colour of an area along its edge.
    if (isEdge(each) && isLossy && fromFlats(each) <= 2 * ALIKE) continue;
    const ink = isEdge(each) ? [...flats, ...kept].find(blends) : undefined;
    if (!ink) kept.push(each);
    else if (!flats.includes(ink)) ink.count += each.count / 2;
  }
  return kept;
}

function liesBetween(color: Color, from: Color, to: Color): boolean {
  const fromStart = (end: Color) =>
    premultiplied(end).map((value, at) => value - (premultiplied(from)[at] ?? 0));
  const [point, line] = [fromStart(color), fromStart(to)];
  const dot = (a: number[], b: number[]) => a.reduce((total, value, at) => total + value * (b[at] ?? 0), 0);
  const along = dot(point, line) / dot(line, line);
  return (
    along > 0 && along < 1 && point.every((value, at) => Math.abs(value - along * (line[at] ?? 0)) <= ALIKE)
  );
}

const premultiplied = (color: Color) => color.map((value, at) => (at < 3 ? (value * color[3]) / 255 : value));

function merged(tallies: Tally[]): Tally {
  const count = sum(tallies);
  const mean = (at: 0 | 1 | 2 | 3) => Math.round(sum(tallies, (each) => each.color[at] * each.count) / count);
  return {
    color: [mean(0), mean(1), mean(2), mean(3)],
    count,
    flat: 0,
    edge: sum(tallies, ({ edge }) => edge),
  };
}

const distance = (a: Color, b: Color) => Math.max(colorDistance(a, b), Math.abs(a[3] - b[3]));
const isEdge = ({ edge, count }: Tally) => edge * 2 > count;
const byCount = (a: { count: number }, b: { count: number }) => b.count - a.count;
const sum = (tallies: Tally[], of = ({ count }: Tally) => count) =>
  tallies.reduce((total, each) => total + of(each), 0);

function minBy<T>(items: T[], measure: (item: T) => number): T | undefined {
  return items.reduce<T | undefined>(
    (best, item) => (best && measure(best) <= measure(item) ? best : item),
    undefined,
  );
}
