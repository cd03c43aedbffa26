import * as z from 'zod';

// What the viewer and gallery pages and the host say to each other. The pages import only the types.

/** With every text clipped, these keep each message under 256 KB. */
export const MAX_TILES = 100;
export const MAX_LINEAGE_ROWS = 100;
export const MAX_ELEMENT_VIEWS = 150;

/** More of the smallest tiles than an 8K screen holds. */
const MAX_ON_SCREEN = 20_000;

const id = z.string().max(64);
const index = z.int().min(0);

export const mediaRefSchema = z.object({ sessionId: id, mediaId: id });
export type MediaRef = z.infer<typeof mediaRefSchema>;

/** Media of a session, or by its URI a file of the workspace that no session holds. */
const pictureRefSchema = z.union([mediaRefSchema, z.object({ file: z.string().max(4000) })]);
export type PictureRef = z.infer<typeof pictureRefSchema>;

/** What a viewer shows. Its page keeps this, so that it comes back after a reload. */
export const subjectSchema = z.object({
  picture: pictureRefSchema,
  other: pictureRefSchema.optional(),
  /** For a match, whose `picture` is the mockup and whose `other` is the page: the page with the fixes. */
  fixed: mediaRefSchema.optional(),
  /** Stays put while the user looks through the tree. */
  lineageOf: mediaRefSchema.optional(),
  isExporting: z.boolean().optional(),
  /** The comparison opens in Difference mode. */
  showsDifference: z.boolean().optional(),
  /** When a command opened it. Zoom and slider hold from then until the next one does. */
  openedAt: z.number(),
});
export type Subject = z.infer<typeof subjectSchema>;

const boxSchema = z.object({ x: index, y: index, width: z.int().min(1), height: z.int().min(1) });
/** In pixels of the upright picture. */
export type Box = z.infer<typeof boxSchema>;

const point = z.tuple([z.number(), z.number()]);
const strokeSchema = z.object({ radius: z.number().positive(), points: z.array(point).min(1).max(2000) });
export type Stroke = z.infer<typeof strokeSchema>;

/** The part of a picture that an edit may change. */
const areaSchema = z.union([
  z.object({ box: boxSchema }),
  z.object({ strokes: z.array(strokeSchema).min(1).max(500) }),
]);

const typed = z.string().max(1000);

/** What an export covers with solid blocks, and what it outlines and numbers. */
const annotationsSchema = z.object({
  redact: z.array(boxSchema).max(1000),
  mark: z.array(boxSchema.extend({ label: typed.optional() })).max(1000),
});
export type Annotations = z.infer<typeof annotationsSchema>;

/** The Export form as it is filled in. A blank field asks for nothing. */
const exportOptionsSchema = z.object({
  preset: z.enum(['single', 'icons', 'widths']),
  folder: typed,
  name: typed,
  size: typed,
  widths: typed,
  format: z.enum(['png', 'jpeg', 'webp', 'avif', 'gif', 'ico']),
  fit: z.enum(['cover', 'contain']),
  quality: typed,
  maxKilobytes: typed,
  background: typed,
  trim: z.boolean(),
  removeBackground: z.boolean(),
  pixelArt: z.boolean(),
});
export type ExportOptions = z.infer<typeof exportOptionsSchema>;

function message<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.strictObject({ type: z.literal(type), ...shape });
}

export const fromAnyPageSchema = z.discriminatedUnion('type', [
  message('ready', {}),
  /** Takes the place of the request before it. */
  message('thumbnails', { ids: z.array(id).max(MAX_ON_SCREEN) }),
]);
export type FromAnyPage = z.infer<typeof fromAnyPageSchema>;

export const fromViewerSchema = z.discriminatedUnion('type', [
  message('do', {
    action: z.enum([
      'compare',
      'swap',
      'endComparison',
      'toggleLineage',
      'toggleExport',
      'animate',
      'goToTurn',
    ]),
  }),
  message('relative', { ref: mediaRefSchema, action: z.enum(['show', 'compare']) }),
  /** Takes the place of the one before it. */
  message('difference', { of: z.string().max(10_000), isOfFixed: z.boolean().optional() }),
  message('askAbout', { box: boxSchema }),
  message('editPart', { area: areaSchema }),
  /** Takes the place of the one before it. */
  message('previewExport', { id, options: exportOptionsSchema.extend(annotationsSchema.shape) }),
  /** Writes the files of that preview. */
  message('export', { id }),
  message('copy', { text: typed }),

  // About the elements of a capture. `of` is its `elementMap`.
  message('elements', { of: id }),
  message('findElement', { of: id }),
  /** Puts it into the unsent message, unless it is there. Its comment went from `was` to `now` in the viewer. */
  message('point', { of: id, index, was: z.string(), now: z.string() }),
  message('unpoint', { of: id, index }),
  message('goToMessage', { of: id }),
]);
export type FromViewer = z.infer<typeof fromViewerSchema>;

export const fromGallerySchema = z.discriminatedUnion('type', [
  message('range', { query: z.string().max(1000), start: index, count: index.max(MAX_ON_SCREEN) }),
  message('act', { ref: mediaRefSchema, action: z.enum(['view', 'showLineage', 'goToTurn', 'insertLink']) }),
  message('compare', { ref: mediaRefSchema, other: mediaRefSchema.optional() }),
  message('newSession', {}),
]);
export type FromGallery = z.infer<typeof fromGallerySchema>;

export interface Tile extends MediaRef {
  kind: 'image' | 'audio' | 'video' | 'other';
  name: string;
  /** Size, weight, and the model or the origin. */
  facts: string;
  prompt?: string;
}

export interface Size {
  width: number;
  height: number;
}

export interface Picture {
  name: string;
  /** As the host counts its pixels. A page never measures it: a browser gives an SVG another size. */
  size: Size;
  facts: string;
  prompt?: string;
  /** Absent when the original is missing. */
  uri?: string;
  /** Absent for a file that no session holds. */
  mediaId?: string;
  /** Whether Easel can read its pixels. */
  isDecodable: boolean;
  /** It also states its size, so a part of it can be named. */
  takesBox: boolean;
  /** Names the map of its elements, which a capture of a page has. */
  elementMap?: string;
}

/** An element of a captured page. Its selector and text are the page's own words. */
export interface ElementView {
  selector: string;
  text: string;
  /** The part of it that the picture shows. */
  box: Box;
  /** In CSS pixels. */
  size: Size;
  /** The index of the nearest one around it. */
  parent?: number;
  /** A higher one is drawn later. */
  layer: number;
  /** It has a background or is a picture, so it hides what is under it. */
  isSolid: boolean;
}

/** An element that is in the unsent message. */
export interface Pin {
  index: number;
  number: number;
  comment: string;
}

export interface LineageRow extends Tile {
  depth: number;
  /** The names of its sources, when it has several. */
  sources?: string;
}

export interface Showing {
  subject: Subject;
  picture: Picture;
  other?: Picture;
  /** With `other`: the size at which each is laid over the other, from the top left, and that in words if they differ. */
  alignment?: { sizes: [Size, Size]; note?: string };
  fixed?: Pick<Showing, 'alignment'> & { picture: Picture };
  lineage?: { rows: LineageRow[]; leftOut: number };
  /** While the Export form is open: what it starts with. */
  exporting?: Pick<ExportOptions, 'folder' | 'name' | 'format' | 'widths'>;
}

export type ToAnyPage =
  /** A null stands for a missing original. */
  | { type: 'thumbnails'; uris: [mediaId: string, uri: string | null][] }
  | { type: 'problem'; message: string };

/** It comes again as each file is made, and is complete with `total` files. */
export interface ExportPreview {
  id: string;
  files: { path: string; facts: string; size: Size; uri: string | undefined }[];
  total: number;
  note?: string;
  problem?: string;
}

/** `of` is as the page asked. Without `uri`, `summary` says what went wrong. */
export interface Difference {
  of: string;
  uri?: string;
  summary: string;
}

export type ToViewer =
  | { type: 'show'; showing: Showing }
  | { type: 'exportPreview'; preview: ExportPreview }
  | { type: 'difference'; difference: Difference }
  | { type: 'elements'; of: string; start: number; total: number; elements: ElementView[] }
  | { type: 'pins'; of: string; pins: Pin[] }
  /** The user chose it in Find Element. */
  | { type: 'found'; index: number }
  /** The message did not take the element. */
  | { type: 'notPointed' };

export type ToGallery =
  /** `version` changes whenever the results do, and the tiles of another version are then out of date. */
  | { type: 'tiles'; query: string; version: number; total: number; start: number; tiles: Tile[] }
  | { type: 'search'; query: string };
