/** What a search has found, placed on the page as it is. */
import { areaOf, overlap } from '../imaging/geometry';
import type { Crop } from '../imaging/matching';
import type { Region } from '../imaging/types';
import type { Declaration } from './declarations';
import type { Leftover } from './leftovers';
import type { Snapshot } from './renderer';
import type { Search } from './search';
import type { ElementFacts } from './styled-page';
import type { ClassChange } from './wording';

export interface Fix {
  declaration: Declaration;
  to: string;
  /** Where it is to be made by changing a class. */
  classChange?: ClassChange;
  /** Those that it is declared for, where that is not a rule of the page. */
  elements: ElementFacts[];
  /** Its share of the difference. */
  explains: number;
  /** Of the elements that it acts on, on the page as it is. Those of `elements` come first. */
  regions: (Region | undefined)[];
}

export interface Unexplained {
  kind: Leftover['kind'];
  selector: string;
  /** On the page as it is. */
  region: Region;
  /** Its place in the mockup, and a render in which the page is lined up with that. */
  crop: Omit<Crop, 'number'>;
  /** How far the mockup has it from what comes before it, if that is what differs. */
  by?: Leftover['by'];
}

export async function fixesOf(
  { kept, current, page }: Search,
  before: Snapshot,
  classChanges: Map<Declaration, ClassChange>,
): Promise<Fix[]> {
  const gains = [...kept.values()].reduce((sum, { gain }) => sum + gain, 0);
  const regionOf = (element: number) => {
    const region = before.layout[element] && overlap(before.layout[element], before.render);
    // An outline around all of the page would point at nothing.
    return region && areaOf(region) < 0.9 * areaOf(before.render) ? region : undefined;
  };
  const fixes: Fix[] = [];
  for (const [declaration, { parameter, gain }] of [...kept].sort(([, a], [, b]) => b.gain - a.gain)) {
    const { origin } = declaration;
    const classChange = classChanges.get(declaration);
    const own =
      origin.type === 'added'
        ? (classChange?.holders ?? origin.elements)
        : origin.type === 'attribute'
          ? [origin.element]
          : [];
    fixes.push({
      declaration,
      to: current.values.get(declaration) ?? declaration.value,
      classChange,
      elements: await page.describe(own),
      explains: gain / Math.max(gains, before.distance.total),
      regions: own.length > 0 ? own.map(regionOf) : parameter.elements.map(regionOf).filter(Boolean),
    });
  }
  return fixes;
}

export async function unexplainedOf(
  { page }: Search,
  { before, aligned }: Record<'before' | 'aligned', Snapshot>,
  hidden: number[],
  leftovers: Leftover[],
): Promise<Unexplained[]> {
  const extras = hidden.flatMap((element) => {
    const region = before.layout[element] && overlap(before.layout[element], before.render);
    return region
      ? { kind: 'extra' as const, element, region, shown: before, offset: { x: 0, y: 0 }, by: undefined }
      : [];
  });
  const all = [...extras, ...leftovers.map((leftover) => ({ ...leftover, shown: aligned }))];
  const facts = await page.describe(all.map(({ element }) => element));
  return all.map(({ kind, element, region, shown, offset, by }, index) => {
    const [then, now] = [shown.layout[element], before.layout[element]];
    const moved =
      then && now ? { ...region, x: region.x + now.x - then.x, y: region.y + now.y - then.y } : region;
    return {
      kind,
      selector: facts[index]?.selector ?? '',
      region: overlap(moved, before.render) ?? region,
      crop: { region, offset, render: shown.render },
      by,
    };
  });
}
