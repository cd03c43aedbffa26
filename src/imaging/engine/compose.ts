import { assertResizable, completeSize, layOut, wholeOf } from '../geometry';
import {
  type ComposedImage,
  type Composition,
  ImageError,
  type Pixels,
  type Placement,
  type Region,
  type Size,
} from '../types';
import { encodeFile } from './encode';
import { CLEAR, drawOver, filled } from './pixels';
import { openSource } from './open';
import type { Source } from './source';

/** A picture this small is taken for a sprite, and is enlarged without smoothing. */
const SPRITE_SIDE = 128;

/** A picture and its box on the canvas. */
interface Placed {
  box: Region;
  draw(canvas: Pixels): Promise<void>;
}

export async function compose(composition: Composition): Promise<ComposedImage> {
  const { size = {}, background = CLEAR, grid, format = 'png' } = composition;
  const cells = grid ? await placeGrid(grid, size) : [];
  const layers = await Promise.all(
    composition.layers.map(async (layer) =>
      'text' in layer ? layer : place(await openSource(layer.image), layer),
    ),
  );

  const boxes = [...cells, ...layers].flatMap((each) => ('box' in each ? each.box : []));
  if (boxes.length === 0 && !(size.width && size.height)) {
    throw new ImageError('needs a size with width and height, since it has no picture to take one from');
  }
  const extent = {
    width: size.width ?? Math.max(...boxes.map(({ x, width }) => x + width)),
    height: size.height ?? Math.max(...boxes.map(({ y, height }) => y + height)),
  };
  assertResizable(extent);
  const canvas = filled(extent, background);

  for (const cell of cells) await cell.draw(canvas);
  const drawn: ComposedImage['layers'] = [];
  for (const layer of layers) {
    if ('box' in layer) await layer.draw(canvas);
    drawn.push('box' in layer ? layer.box : await (await import('./text')).drawText(canvas, layer));
  }
  // A sheet of sprites must not blur from one cell into the next.
  const isExact =
    layers.length === 0 && cells.every(({ box }) => Math.max(box.width, box.height) <= SPRITE_SIDE);
  const file = await encodeFile([canvas], { ...composition, format, isExact });
  return { ...file, cells: cells.map(({ box }) => box), layers: drawn };
}

function place(source: Source, { x, y, ...placement }: Placement & { x: number; y: number }): Placed {
  const isSprite = !source.isVector && Math.max(source.width, source.height) <= SPRITE_SIDE;
  const { region, size, canvas: room } = layOut(wholeOf(source), placement, isSprite);
  const kernel = isSprite && size.width % region.width === 0 ? 'nearest' : undefined;
  const [left, top] = [x + ((room.width - size.width) >> 1), y + ((room.height - size.height) >> 1)];
  return {
    box: { x, y, ...room },
    draw: async (canvas) => drawOver(canvas, await source.read({ region, size, kernel }), left, top),
  };
}

/** Without a cell or a size to go by, a cell is as large as the largest picture, and none is scaled. */
async function placeGrid(grid: NonNullable<Composition['grid']>, sheet: Partial<Size>): Promise<Placed[]> {
  const { images, columns, gap } = grid;
  const sources = await Promise.all(images.map(openSource));
  const largest = {
    width: Math.max(...sources.map(({ width }) => width)),
    height: Math.max(...sources.map(({ height }) => height)),
  };
  const shareOf = (side: number | undefined, count: number) =>
    side && Math.max(1, Math.floor((side - gap * (count - 1)) / count));
  const rows = Math.ceil(sources.length / columns);
  const wanted = grid.cell ?? { width: shareOf(sheet.width, columns), height: shareOf(sheet.height, rows) };
  const isScaled = wanted.width !== undefined || wanted.height !== undefined;
  const cell = completeSize(wanted, largest);

  return sources.map((source, index) => {
    const x = (index % columns) * (cell.width + gap);
    const y = Math.floor(index / columns) * (cell.height + gap);
    const centred = {
      x: x + ((cell.width - source.width) >> 1),
      y: y + ((cell.height - source.height) >> 1),
    };
    const placed = place(source, isScaled ? { x, y, size: cell, fit: 'contain' } : centred);
    return { ...placed, box: { x, y, ...cell } };
  });
}
