/** Several views of a page as one labelled picture. */
import type { Picture } from '../../browser/picture';
import type { View } from '../../browser/views';
import { scaled } from '../../imaging/geometry';
import { pixelWork } from '../../imaging/image-worker';
import { MAX_ENCODED_EDGE, MAX_PIXELS } from '../../imaging/limits';
import type { Color, Composition, Region, Size } from '../../imaging/types';
import type { ToolContext } from '../tool';

/** In CSS pixels. */
const GAP = 24;
const LABEL = { height: 32, fontSize: 18, width: 250 };
/** It must set off both light and dark pages. */
const BACKGROUND: Color = [140, 143, 150, 255];
const INK: Color = [0, 0, 0, 255];

export interface Sheet {
  png: Uint8Array;
  /** Where each view lies, in the sheet's pixels. */
  cells: Region[];
}

export function nameOfView({ device, viewport, colorScheme }: View): string {
  return `${device ? `${device} ` : ''}${viewport.width}x${viewport.height}, ${colorScheme}`;
}

/** The devices keep their sizes relative to each other, and none is enlarged. `pictures` are in the order of `views`. */
export async function sheetOf(context: ToolContext, views: View[], pictures: Picture[]): Promise<Sheet> {
  const shots = pictures.flatMap(({ png, shown, scale }, index) => {
    const view = views[index];
    return view ? { view, png, size: scaled(shown, scale / view.scale) } : [];
  });
  const inOneRow = layOut([shots]);
  const byScheme = layOut(
    ['light', 'dark'].map((scheme) => shots.filter(({ view }) => view.colorScheme === scheme)),
  );
  const longEdge = ({ width, height }: Size) => Math.max(width, height);
  const { size, placed } = longEdge(byScheme.size) < longEdge(inOneRow.size) ? byScheme : inOneRow;
  const scale = Math.min(
    ...views.map((view) => view.scale),
    (MAX_ENCODED_EDGE - 1) / longEdge(size),
    0.99 * Math.sqrt(MAX_PIXELS / size.width / size.height),
  );

  const cells = placed
    .toSorted((a, b) => shots.indexOf(a.shot) - shots.indexOf(b.shot))
    .map(({ shot, x, y }) => ({
      shot,
      x: Math.round(x * scale),
      y: Math.round(y * scale),
      size: scaled(shot.size, scale),
    }));
  const layers = cells.flatMap(({ shot, x, y, size }): Composition['layers'] => [
    { image: { bytes: shot.png, label: nameOfView(shot.view) }, x, y, size, fit: 'cover' },
    {
      text: nameOfView(shot.view),
      x,
      y: y - Math.round(LABEL.height * scale),
      font: 'bold',
      fontSize: LABEL.fontSize * scale,
      color: INK,
      align: 'left',
    },
  ]);
  const composition = { size: scaled(size, scale), background: BACKGROUND, layers };
  const work = (signal: AbortSignal) => context.imaging.compose(composition, signal);
  const { bytes } = await pixelWork('The sheet', work, context.signal);
  return { png: bytes, cells: cells.map(({ x, y, size }) => ({ x, y, ...size })) };
}

function layOut<Shot extends { size: Size }>(rows: Shot[][]) {
  const placed: { shot: Shot; x: number; y: number }[] = [];
  const size = { width: 0, height: GAP / 2 };
  for (const row of rows.filter((shots) => shots.length > 0)) {
    let x = GAP;
    for (const shot of row) {
      placed.push({ shot, x, y: size.height + LABEL.height });
      x += Math.max(shot.size.width, LABEL.width) + GAP;
    }
    size.width = Math.max(size.width, x);
    size.height += LABEL.height + Math.max(...row.map((shot) => shot.size.height)) + GAP;
  }
  return { size, placed };
}
