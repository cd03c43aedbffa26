/** How the engine has an SVG drawn by the user's browser, which only the main thread can reach. */
import type { Region, Size } from '../types';

/** In pixels of the result: the size at which all of the SVG is laid out, and the part of that which is wanted. */
export interface View {
  whole: Size;
  part: Region;
}

export interface SvgForBrowser {
  /** It links to nothing outside itself. */
  markup: string;
  /** Why it takes a browser. It continues "It uses". */
  feature: string;
}

export interface SvgMeasures {
  /** How far its shapes reach to the right and down. */
  extent: Size;
  /** When the last animation that ends has ended. */
  endMs: number;
  /** One round of the animations that never end, or 0. */
  roundMs: number;
}

/** Each rejects with an `ImageError` that names the cause. */
export interface SvgBrowser {
  measure(svg: SvgForBrowser, signal: AbortSignal): Promise<SvgMeasures>;
  /** A PNG for each of the times. */
  draw(svg: SvgForBrowser, view: View, timesMs: number[], signal: AbortSignal): Promise<Uint8Array[]>;
  /** Ends its process. A later call starts another. */
  close(): Promise<void>;
}

export type BrowserRequest = { svg: SvgForBrowser } | { svg: SvgForBrowser; view: View; timesMs: number[] };
export type BrowserReply = { result: unknown } | { failure: string };
