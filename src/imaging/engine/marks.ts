/** Numbered outlines on a picture, each with a tag that is put where it hides the least. */
import { areaOf, grown, intersection, magnified, overlap, wholeOf } from '../geometry';
import { SVG_NAMESPACE } from '../svg/document';
import type { Mark, Pixels, Region, Size } from '../types';
import type { Frames } from './encode';
import { drawLabel } from './label';
import { CLEAR, crop, drawOver, filled, WHITE } from './pixels';
import { drawMarkup } from './svg';
import { drawText, LINE_HEIGHT } from './text';

/** Few interfaces use it, and white text on it has a contrast of 5 to 1. */
export const MARK_COLOR = '#d6125e';
/** Lengths are in CSS pixels. The halo is white, and sets a mark off from any background. */
const OUTLINE = { gaps: [4, 2, 1], stroke: 2.5, halo: 1.25, radius: 6 };
const TAG = { height: 24, fontSize: 14, padding: 9, maxTextWidth: 240, maxLines: 12 };
/** From its outline. A tag that does not touch the outline is joined to it by a line. */
const DISTANCES = [0, 14, 28, 48, 72, 104, 144, 200, 280];

/** Draws into each frame. `scale` is the picture's pixels to a CSS pixel. */
export async function drawMarks(frames: Frames, marks: Mark[], scale: number): Promise<void> {
  const [picture] = frames;
  const edge = OUTLINE.stroke / 2 + OUTLINE.halo;
  const inside = grown(wholeOf(picture), -Math.ceil(edge * scale));
  const busyIn = busyAreasOf(frames, scale);
  const outlines = marks.map((mark) => intersection(clearOf(mark, busyIn, scale), inside) ?? mark);
  const taken = [...outlines];
  const shapes = outlines.map((outline) => outlineOf(outline, scale));
  const tags: { tag: Tag; place: Region }[] = [];

  for (const [index, outline] of outlines.entries()) {
    const { number = index + 1, label } = marks[index] as Mark;
    const tag = await tagOf(number, label, scale, inside.width);
    const others = taken.filter((box) => box !== outline);
    const { place, line } = bestPlace(tag, outline, { inside, others, busyIn, scale });
    taken.push(place, ...(line ? [line] : []));
    if (line) shapes.unshift({ box: line, markup: (paint) => `<rect ${attributesOf(line)} ${paint(0)}/>` });
    const rounded = `${attributesOf(place)} rx="${(TAG.height / 2) * scale}"`;
    shapes.push({ box: place, markup: (paint) => `<rect ${rounded} ${paint(0)}/>` });
    tags.push({ tag, place });
  }

  // All halos lie below all ink, so that shapes which touch are seen as one.
  for (const [color, halo] of [['#fff', 2 * OUTLINE.halo * scale] as const, [MARK_COLOR, 0] as const]) {
    const paint: Paint = (stroke) =>
      `fill="${stroke ? 'none' : color}" stroke="${color}" stroke-width="${stroke + halo}"`;
    for (const { box, markup } of shapes)
      await drawShape(frames, grown(box, 2 * edge * scale), markup(paint));
  }
  for (const { tag, place } of tags) for (const frame of frames) drawOver(frame, tag, place.x, place.y);
}

/** Where the outline of a box runs. It keeps closer on the sides where it would strike through a neighbour. */
function clearOf({ x, y, width, height }: Region, busyIn: BusyIn, scale: number): Region {
  const gapFor = (sideAt: (gap: number) => Region) => {
    const costOf = (gap: number) =>
      busyIn(grown(sideAt(gap * scale), OUTLINE.stroke * scale)) - gap * scale ** 2;
    return OUTLINE.gaps.reduce((best, gap) => (costOf(gap) < costOf(best) ? gap : best)) * scale;
  };
  const left = gapFor((gap) => ({ x: x - gap, y, width: 0, height }));
  const top = gapFor((gap) => ({ x, y: y - gap, width, height: 0 }));
  const right = gapFor((gap) => ({ x: x + width + gap, y, width: 0, height }));
  const bottom = gapFor((gap) => ({ x, y: y + height + gap, width, height: 0 }));
  return { x: x - left, y: y - top, width: width + left + right, height: height + top + bottom };
}

/** The attributes of a shape with a stroke of this width, or of a filled one for 0. */
type Paint = (stroke: number) => string;

function outlineOf(box: Region, scale: number) {
  const rounded = `${attributesOf(box)} rx="${OUTLINE.radius * scale}"`;
  return { box, markup: (paint: Paint) => `<rect ${rounded} ${paint(OUTLINE.stroke * scale)}/>` };
}

const attributesOf = ({ x, y, width, height }: Region) =>
  `x="${x}" y="${y}" width="${width}" height="${height}"`;

async function drawShape(frames: Frames, around: Region, markup: string): Promise<void> {
  const part = overlap(around, frames[0]);
  if (!part) return;
  const { x, y, width, height } = part;
  const view = `width="${width}" height="${height}" viewBox="${x} ${y} ${width} ${height}"`;
  const shape = await drawMarkup(`<svg xmlns="${SVG_NAMESPACE}" ${view}>${markup}</svg>`);
  for (const frame of frames) drawOver(frame, shape, x, y);
}

/** Its lettering on a clear background, with the room around it. */
type Tag = Pixels;

async function tagOf(number: number, label: string | undefined, scale: number, room: number): Promise<Tag> {
  const [fontSize, padding, side] = [TAG.fontSize * scale, TAG.padding * scale, TAG.height * scale];
  const size = { width: (TAG.maxTextWidth + 4 * TAG.height) * scale, height: TAG.maxLines * side };
  const canvas = filled({ width: Math.ceil(size.width), height: Math.ceil(size.height) }, CLEAR);
  const y = Math.round((side - LINE_HEIGHT * fontSize) / 2);
  const style = { y, fontSize, color: WHITE, font: 'bold' } as const;
  const numberWidth = Math.round(side + (String(number).length - 1) * fontSize * 0.6);
  await drawText([canvas], { ...style, text: String(number), x: 0, width: numberWidth, align: 'center' });
  if (!label) return crop(canvas, wholeOf({ width: numberWidth, height: Math.round(side) }));

  const divider = filled({ width: Math.round(scale), height: Math.round(fontSize) }, [255, 255, 255, 120]);
  drawOver(canvas, divider, numberWidth, Math.round((side - fontSize) / 2));
  const x = Math.round(numberWidth + padding * 0.8);
  const width = Math.max(4 * fontSize, Math.min(TAG.maxTextWidth * scale, room - x - padding));
  const text = await drawLabel(canvas, { text: label, x, y, width, fontSize });
  const height = Math.min(canvas.height, Math.round(side + (text.lineCount - 1) * LINE_HEIGHT * fontSize));
  return crop(canvas, wholeOf({ width: Math.round(x + text.width + padding), height }));
}

interface Surroundings {
  inside: Region;
  /** The other outlines, and the tags and lines so far. */
  others: Region[];
  busyIn: BusyIn;
  scale: number;
}

/** The cheapest, where hiding detail costs more than distance, and hiding another mark more still. */
function bestPlace(tag: Size, outline: Region, { inside, others, busyIn, scale }: Surroundings) {
  const sharedArea = (a: Region, b: Region) => areaOf(intersection(a, b) ?? { width: 0, height: 0 });
  // A tag may lie inside a large outline, but not across its edge.
  const clash = (box: Region, other: Region) =>
    sharedArea(box, grown(other, -4 * scale)) >= areaOf(box) - 1 ? areaOf(box) / 8 : sharedArea(box, other);
  const costOf = ({ place, line, penalty }: Candidate) => {
    const around = grown(place, 3 * scale);
    const crossed = line ? grown(line, 2 * scale) : undefined;
    const hidden = 4 * busyIn(around) + (crossed ? 8 * busyIn(crossed) : 0);
    const clashes = others.reduce(
      (sum, other) => sum + clash(around, other) + (crossed ? 4 * clash(crossed, other) : 0),
      0,
    );
    const outside = areaOf(place) - sharedArea(place, inside);
    return (hidden + 8 * clashes + 1000 * outside) / scale ** 2 + penalty;
  };
  const costs = candidatesFor(tag, outline, inside, scale).map((each) => ({ ...each, cost: costOf(each) }));
  return costs.reduce((best, each) => (each.cost < best.cost ? each : best));
}

interface Candidate {
  place: Region;
  line?: Region;
  penalty: number;
}

/** On each side of the outline, at each distance and in line with its start, middle or end, and in its corners. */
function candidatesFor({ width, height }: Size, outline: Region, inside: Region, scale: number): Candidate[] {
  const size = { width, height };
  const thickness = 2 * scale;
  const beside = (isAcross: boolean, isBefore: boolean, share: number, distance: number): Candidate => {
    // It is worked out for a tag above or below, with the axes swapped for one to the left or right.
    const turn = (box: Region) =>
      isAcross ? { x: box.y, y: box.x, width: box.height, height: box.width } : box;
    const [box, tag, room] = [turn(outline), turn(wholeOf(size)), turn(inside)];
    const gap = distance * scale;
    const wanted = box.x + (box.width - tag.width) * share;
    const x = Math.max(room.x, Math.min(wanted, room.x + room.width - tag.width));
    const y = isBefore ? box.y - gap - tag.height : box.y + box.height + gap;
    const middle = (Math.max(x, box.x) + Math.min(x + tag.width, box.x + box.width)) / 2;
    const line = { x: Math.round(middle - thickness / 2), y: isBefore ? box.y - gap : y - gap };
    return {
      place: turn({ ...tag, x: Math.round(x), y: Math.round(y) }),
      line: distance ? turn({ ...line, width: thickness, height: gap }) : undefined,
      // A label reads best on a short line from the middle of a side.
      penalty: 2 * (distance || (width > 1.5 * height ? 24 : 0)) + (share === 0.5 ? 0 : 12),
    };
  };
  const sides = [[true, width <= 1.5 * height] as const, [true, width > 1.5 * height] as const];
  const outer = [...sides, [false, true] as const, [false, false] as const].flatMap(([isAcross, isBefore]) =>
    DISTANCES.flatMap((distance) => [0.5, 0, 1].map((share) => beside(isAcross, isBefore, share, distance))),
  );
  const within = grown(outline, -6 * scale);
  const inner = [0, 1].flatMap((down) =>
    [0, 1].map((across) => {
      const x = Math.round(Math.max(inside.x, within.x + (within.width - width) * across));
      const y = Math.round(Math.max(inside.y, within.y + (within.height - height) * down));
      return { place: { x, y, ...size }, penalty: areaOf(within) > 8 * areaOf(size) ? 100 : 2000 };
    }),
  );
  return [...outer, ...inner];
}

/** Neighbours that differ by more than this belong to text, an icon or an edge. Faint rules and shadows do not. */
const DETAIL_CONTRAST = 40;

/** The area within a box that has detail in the first or the last frame. */
type BusyIn = (box: Region) => number;

function busyAreasOf(frames: Frames, scale: number): BusyIn {
  const [{ width, height }] = frames;
  const cell = Math.round(2 * scale);
  const grid = { width: Math.ceil(width / cell), height: Math.ceil(height / cell) };
  const isBusy = new Uint8Array(areaOf(grid));
  for (const { rgba } of new Set([frames[0], frames.at(-1) as Pixels])) {
    const differ = (a: number, b: number) => {
      for (let sample = 0; sample < 4; sample++)
        if (Math.abs((rgba[a + sample] ?? 0) - (rgba[b + sample] ?? 0)) > DETAIL_CONTRAST) return true;
      return false;
    };
    for (let y = 1; y < height; y++) {
      for (let x = 1, at = (y * width + 1) * 4; x < width; x++, at += 4) {
        if (differ(at, at - 4) || differ(at, at - width * 4))
          isBusy[Math.floor(y / cell) * grid.width + Math.floor(x / cell)] = 1;
      }
    }
  }
  return (box) => {
    const cells = overlap(magnified(box, 1 / cell), grid);
    if (!cells) return 0;
    let count = 0;
    for (let y = cells.y; y < cells.y + cells.height; y++)
      for (let x = cells.x; x < cells.x + cells.width; x++) count += isBusy[y * grid.width + x] ?? 0;
    return count * cell ** 2;
  };
}

/** For a picture of unknown origin: as if it showed a window of 1280x800. */
export function likelyScaleOf({ width, height }: Size): number {
  return Math.min(Math.max(width, height), 1.6 * Math.min(width, height)) / 1280;
}
