/** What an image model is sent for a call of generate_image, and what is then done with its reply. */
import { EaselError } from '../base/errors';
import { base64Length } from '../base/units';
import type { GenerationRequest } from '../generation/generation';
import type { SavedOptions } from '../generation/image-options';
import { askForKeyColor } from '../generation/key-color';
import { completeSize } from '../imaging/geometry';
import { pixelWork } from '../imaging/image-worker';
import type { Area, AreaInput, EncodedImage, FitOptions, Region, Size } from '../imaging/types';
import { isPastedBack, parentsOf } from '../library/lineage';
import type { MarkedPart } from '../log/entries';
import type { MediaRecord } from '../log/media';
import type { Order } from '../providers/backend';
import {
  type ImageOptions,
  imageOptionsOf,
  type ImagePart,
  type ModelProfile,
  type ModelRequest,
  type Quality,
} from '../providers/model';
import { areaOfParts, partsForEdit, describeParts, describePlace } from '../request/marked-parts';
import { openFullPicture } from './full-picture';
import { assertNotExcluded, openSource, type Source } from './media-source';
import type { ToolContext } from './tool';

const MODEL_FORMATS = ['png', 'jpeg', 'webp'] as const;

interface Call {
  prompt: string;
  sources?: string[];
  region?: Region;
  mask?: string;
  quality?: Quality;
}

interface ImageRequest extends Pick<GenerationRequest, 'part'> {
  request: ModelRequest;
  sources: Source[];
  imageOptions: SavedOptions;
}

export async function imageRequest(
  context: ToolContext,
  profile: ModelProfile,
  call: Call,
  wanted: SavedOptions,
): Promise<ImageRequest> {
  const sources: Source[] = [];
  for (const name of call.sources ?? []) sources.push(await openSource(context, name));
  for (const source of sources) assertNotExcluded(context, source);
  const marked = markedPartsOf(context, sources);
  // What the user marked outranks what the model did.
  const area = marked.length > 0 ? areaOfParts(marked) : await areaOf(context, call, sources[0]);
  const { images, edited } = await fitSources(context, profile, sources, area);

  const key =
    wanted.background === 'transparent' && !profile.transparency && !area
      ? askForKeyColor(call.prompt)
      : undefined;
  const text = [
    call.prompt,
    key?.instruction,
    edited &&
      areaInstruction(edited.input, describeParts(marked, sources[0]?.info ?? {}, edited.input.shown)),
  ]
    .filter(Boolean)
    .join('\n\n');
  const { format, background } = wanted;
  const pictures: ImageOptions = {
    size: edited ? sizeOf(edited.input.shown) : wholeSize(wanted.size, images[0]),
    // What is reworked afterwards comes best without loss.
    format: key || area ? undefined : MODEL_FORMATS.find((each) => each === format),
    background: key ? undefined : background,
    quality: call.quality,
  };
  return {
    sources,
    request: {
      system: '',
      messages: [{ role: 'user', parts: [...images.map(partOf), { type: 'text', text }] }],
      tools: [],
      pictures: Object.fromEntries(Object.entries(pictures).filter(([, value]) => value !== undefined)),
      ...(edited?.input.mask && { mask: partOf(edited.input.mask) }),
    },
    imageOptions: {
      ...wanted,
      ...(key && { keyColor: key.keyColor }),
      ...(marked.length > 0 && { size: undefined }),
    },
    part: edited && { source: edited.source, area: edited.area, shown: edited.input.shown },
  };
}

/** The same request, for a model whose pictures are jobs. Such a model takes one source at most. */
export function orderOf(request: ModelRequest): Order {
  const parts = request.messages.flatMap((message) => (message.role === 'user' ? message.parts : []));
  const prompt = parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n\n');
  return { prompt, source: parts.find((part) => part.type === 'image'), size: imageOptionsOf(request)?.size };
}

const partOf = ({ bytes, mimeType }: EncodedImage): ImagePart => ({ type: 'image', bytes, mimeType });
const sizeOf = ({ width, height }: Size): Size => ({ width, height });

/** With one side and no source to take a ratio from, the shape is the model's to choose. */
function wholeSize(size: Partial<Size> | undefined, source: Size | undefined): Size | undefined {
  const { width, height } = size ?? {};
  return width && height ? { width, height } : size && source && completeSize(size, source);
}

/** The parts that the user marked on the first source. They also hold for an edit that was pasted into that picture. */
function markedPartsOf(context: ToolContext, sources: Source[]): MarkedPart[] {
  const { markedParts = [], sources: marked = [] } = context.userChoices ?? {};
  if (markedParts.length === 0) return [];
  const records = new Map([...marked, ...context.media()].map((media) => [media.id, media]));
  const partsOf = (media: (Partial<MediaRecord> & { hash: string }) | undefined): MarkedPart[] => {
    if (!media) return [];
    const own = partsForEdit(markedParts, media, (id) => records.get(id));
    return own.length > 0 || !isPastedBack(media) ? own : partsOf(records.get(parentsOf(media)[0] ?? ''));
  };
  const [first = [], ...others] = sources.map(({ record, hash }) => partsOf(record ?? { hash }));
  if (first.length === 0 && others.flat().length > 0)
    throw new EaselError('Give the picture that the user marked as the first of `sources`.');
  return first;
}

async function areaOf(
  context: ToolContext,
  { region, mask }: Call,
  source: Source | undefined,
): Promise<Area | undefined> {
  if (!region && mask === undefined) return undefined;
  if (!source) throw new EaselError('A region or a mask is of the first of `sources`, and there is none.');
  if (region && mask !== undefined) throw new EaselError('Give a region or a mask, not both.');
  if (region) return { box: region };
  const opened = await openSource(context, mask ?? '');
  assertNotExcluded(context, opened);
  return { mask: { bytes: opened.bytes, label: opened.label } };
}

async function fitSources(
  context: ToolContext,
  profile: ModelProfile,
  sources: Source[],
  area: Area | undefined,
) {
  const { imaging, signal } = context;
  const images: EncodedImage[] = [];
  let edited: { source: Pick<Source, 'bytes' | 'label'>; area: Area; input: AreaInput } | undefined;
  let room = profile.maxRequestBytes;
  for (const [index, source] of sources.entries()) {
    const { bytes, label } = source;
    const maxTotalBytes = Math.floor(room / (sources.length - index));
    const options: FitOptions = { ...profile.image, maxTiles: 1, maxTotalBytes, fullQuality: true };
    let tiles: EncodedImage[];
    if (area && index === 0) {
      // Not its full picture: the area is in the source's own pixels, and the rest must stay just those.
      const work = () => imaging.areaInput(bytes, area, { ...options, masks: profile.masks }, signal);
      edited = { source: { bytes, label }, area, input: await pixelWork(label, work, signal) };
      tiles = [edited.input.image];
    } else {
      const full = (await openFullPicture(context, source))?.bytes ?? bytes;
      ({ tiles } = await pixelWork(label, () => imaging.fit(full, options, signal), signal));
    }
    images.push(...tiles);
    for (const tile of tiles) room -= base64Length(tile.bytes.length);
  }
  return { images, edited };
}

/** `parts` says where the user's marked parts are, if the area is made of those. */
function areaInstruction({ mask, shown, bounds }: AreaInput, parts: string): string {
  const where = mask
    ? 'inside the masked area'
    : parts
      ? 'in these parts of it'
      : describePlace(bounds, shown);
  return [
    !mask && 'The first image is a detail of a larger picture.',
    `Make the change only ${where}.`,
    parts,
    'Return the whole first image, with the same framing, and leave the rest of it as it is.',
  ]
    .filter(Boolean)
    .join(' ');
}
