/** From an open page and a mockup to the changes that make the one look like the other. It writes no file. */
import { EaselError } from '../base/errors';
import type { PageSession } from '../browser/page-session';
import type { PageSheets } from '../browser/style-sheets';
import { areaOf, overlap } from '../imaging/geometry';
import type { Crop } from '../imaging/matching';
import type { Region } from '../imaging/types';
import type { Mark } from './alignment';
import { Conventions } from './conventions';
import type { Declaration } from './declarations';
import { anchorAt, elementAt } from './framing';
import { fixLayout } from './layout';
import { isBend, type Leftover, leftoversOf } from './leftovers';
import { fixPaint } from './paint';
import { Parameters } from './parameters';
import type { Placement } from './placement';
import { photograph, Renderer, type Snapshot } from './renderer';
import { hasRoughText, Search, TimeIsUp } from './search';
import type { Sources } from './sources';
import { type ElementFacts, StyledPage } from './styled-page';
import { fixTypography } from './typography';
import { type ClassChange, useClasses, withVariables } from './wording';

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

interface Unexplained {
  kind: Leftover['kind'];
  selector: string;
  /** On the page as it is. */
  region: Region;
  /** Its place in the mockup, and a render in which the page is lined up with that. */
  crop: Omit<Crop, 'number'>;
  /** How far the mockup has it from what comes before it, if that is what differs. */
  by?: Leftover['by'];
}

export interface Match {
  fixes: Fix[];
  unexplained: Unexplained[];
  before: Snapshot;
  after: Snapshot;
  isForeign: boolean;
  isTimeUp: boolean;
  /** Of the component, if the mockup shows one. */
  component?: string;
  renders: number;
}

export interface MatchOptions {
  engine: Renderer['stage']['engine'];
  sheets: PageSheets;
  sources: Sources;
  isTimeUp(): boolean;
  /** How many changes are kept so far, and the share of the pixels that still differ. */
  onProgress(changes: number, share: number): void;
}

/** Elements this far outside the mockup's frame may move into it. */
const MARGIN = 300;
const MAX_ROUNDS = 4;
const MAX_UNEXPLAINED = 8;

export async function match(
  session: PageSession,
  placement: Placement,
  options: MatchOptions,
): Promise<Match> {
  const { search, component } = await startSearch(session, placement, options);
  const before = search.current;
  const isTimeUp = await runSearch(search);
  await search.review();

  const aligned = search.current;
  const leftovers = await leftoversOf(search);
  const withdrawn = [...search.kept].filter(
    ([{ property }, kept]) => property === 'display' || isBend(search, kept, leftovers),
  );
  for (const [declaration] of withdrawn) search.kept.delete(declaration);
  if (withdrawn.length > 0) {
    const values = search.parameters.without(
      aligned.values,
      withdrawn.map(([declaration]) => declaration),
    );
    search.current = await search.attempt(
      values,
      withdrawn.flatMap(([, { parameter }]) => parameter.elements),
    );
  }
  const classChanges = await useClasses(search, options.sources);
  const named = await withVariables(search, search.current.values);
  if (named !== search.current.values) {
    const changed = [...search.kept].filter(
      ([declaration]) => named.get(declaration) !== search.current.values.get(declaration),
    );
    const next = await search.attempt(
      named,
      changed.flatMap(([, { parameter }]) => parameter.elements),
    );
    if (next.distance.total <= search.current.distance.total) search.current = next;
  }

  const hidden = withdrawn.flatMap(([{ property, origin }]) =>
    property === 'display' && origin.type === 'added' ? origin.elements : [],
  );
  return {
    fixes: await fixesOf(search, before, classChanges),
    unexplained: await unexplainedOf(search, { before, aligned }, hidden, leftovers),
    before,
    after: search.current,
    isForeign: hasRoughText(aligned),
    isTimeUp,
    component,
    renders: search.renderer.count,
  };
}

async function startSearch(
  session: PageSession,
  { mockup, origin, isComponent }: Placement,
  options: MatchOptions,
) {
  const { engine, sheets, sources } = options;
  const frame = { ...origin, width: mockup.width, height: mockup.height };
  const area = {
    x: frame.x - MARGIN,
    y: frame.y - MARGIN,
    width: frame.width + 2 * MARGIN,
    height: frame.height + 2 * MARGIN,
  };
  const { inView } = await session.measure();
  const stage = { tab: session.page, engine, mockup, scale: session.view.scale, window: inView };
  const [render, page] = await Promise.all([
    photograph(stage, origin),
    StyledPage.open(session.page, sheets, area),
  ]);
  const renderer = new Renderer({ ...stage, page }, origin);
  const [first, conventions] = await Promise.all([
    renderer.snapshot(new Map(), render),
    Conventions.of(page),
  ]);
  if (first.layout.every((box) => !box)) throw new EaselError('The page is empty.');

  const byNode = new Map(
    page.declarations.all.flatMap((each) => (each.origin.type === 'sheet' ? [[each.origin.node, each]] : [])),
  );
  const parameters = await Parameters.of(page, conventions, async ({ origin: from }) => {
    const twins =
      from.type === 'sheet' ? await sources.editing({ sheet: from.sheet, declaration: from.node }) : [];
    return twins?.flatMap(({ declaration }) => byNode.get(declaration) ?? []);
  });
  const search: Search = new Search(renderer, parameters, conventions, first, {
    isTimeUp: () => options.isTimeUp(),
    onKept: () => options.onProgress(search.kept.size, shareOf(search.current)),
  });
  const marks = first.distance.total > 0 ? await search.marks() : [];
  assertAlike(marks);
  if (!isComponent) return { search };

  const element = elementAt(renderer.frame, first.layout, page.inventory.elements.length);
  const anchor = anchorAt(marks);
  if (anchor) {
    renderer.anchor = anchor;
    search.current = await renderer.snapshot(new Map());
  }
  return { search, component: (await page.describe([element]))[0]?.selector };
}

/** Between two pages that have little in common, any change that happens to help would be a false fix. */
function assertAlike(marks: Mark[]): void {
  const shown = marks.filter(({ finding }) => finding !== 'blank');
  const found = shown.filter(({ finding }) => finding !== 'lost');
  if (shown.length >= 10 && found.length < 0.3 * shown.length)
    throw new EaselError(
      `The mockup has only ${found.length} of the page's ${shown.length} words and edges, so the two are too unlike to match. ` +
        'Capture the page to see whether it shows the right screen, and check the viewport and the scale.',
    );
}

/** Type moves things, and paint can be read only where they lie right. Resolves to whether the time ran out. */
async function runSearch(search: Search): Promise<boolean> {
  try {
    const triedWords = new Set<number>();
    for (let round = 0, last; round < MAX_ROUNDS && search.current.values !== last; round++) {
      last = search.current.values;
      for (const fix of [
        () => fixTypography(search, triedWords),
        () => fixLayout(search),
        () => search.linedUp(() => fixPaint(search)),
      ])
        if (search.current.distance.total > 0) await fix();
      if (search.current.values === last) await search.tryRivals();
    }
    return false;
  } catch (error) {
    if (error instanceof TimeIsUp) return true;
    throw error;
  }
}

export const shareOf = ({ distance, render }: Snapshot): number => distance.pixels / areaOf(render);

async function fixesOf(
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
    const own =
      origin.type === 'added' ? origin.elements : origin.type === 'attribute' ? [origin.element] : [];
    fixes.push({
      declaration,
      to: current.values.get(declaration) ?? declaration.value,
      classChange: classChanges.get(declaration),
      elements: await page.describe(own),
      explains: gain / Math.max(gains, before.distance.total),
      regions: own.length > 0 ? own.map(regionOf) : parameter.elements.map(regionOf).filter(Boolean),
    });
  }
  return fixes;
}

async function unexplainedOf(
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
  const all = [...extras, ...leftovers.map((leftover) => ({ ...leftover, shown: aligned }))].slice(
    0,
    MAX_UNEXPLAINED,
  );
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
