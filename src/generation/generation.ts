import { type Diagnostics, EaselError, explain } from '../base/errors';
import { sha256InSlices } from '../base/hash';
import { oneLine } from '../base/text';
import { type Imaging, pixelWork } from '../imaging/image-worker';
import { findDefect } from '../imaging/inspect';
import { hasSizeAndFormat, kindOf } from '../imaging/media-types';
import type { Area, EncodedImage, NamedBytes, Region } from '../imaging/types';
import { type IncomingMedia, type KeptMedia, saveFailure } from '../library/intake';
import { isPastedBack, sourceTypeOf } from '../library/lineage';
import type { Originals } from '../library/originals';
import { newMediaId } from '../log/ids';
import type {
  LinkPart,
  MadeBy,
  MediaPart,
  MediaRecord,
  Original,
  OriginalSource,
  UnsavedPart,
} from '../log/media';
import type { ModelProfile, ReplyEvent } from '../providers/model';
import { factsOf, type FileFacts, lossesOf, transparencyOf } from './file-facts';
import type { SavedOptions } from './image-options';
import { KEY_COLORS } from './key-color';

export type DeliveredMedia = Extract<ReplyEvent, { type: 'media' | 'link' }>;

export interface Generated extends KeptMedia<MediaPart | UnsavedPart | LinkPart> {
  /** What a picture that was asked for with options really is. */
  facts?: FileFacts;
}

/** For an edit of an area: the picture that it is pasted into, and how much of that the model was shown. */
export interface EditedPart {
  source: NamedBytes;
  area: Area;
  shown: Region;
}

/** What was asked of a model that makes media. */
export interface GenerationRequest {
  profile: Pick<ModelProfile, 'ref'>;
  prompt: string;
  madeBy: MadeBy;
  /** Where the workspace file should go. */
  path?: string;
  imageOptions?: SavedOptions;
  part?: EditedPart;
}

export interface GenerationContext {
  imaging: Imaging;
  diagnostics: Diagnostics;
  keep: (item: IncomingMedia) => Promise<KeptMedia>;
}

export const NOT_PASTED_BACK =
  'The edit could not be pasted back, since its source or its mask is no longer in the store. It was kept as it came.';

const LABEL = 'The picture';
const KEPT_AS_IT_CAME = 'It was kept as it came.';

/**
 * The one way from what a provider delivers to a saved picture: for a reply's own, a hosted tool's and
 * `generate_image`. Stop does not reach it, so a picture that was paid for comes out as it was asked for.
 */
export class Generation {
  private readonly seen = new Set<string>();

  constructor(
    private readonly context: GenerationContext,
    readonly request: GenerationRequest,
  ) {}

  /** Distinct items so far, whether or not they could be kept. */
  get delivered(): number {
    return this.seen.size;
  }

  /**
   * `number` is its place among its siblings, and `id` is for the picture of a link. Undefined for what came
   * before, as when a model gives the same picture for two variants.
   */
  async keep(
    event: DeliveredMedia,
    { number = this.delivered + 1, id = newMediaId() } = {},
  ): Promise<Generated | undefined> {
    const key = event.type === 'link' ? event.url : await sha256InSlices(event.bytes);
    if (this.seen.has(key)) return undefined;
    this.seen.add(key);

    const { profile, prompt, madeBy, path, imageOptions, part } = this.request;
    const about = { id, prompt, revisedPrompt: event.revisedPrompt, model: profile.ref, madeBy, path };
    if (event.type === 'link') {
      const message = `Picture ${number} was made, but could not be downloaded (${event.reason}). Easel kept its link, so the download can be tried again at no cost.`;
      const pasteBack = part && (await storedPartOf(part, this.context.keep));
      const failure = { message };
      return {
        part: { type: 'link', url: event.url, failure, imageOptions, pasteBack, ...about },
        notices: [],
      };
    }
    const item: GeneratedItem = {
      ...about,
      bytes: event.bytes,
      name: event.name,
      origin: 'generated',
      number,
    };
    if (!imageOptions && !part) return this.context.keep(item);

    // What was delivered is an original before anything is made of it.
    const original = await this.context.keep({ ...item, toWorkspace: false });
    if (original.part.type === 'unsaved') return original;
    const kept = await this.keepAsAsked(item, original.part.media, imageOptions ?? {});
    if (kept.part.type === 'media' || kept.part.path !== undefined) return kept;
    const failure = saveFailure(kept.part.failure.reason, 'workspace', { number, name: kept.part.name });
    return { part: { ...original.part, failure: { ...failure, wantedPath: path } }, notices: kept.notices };
  }

  /** Whatever goes wrong here fails alone, and the picture is then saved as far as it got. */
  private async keepAsAsked(
    item: GeneratedItem,
    delivered: MediaRecord,
    options: SavedOptions,
  ): Promise<KeptMedia & Pick<Generated, 'facts'>> {
    const { imaging, keep } = this.context;
    if (['audio', 'video'].includes(kindOf(delivered.mimeType))) return keep(item);
    const defect = findDefect(item.bytes, delivered);
    if (defect) return withNotices(await keep(item), [`${LABEL} ${defect}. ${KEPT_AS_IT_CAME}`]);

    const notices: string[] = [];
    const failed = (what: string) => (error: unknown) =>
      void notices.push(`${what} ${explain(error, this.context.diagnostics)} ${KEPT_AS_IT_CAME}`);
    const unfinished = this.request.part
      ? 'The edit could not be pasted back.'
      : 'The key colour could not be removed.';
    const whole = (await this.finished({ item, media: delivered }, options).catch(failed(unfinished))) ?? {
      item,
      media: delivered,
    };
    const sized = hasSizeAndFormat(whole.media, options)
      ? undefined
      : await this.sized(whole, options).catch(
          failed('The size or format that was asked for could not be met.'),
        );
    if (sized) notices.push(...lossesOf(sized.file, 'the picture'));
    if (sized && isPastedBack(whole.item)) {
      notices.push(
        'In that size or format, the pixels outside the area are no longer exactly those of the source.',
      );
    }

    const kept = sized?.kept ?? (await keep(whole.item));
    const { bytes } = whole.item;
    const file = sized?.file ?? {
      ...whole.media,
      bytes,
      isTransparent: await transparencyOf(imaging, bytes, whole.media),
    };
    if (options.background === 'transparent' && !file.isTransparent) {
      notices.push(
        file.isTransparent === false
          ? 'A transparent background was asked for, but the picture is opaque.'
          : 'Whether the background is transparent could not be checked.',
      );
    }
    return { ...withNotices(kept, notices), facts: factsOf(file) };
  }

  /** The picture at its full size, pasted back or without its key colour. Undefined where neither is wanted. */
  private async finished({ item, media }: Stored, { keyColor }: SavedOptions): Promise<Stored | undefined> {
    const { imaging } = this.context;
    const { part } = this.request;
    const needsKey = keyColor && !(await transparencyOf(imaging, item.bytes, media));
    const removeBackground = needsKey ? { color: KEY_COLORS[keyColor], isKey: true } : undefined;
    if (!part && !removeBackground) return undefined;
    const { bytes } = await pixelWork<EncodedImage>(LABEL, () =>
      part
        ? imaging.pasteBack(part.source, item.bytes, { area: part.area, shown: part.shown })
        : imaging.convert(item.bytes, { removeBackground, format: 'png', sourceType: sourceTypeOf([media]) }),
    );
    const sources = item.madeBy.sources.map((source, index) =>
      part && index === 0 ? { ...source, role: 'pasted-into' as const } : source,
    );
    const whole = nextState({ ...item, madeBy: { ...item.madeBy, sources } }, bytes, 'delivered', media);
    return { item: whole, media: (await this.store({ ...whole, toWorkspace: false })).part.media };
  }

  private async sized({ item, media }: Stored, { size, format }: SavedOptions) {
    const { imaging } = this.context;
    const conversion = { size, format, sourceType: sourceTypeOf([media]) };
    const file = await pixelWork(LABEL, () => imaging.convert(item.bytes, conversion));
    return { file, kept: await this.store(nextState(item, file.bytes, 'full', media)) };
  }

  private async store(item: IncomingMedia): Promise<KeptMedia<MediaPart>> {
    const { part, notices } = await this.context.keep(item);
    if (part.type === 'unsaved') throw new EaselError(part.failure.message);
    return { part, notices };
  }
}

/** What is needed to paste back a picture that comes later. */
export async function storedPartOf(
  { area, shown }: EditedPart,
  keep: GenerationContext['keep'],
): Promise<LinkPart['pasteBack']> {
  if (!('mask' in area)) return { area, shown };
  const { part } = await keep({ bytes: area.mask.bytes, origin: 'tool', toWorkspace: false });
  return part.type === 'media' ? { area: { mask: originalOf(part.media) }, shown } : undefined;
}

/** Undefined for a whole picture, and where the store no longer has the source or the mask. */
export async function editedPartOf(
  originals: Originals,
  record: MediaRecord | undefined,
  pasteBack: LinkPart['pasteBack'],
): Promise<EditedPart | undefined> {
  const bytes = pasteBack && record && (await originals.read(record));
  if (!bytes) return undefined;
  const { area, shown } = pasteBack;
  const source = { bytes, label: oneLine(record.name, 200) };
  if (!('mask' in area)) return { source, area, shown };
  const mask = await originals.read(area.mask);
  return mask && { source, area: { mask: { bytes: mask, label: 'The mask' } }, shown };
}

type GeneratedItem = IncomingMedia & { madeBy: MadeBy };

/** An item whose bytes are an original by now. */
interface Stored {
  item: GeneratedItem;
  media: MediaRecord;
}

/** The item with new bytes, and with the original that they were made from among its sources. */
function nextState(
  item: GeneratedItem,
  bytes: Uint8Array,
  role: OriginalSource['role'],
  from: MediaRecord,
): GeneratedItem {
  const sources = [...item.madeBy.sources, { ...originalOf(from), role }];
  return { ...item, bytes, madeBy: { ...item.madeBy, sources } };
}

function originalOf({ hash, mimeType, size, width, height }: MediaRecord): Original {
  return { hash, mimeType, size, width, height };
}

function withNotices({ part, notices }: KeptMedia, first: string[]): KeptMedia {
  return { part, notices: [...first, ...notices] };
}
