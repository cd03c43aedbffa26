export type MediaKind = 'image' | 'audio' | 'video' | 'other';

export interface Size {
  width: number;
  height: number;
}

export interface Point {
  x: number;
  y: number;
}

export interface Region extends Point, Size {}

/** A box that gets an outline and a number, by default its place in the list. */
export interface Mark extends Region {
  number?: number;
  label?: string;
}

/** Each from 0 to 255, in sRGB. */
export type Color = readonly [red: number, green: number, blue: number, alpha: number];

/** Four bytes a pixel in sRGB, row by row. Colours are not multiplied by alpha. */
export interface Pixels extends Size {
  rgba: Uint8Array | Uint8ClampedArray;
}

/** What the bytes say about themselves. Dimensions are upright: EXIF rotation is applied. */
export interface MediaInfo extends Partial<Size> {
  /** `application/octet-stream` when the type is unknown. */
  mimeType: string;
  durationMs?: number;
}

export interface EncodedImage extends Size {
  bytes: Uint8Array;
  mimeType: string;
}

/** One of several inputs of a job. A failure names it by its label. */
export interface NamedBytes {
  bytes: Uint8Array;
  label: string;
}

/** What a model takes, for one image. Byte limits count base64, as it travels. */
export interface ImageLimits {
  mimeTypes: readonly string[];
  maxEdge: number;
  maxBytes: number;
}

export interface FitOptions extends ImageLimits {
  /** A very tall or wide image is cut into at most this many tiles, which shrink if that is too few. */
  maxTiles: number;
  /** For all tiles together. */
  maxTotalBytes: number;
  /** For edit sources: never tiled, and changed only as far as a limit or privacy demands. */
  fullQuality: boolean;
  /** The part that is wanted, in the upright original's pixels. */
  crop?: Region;
}

/** By its name in CSS. */
export type PlainBackground = 'white' | 'black' | 'grey';

/** What goes to a model in place of an original. The same input always gives the same bytes. */
export interface FittedCopy {
  /** In reading order: top to bottom, or left to right. */
  tiles: EncodedImage[];
  /** Sent size over upright original size; 1 at full resolution. */
  scale: number;
  /** What stands in the place of transparency. */
  background?: PlainBackground;
  /** The number of pages or frames in a file of which this shows only the first. */
  firstOf?: number;
  /** For a recording, whose tiles hold its frames in order. The size is that of a frame before it was fitted. */
  frames?: Size & { timesMs: number[]; durationMs: number; perTile: number };
}

/** At most so many, chosen where the picture changes, or the one that shows at a time. */
export type FramesWanted = { count: number } | { timeMs: number };

export interface Frames {
  durationMs: number;
  frames: { timeMs: number; bytes: Uint8Array }[];
}

export const IMAGE_FORMATS = ['png', 'jpeg', 'webp', 'avif', 'gif', 'ico', 'icns'] as const;
export type ImageFormat = (typeof IMAGE_FORMATS)[number];

/** How a file is written. */
export interface Output {
  /** Defaults to the source's format, or PNG where Easel cannot write that. */
  format?: ImageFormat;
  /** From 1 to 100. It gives a PNG a palette. With `maxBytes` it is the highest to try. */
  quality?: number | 'auto';
  /** With the quality "auto", a file of no more pixels than its source has no more bytes either. */
  source?: { bytes: number; pixels: number };
  maxBytes?: number;
  /** IPTC's digital source type, for a picture that a model made in whole or in part. */
  sourceType?: 'trainedAlgorithmicMedia' | 'compositeWithTrainedAlgorithmicMedia';
}

/** Where a picture goes in a box of another shape. It is never stretched. */
export interface Placement {
  /** A side that is left out follows from the picture's ratio. */
  size?: Partial<Size>;
  /** `cover` crops evenly, and `contain` leaves room at two sides. */
  fit?: 'cover' | 'contain';
  /** Free room at each side, inside `size`. */
  padding?: number;
}

/** A pixel counts as changed when a channel is off by more than this, of 255. */
export const CHANGED_ABOVE = 8;

/** Of a lossy file, decoded again, to the pixels that it was made of. */
export interface Closeness {
  /** In decibels. Infinite where nothing differs. */
  psnr: number;
  changedShare: number;
}

export interface ConvertedImage extends EncodedImage {
  isTransparent: boolean;
  /** The source had transparent pixels and the format cannot hold them. */
  flattened: boolean;
  /** Absent for a lossless file, and for the source's own bytes. */
  quality?: number;
  /** Present for a lossy file. */
  closeness?: Closeness;
  /** For the quality "auto". False where the format, or the bytes that it may have, did not allow that. */
  looksSame?: boolean;
  /** Why a PNG is lossless although it was given a quality. */
  noPalette?: 'no smaller' | 'broken';
  /** The source had partly transparent pixels, and a GIF's are either clear or solid. */
  hardened?: boolean;
  /** The part of the source that shows, where no step reworked it. */
  shown?: Region;
  /** The share of the source's area that `cover` cut off. */
  shareCutOff?: number;
  /** For a source with several frames or pages: all of them, the one that was asked for, or for want of a choice the first. */
  frames?: { inSource: number; kept: 'all' | 'first' | number };
  /** The source states this gamma, and its samples were taken as they are. */
  unappliedGamma?: number;
  /** A background was given, and the picture covers all of it. */
  isBackgroundHidden?: boolean;
  /** The side of each picture in an icon. */
  iconSides?: number[];
  /** For a file that was made from a video. */
  clip?: ClipFacts;
}

export interface ClipFacts {
  /** Absent for a still. */
  motion?: { durationMs: number; framesPerSecond: number };
  /** Why it has another size than was asked for, or than the source has. */
  resized?: 'even' | 'smaller';
  lostSound?: boolean;
  wasHdr?: boolean;
  isDamaged?: boolean;
  isCutShort?: boolean;
}

export interface PictureLayer extends Placement {
  image: NamedBytes;
  x: number;
  y: number;
}

export interface TextLayer {
  text: string;
  /** The left edge of the text box. Without a `width`, the anchor point for `align`. */
  x: number;
  /** The top of the first line. */
  y: number;
  fontSize: number;
  color: Color;
  font: 'regular' | 'bold' | NamedBytes;
  width?: number;
  align: 'left' | 'center' | 'right';
}

/** From the bottom: the background, the grid, the layers. */
export interface Composition extends Output {
  /** A side that is left out is as long as the pictures need. */
  size?: Partial<Size>;
  background?: Color;
  /** Of each source that has several, counted from 1. */
  frame?: number;
  grid?: { images: NamedBytes[]; columns: number; cell?: Partial<Size>; gap: number };
  layers: (PictureLayer | TextLayer)[];
}

export interface ComposedImage extends ConvertedImage {
  cells: Region[];
  /** Where each came to lie, which may pass the edge. Text has its lines as they were wrapped. */
  layers: (Region & { lines?: string[] })[];
}

export interface Stroke {
  radius: number;
  points: [x: number, y: number][];
}

/** The part of a picture that an edit may change. In a mask, white or else transparency marks it. */
export type Area = DrawnArea | { areas: DrawnArea[] } | { mask: NamedBytes };
type DrawnArea = { box: Region } | { strokes: Stroke[] };

/** What an image model gets for an edit of an area. */
export interface AreaInput {
  image: EncodedImage;
  /** The part of the source that `image` shows. */
  shown: Region;
  /** The box around the area. */
  bounds: Region;
  mask?: EncodedImage;
}

export interface AreaOptions extends FitOptions {
  /** How the model takes a mask. Without one it gets the area with a margin. */
  masks: 'alpha' | 'white' | undefined;
}

/** Its message continues a sentence that starts with the file's name: "is empty", "is cut short". */
export class ImageError extends Error {
  override readonly name = 'ImageError';
  /** The label of the input at fault, in a job that has several. */
  subject: string | undefined;

  constructor(message: string, options?: ErrorOptions & { subject?: string }) {
    super(message, options);
    this.subject = options?.subject;
  }
}
