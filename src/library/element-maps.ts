/** The map of a capture's elements, as the store has it: an original that lives and goes with the capture's own. */
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { EaselError } from '../base/errors';
import { sha256 } from '../base/hash';
import { oneLine } from '../base/text';
import type { MappedElement, PageElements } from '../browser/element-map';
import type { Region } from '../imaging/types';
import type { MediaRecord } from '../log/media';
import type { Originals } from './originals';

/** One look at a page. A sheet of several devices has one for each. */
export interface MappedView extends PageElements {
  /** Where the page ended up. */
  url: string;
  /** Of a page of the folder. */
  file?: { path: string; root: string };
  /** The device or the viewport, and the colour scheme, in words. */
  setting: string;
  /** Where it lies in the picture. The boxes of its elements count from there. */
  place: Region;
}

/** An element among those of all views, with its `box` and `parent` counted in the whole. */
export interface PlacedElement extends MappedElement {
  /** As its view has it. */
  own: MappedElement;
  view: MappedView;
}

/** It names its picture, so that two pictures never share a map, and erasing one does not take the other's. */
export function encodeElementMap(picture: Uint8Array, views: MappedView[]): Promise<Uint8Array> {
  return promisify(gzip)(JSON.stringify({ picture: sha256(picture), views }), { level: 1 });
}

export async function elementsOf(originals: Originals, media: MediaRecord): Promise<PlacedElement[]> {
  const bytes = media.elementMap && (await originals.read(media.elementMap));
  if (!bytes)
    throw new EaselError(
      `The store no longer has the elements of ${oneLine(media.name, 200)}. Capture the page again.`,
    );
  const { views } = JSON.parse((await promisify(gunzip)(bytes)).toString()) as { views: MappedView[] };
  const placed: PlacedElement[] = [];
  for (const view of views) {
    const first = placed.length;
    for (const own of view.elements) {
      const { box, parent } = own;
      placed.push({
        ...own,
        own,
        view,
        box: { ...box, x: box.x + view.place.x, y: box.y + view.place.y },
        parent: parent === undefined ? undefined : first + parent,
      });
    }
  }
  return placed;
}
