/** From an open page and a mockup to the changes that make the one look like the other. It writes no file. */
import { EaselError } from '../base/errors';
import type { PageSession } from '../browser/page-session';
import type { PageSheets } from '../browser/style-sheets';
import { areaOf, grown, wholeOf } from '../imaging/geometry';
import type { Mark } from './alignment';
import { Conventions } from './conventions';
import type { Declaration } from './declarations';
import { type Fix, fixesOf, type Unexplained, unexplainedOf } from './findings';
import { anchorAt, elementAt } from './framing';
import { fixLayout } from './layout';
import { isBend, leftoversOf } from './leftovers';
import { fixPaint } from './paint';
import { Parameters } from './parameters';
import type { Placement } from './placement';
import { tryNeighbours, tryRivals } from './refining';
import { photograph, Renderer, type Snapshot } from './renderer';
import { hasRoughText, Search, TimeIsUp } from './search';
import type { Sources } from './sources';
import { StyledPage } from './styled-page';
import { fixTypography } from './typography';
import { useClasses, useLineHeights, useVariables } from './wording';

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

export async function match(
  session: PageSession,
  placement: Placement,
  options: MatchOptions,
): Promise<Match> {
  const { search, component } = await startSearch(session, placement, options);
  const before = search.current;
  const isTimeUp = await runSearch(search, options.sources);
  await search.review();

  const aligned = search.current;
  const leftovers = await leftoversOf(search);
  const aids = [...search.kept].flatMap(([declaration, kept]) =>
    declaration.property === 'display' || isBend(search, kept, leftovers) ? declaration : [],
  );
  const hidden = aids.flatMap(({ property, origin }) =>
    property === 'display' && origin.type === 'added' ? origin.elements : [],
  );
  await search.withdraw(aids);
  const classChanges = await useClasses(search, options.sources);
  await useVariables(search);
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
  const area = grown({ ...wholeOf(mockup), ...origin }, MARGIN);
  const { inView } = await session.measure();
  const stage = { tab: session.page, engine, mockup, scale: session.view.scale, window: inView };
  // Finding the winners restyles every element, which can settle text that an earlier scale left a pixel off.
  const page = await StyledPage.open(session.page, sheets, area);
  const render = await photograph(stage, origin);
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
async function runSearch(search: Search, sources: Sources): Promise<boolean> {
  try {
    const triedWords = new Set<number>();
    const [triedSizes, refined] = [new Set<Declaration>(), new Set<Declaration>()];
    for (let round = 0, last; round < MAX_ROUNDS && search.current.values !== last; round++) {
      last = search.current.values;
      for (const fix of [
        () => fixTypography(search, triedWords, false),
        () => useLineHeights(search, sources, triedSizes),
        () => fixLayout(search),
        () => tryNeighbours(search, refined),
        () => search.linedUp(() => fixPaint(search)),
        () => fixTypography(search, triedWords, true),
      ])
        if (search.current.distance.total > 0) await fix();
      if (search.current.values === last) await tryRivals(search);
    }
    return false;
  } catch (error) {
    if (error instanceof TimeIsUp) return true;
    throw error;
  }
}

export const shareOf = ({ distance, render }: Snapshot): number => distance.pixels / areaOf(render);
