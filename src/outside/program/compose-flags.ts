/** The layers and the grid of `compose_media` as flags, for a person who would rather not type JSON. */
import { isObject, parseJson } from '../../base/json';
import type { OrderedFlag, Syntax, Values } from './flags';
import { UsageError } from './usage-error';

const DEFAULT_FONT_SIZE = 48;
const number = { type: 'number' };
const ordered = (description: string, parameter: object = { type: 'string' }) => ({
  ...parameter,
  description,
  isOrdered: true,
});

export const composeFlags: Syntax['parameters'] = {
  image: ordered('Add a picture as the next layer. The flags that follow are about it.'),
  text: ordered('Add text as the next layer. The flags that follow are about it.'),
  at: ordered("The layer's top left. Default: 0,0.", {
    type: 'object',
    properties: { x: number, y: number },
  }),
  width: ordered('Of a picture, or of the box in which text wraps and aligns.', number),
  height: ordered('Of a picture.', number),
  fit: ordered('Of a picture with a width and a height.', { enum: ['cover', 'contain'] }),
  font: ordered('Inter, "Inter Bold", or the path of a font file.'),
  fontSize: ordered(`In pixels. Default: ${DEFAULT_FONT_SIZE}.`, number),
  color: ordered('Of text. Default: black.'),
  align: ordered('Of text.', { enum: ['left', 'center', 'right'] }),
  columns: { ...number, description: 'Of the grid in which PICTURES lie. Default: near a square.' },
  cell: { type: 'string', description: 'The size of each cell of the grid.' },
  gap: { ...number, description: 'Pixels between the cells of the grid.' },
};

const FLAGS_OF: Record<string, string[] | undefined> = {
  image: ['at', 'width', 'height', 'fit'],
  text: ['at', 'width', 'font', 'fontSize', 'color', 'align'],
};

/** The arguments of the tool. */
export function composeInput({ inOrder, pictures, columns, cell, gap, ...values }: Values): Values {
  const sources = Array.isArray(pictures) ? pictures : undefined;
  if (inOrder && values.layers) throw new UsageError('Give either --layers, or --image and --text.');
  if (sources && values.grid) throw new UsageError('Give either --grid, or the pictures by their names.');
  if (!sources && (columns ?? cell ?? gap) !== undefined)
    throw new UsageError('--columns, --cell and --gap need pictures: easel compose a.png b.png --columns 2');
  if (!sources && !inOrder && !values.layers && !values.grid)
    throw new UsageError('Name the pictures of a grid, or add layers with --image and --text.');
  const grid = sources && { sources, columns: columns ?? Math.ceil(Math.sqrt(sources.length)), cell, gap };
  return { ...values, ...(grid && { grid }), ...(inOrder && { layers: groupsOf(inOrder).map(layerOf) }) };
}

/** Each `--image` or `--text` with the flags that follow it. */
function groupsOf(flags: OrderedFlag[]): Values[] {
  const groups: { kind: string; values: Values }[] = [];
  for (const { name, flag, value } of flags) {
    if (FLAGS_OF[name]) groups.push({ kind: name, values: {} });
    const { kind, values } = groups.at(-1) ?? {};
    if (!kind || !values) throw new UsageError(`${flag} must follow the --image or --text that it is about.`);
    if (name !== kind && !FLAGS_OF[kind]?.includes(name))
      throw new UsageError(`${flag} does not go with the --${kind} before it.`);
    if (name in values) throw new UsageError(`${flag} is given twice for layer ${groups.length}.`);
    values[name] = value;
  }
  return groups.map(({ values }) => values);
}

function layerOf({ image, at = { x: 0, y: 0 }, ...values }: Values): Values {
  const place = typeof at === 'string' ? parseJson(at) : at;
  if (!isObject(place)) throw new UsageError('--at takes X,Y.');
  if (image === undefined) return { fontSize: DEFAULT_FONT_SIZE, ...place, ...values };
  const { width = '', height, fit } = values;
  return { source: image, ...place, size: [width, height ?? []].flat().join('x') || undefined, fit };
}
