import * as z from 'zod';
import { EaselError, FileProblem } from '../base/errors';
import { clip, oneLine } from '../base/text';
import { plural } from '../base/units';
import { describeFile, factsOf, type FileFacts, lossesOf } from '../generation/file-facts';
import { formatNamedBy, isIcon } from '../imaging/media-types';
import { completeSize, overlap } from '../imaging/geometry';
import { pixelWork } from '../imaging/image-worker';
import { MAX_ENCODED_EDGE, MAX_ITEM_BYTES } from '../imaging/limits';
import type { ComposedImage, Composition, PictureLayer, Region, Size, TextLayer } from '../imaging/types';
import { sourceTypeOf } from '../library/lineage';
import { locateGiven, readIfExists } from './files/reading';
import { openTarget } from './files/writing';
import { openFullPicture } from './full-picture';
import {
  formatFor,
  outputArguments,
  parseColor,
  parseSize,
  sizeArgument,
  sourceArgument,
} from './media-arguments';
import { openSource, type Source } from './media-source';
import { pathArgument } from './path-arguments';
import { approvalToSave, labelOfSaving, reportSaved, type Saved, savePicture } from './saving';
import { defineTool, folderOf, type Result, type ToolContext } from './tool';

const MAX_LAYERS = 100;
const MAX_CELLS = 1024;
const MAX_TEXT_LENGTH = 5000;
const MAX_FONT_BYTES = 50_000_000;
/** Of all sources together, which are in memory at once. */
const MAX_SOURCE_BYTES = 400_000_000;

const isFontFile = (name: string) => /\.(ttf|otf|ttc|woff2?)$/i.test(name.trim());

const pixels = z.number().max(MAX_ENCODED_EDGE);
const place = { x: z.number(), y: z.number() };
const pictureLayer = z.object({
  source: sourceArgument,
  ...place,
  size: z.string().optional(),
  fit: z.enum(['cover', 'contain']).optional(),
});
const textLayer = z.object({
  text: z.string().min(1).max(MAX_TEXT_LENGTH),
  ...place,
  fontSize: pixels.min(1),
  color: z.string().optional(),
  font: pathArgument(z.string(), isFontFile)
    .optional()
    .describe('"Inter" (default), "Inter Bold", or the path of a font file.'),
  width: pixels.min(1).optional().describe('Wraps and aligns in this. Without it, align is around x.'),
  align: z.enum(['left', 'center', 'right']).optional(),
});

const inputSchema = z.object({
  path: pathArgument().optional().describe('Default: a new file in the media folder.'),
  size: sizeArgument.describe('Of the canvas. Default: what the pictures need.'),
  background: z.string().optional().describe('CSS colour. Default: clear.'),
  layers: z
    .array(z.union([pictureLayer, textLayer]))
    .max(MAX_LAYERS)
    .optional()
    .describe('Bottom first; x, y is the top left.'),
  grid: z
    .object({
      sources: z.array(sourceArgument).min(1).max(MAX_CELLS),
      columns: z.int().min(1),
      cell: z.string().optional().describe('A size.'),
      gap: z.int().min(0).optional(),
    })
    .optional(),
  frame: z.int().min(1).optional().describe('Of animated sources, from 1.'),
  ...outputArguments,
});
type Input = z.infer<typeof inputSchema>;

export const composeMedia = defineTool({
  name: 'compose_media',
  title: 'Compose Image',
  effect: 'writes',
  needsFolder: true,
  offeredTo: 'everyone',
  summary: 'Build one picture from pictures and exact text, or a grid of pictures.',
  icon: 'layers',
  command: {
    name: 'compose',
    arguments: [],
    example:
      '--image night.png --image logo.svg --at 60,50 --width 140 --text "Winter tales" --at 70,240 --path og.jpg',
    doing: 'Composing',
  },
  description:
    'Build one picture from pictures and exact text, or as a grid, at no cost. ' +
    'For real logos, headlines and sprite sheets. Returns where each part lies.',
  input: inputSchema,
  async prepare(input, context) {
    const { path, grid, layers = [] } = input;
    if (!grid && layers.length === 0) throw new EaselError('Give layers, a grid, or both.');
    if (path && !formatNamedBy(path)) {
      throw new FileProblem(path, 'must end in .png, .jpg, .webp, .avif or .gif');
    }
    const format = formatFor(input);
    if (format && isIcon(format))
      throw new EaselError(`Compose a PNG, and make the ${format.toUpperCase()} from it with save_media.`);
    const target = path ? await openTarget(context, path, MAX_ITEM_BYTES) : undefined;
    const opened = await openAll(context, input);
    const sources = [...opened.values()];
    const records = sources.map(({ record }) => record);
    const hasGeneratedPart = sourceTypeOf(records) ?? sources.some(({ sourceType }) => sourceType);
    const planned = { target, sources, what: 'a composed picture' };
    return {
      mayAsk: approvalToSave(planned),
      async run(effects) {
        const composition: Composition = {
          ...(await compositionOf(context, input, opened)),
          format,
          sourceType: hasGeneratedPart ? 'compositeWithTrainedAlgorithmicMedia' : undefined,
        };
        const work = (signal: AbortSignal) => context.imaging.compose(composition, signal);
        const file = await pixelWork('The picture', work, context.signal);
        const { prompt, model } = records.find((record) => record?.model !== undefined) ?? {};
        const picture = {
          ...planned,
          item: { bytes: file.bytes, name: 'composition', prompt, model },
          call: { operation: 'compose_media', input: withPlaces(input, opened) },
          notices: [...overflowNotices(file), ...lossesOf(file, 'the picture')],
        };
        const cells = file.cells.map((cell, index) => ({
          ...cell,
          name: opened.get(grid?.sources[index] ?? '')?.name,
        }));
        const facts = {
          file: factsOf(file),
          cells,
          layers: file.layers,
          remarks: unusedOptions(input, file),
        };
        return savePicture(context, effects, picture, facts);
      },
    };
  },
  report,
  label: labelOfSaving,
});

interface Facts extends Saved, Pick<ComposedImage, 'layers'> {
  file: FileFacts;
  cells: (Region & { name?: string })[];
  remarks: string[];
}

type Opened = Map<string, Source>;

/** By the argument that names each, once however often it is used. */
async function openAll(context: ToolContext, { grid, layers = [] }: Input): Promise<Opened> {
  const names = [
    ...(grid?.sources ?? []),
    ...layers.flatMap((layer) => ('source' in layer ? layer.source : [])),
  ];
  const opened: Opened = new Map();
  let total = 0;
  for (const name of new Set(names)) {
    const source = await openSource(context, name);
    opened.set(name, source);
    total += source.bytes.length;
    if (total > MAX_SOURCE_BYTES)
      throw new EaselError(`The sources are over ${MAX_SOURCE_BYTES / 1e6} MB together.`);
  }
  return opened;
}

async function compositionOf(context: ToolContext, input: Input, opened: Opened): Promise<Composition> {
  const { grid, layers = [], background, frame, quality, maxBytes } = input;
  /** A sized copy that is drawn larger gets its detail from its full picture. */
  const pictureOf = async (name: string, wanted: Partial<Size> | undefined) => {
    const source = opened.get(name) as Source;
    const {
      label,
      info: { width = 1, height = 1 },
    } = source;
    const size = wanted && completeSize(wanted, { width, height });
    const full =
      size && (size.width > width || size.height > height) && (await openFullPicture(context, source));
    return { image: { bytes: (full || source).bytes, label }, size: full ? size : wanted };
  };
  const [canvas, cell] = [parseSize(input.size), parseSize(grid?.cell)];
  const cellImageOf = async (name: string) => {
    // With a side missing, the cells take their shape from the pictures' own sizes.
    const { width, height } = cell ?? canvas ?? {};
    return (await pictureOf(name, width && height ? { width, height } : undefined)).image;
  };
  const layerOf = async (layer: (typeof layers)[number]): Promise<PictureLayer | TextLayer> => {
    const at = { x: Math.round(layer.x), y: Math.round(layer.y) };
    if ('source' in layer)
      return { ...at, ...(await pictureOf(layer.source, parseSize(layer.size))), fit: layer.fit };
    const { color = 'black', align = 'left', font } = layer;
    return { ...layer, ...at, align, color: parseColor(color), font: await fontOf(context, font) };
  };
  return {
    ...{ frame, quality, maxBytes },
    size: canvas,
    background: background === undefined ? undefined : parseColor(background),
    grid: grid && {
      images: await Promise.all(grid.sources.map(cellImageOf)),
      columns: grid.columns,
      cell,
      gap: grid.gap ?? 0,
    },
    layers: await Promise.all(layers.map(layerOf)),
  };
}

async function fontOf(context: ToolContext, name = ''): Promise<TextLayer['font']> {
  const bundled = /^(?:inter|sans(?:-serif)?)?[ _-]*(regular|bold)?$/i.exec(name.trim());
  if (bundled) return bundled[1]?.toLowerCase() === 'bold' ? 'bold' : 'regular';
  const file = isFontFile(name) ? await locateGiven(folderOf(context), name.trim()) : undefined;
  const bytes = file && (await readIfExists(file, MAX_FONT_BYTES));
  if (bytes) {
    context.dependencies?.addFile(file.relative, bytes);
    return { bytes, label: oneLine(file.relative, 200) };
  }
  throw new FileProblem(
    `The font "${name}"`,
    'is not there. Use "Inter", "Inter Bold", or the path of a TTF, OTF, WOFF or WOFF2 file in the folder',
  );
}

/** With the path or name of each source in place of its id, which means nothing to a recipe. */
function withPlaces(input: Input, opened: Opened) {
  const { grid, layers } = input;
  const placeOf = (name: string) => opened.get(name)?.place ?? name;
  return {
    ...input,
    grid: grid && { ...grid, sources: grid.sources.map(placeOf) },
    layers: layers?.map((layer) => ('source' in layer ? { ...layer, source: placeOf(layer.source) } : layer)),
  };
}

const MAX_PLACES_BYTES = 40_000;

function report(result: Result<Facts>): string {
  const { file, remarks, cells, layers } = result.facts;
  const box = ({ x, y, width, height }: Region) => `x ${x}, y ${y}, ${width}x${height}`;
  const lines = [
    ...cells.map((cell, index) => `Cell ${index + 1}, ${oneLine(cell.name ?? '', 80)}: ${box(cell)}`),
    ...layers.map((layer, index) => {
      const wrapped = layer.lines ? `, ${plural(layer.lines.length, 'line')}` : '';
      return `Layer ${index + 1}: ${box(layer)}${wrapped}`;
    }),
  ];
  const picture = ['the composed picture.', describeFile(file), ...remarks].join(' ');
  return reportSaved(result, `${picture}\n${clip(lines.join('\n'), MAX_PLACES_BYTES)}`);
}

function unusedOptions({ layers = [], frame }: Input, { frames }: ComposedImage): string[] {
  const hasIdleFit = (layer: (typeof layers)[number]) => {
    const { width, height } = ('source' in layer && parseSize(layer.size)) || {};
    return 'source' in layer && layer.fit && !(width && height);
  };
  return [
    ...layers.flatMap((layer, index) =>
      hasIdleFit(layer)
        ? `fit had no effect on layer ${index + 1}: it needs a size with width and height.`
        : [],
    ),
    ...(frame && !frames ? ['frame had no effect: no source has more than one.'] : []),
  ];
}

/** A picture layer may be meant to bleed over the edge. Text and cells never are. */
function overflowNotices({ cells, layers, width, height }: ComposedImage): string[] {
  const passes = (box: Region) =>
    box.x < 0 || box.y < 0 || box.x + box.width > width || box.y + box.height > height;
  return [
    ...layers.flatMap((layer, index) => {
      if (layer.lines)
        return passes(layer) ? `The text of layer ${index + 1} runs past the edge of the picture.` : [];
      return overlap(layer, { width, height }) ? [] : `Layer ${index + 1} lies outside the picture.`;
    }),
    ...(cells.some(passes) ? ['The grid runs past the edge of the picture.'] : []),
  ];
}
