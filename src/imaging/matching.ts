/** What matching a page asks the engine, and its answers. Pictures have one pixel for each CSS pixel. */
import type { Pixels, Region } from './types';

export interface Mockup extends Pixels {
  /** By how many levels its compression can have moved a flat colour. */
  noise: number;
  /** The same beside an edge, as a share of the edge's contrast. */
  ringing: number;
  /** How a render is compressed to be changed as the mockup was. Without it, a lossy mockup is only roughly like one. */
  jpeg?: { quality: number; chromaSubsampling: '4:2:0' | '4:4:4' };
}

export const SIDES = ['top', 'right', 'bottom', 'left'] as const;
export type Side = (typeof SIDES)[number];

/** Something on the page that can be looked for in the mockup: a few words or an icon, or else one side of a box. */
export interface Landmark {
  region: Region;
  side?: Side;
}

/** Where the mockup has a landmark. */
export interface Sighting {
  /** How far its middle has moved. */
  x: number;
  y: number;
  /** Its width in the mockup over its width on the page. */
  stretch: number;
  /** 0 if it is only moved or in another colour, and nearer to 1 the more its shape or size differs. */
  misfit: number;
  /** Of an edge. The page's own always lie on whole pixels. */
  isOnHalfPixel?: boolean;
}

/** `blank` is a landmark that does not show on the page, and `lost` one that the mockup does not have. */
export type Finding = Sighting | 'blank' | 'lost';

/** What one thing paints, such as an element's border. Later parts cover earlier ones. */
export interface PaintedPart {
  regions: Region[];
  isText?: boolean;
}

export interface Distance {
  /** Grows with both the number of pixels that differ and how much they do. */
  total: number;
  pixels: number;
  /** Each part's share of the total. */
  parts: number[];
  /** How far the mean colour of each text is off, and how far beyond what another renderer's weight could explain. */
  tints: { any: number; clear: number }[];
  /** The share of each part's pixels that differ. */
  coverage: number[];
}

/** Differing pixels that lie together, on one part. */
export interface Patch {
  region: Region;
  /** A few of its pixels, since the middle of its region may be none of them. */
  sample: Region;
  part: number;
  pixels: number;
  /** The sum of the levels by which they differ. */
  levels: number;
}

export interface PatchShape {
  /** How much is drawn there, as the sum of its edges. */
  detail: { mockup: number; page: number };
  /** How far the sums of its colours are apart. */
  tint: number;
  /** As of a sighting, where it is worst. */
  misfit: number;
}

/** The mockup has what the page has in `region` this far off: its top left by `start`, and its bottom right by `end`. */
export interface Move {
  region: Region;
  start: { x: number; y: number };
  end: { x: number; y: number };
  /** It is stretched evenly, like text, and not only in its middle, like a box. */
  isEven: boolean;
}

/** As `box-shadow` has it, in pixels. */
export interface Shadow {
  y: number;
  blur: number;
  spread: number;
  alpha: number;
}

/** A place to show in both the mockup and a render. */
export interface Crop {
  number: number;
  region: Region;
  /** How far off the mockup has it. */
  offset: { x: number; y: number };
  render: Pixels;
}

/** Where the mockup lies between two renders, for each channel and for all: 0 at the first, and 1 at the second. */
export interface Estimate {
  channels: [red: number, green: number, blue: number];
  overall: number;
}
