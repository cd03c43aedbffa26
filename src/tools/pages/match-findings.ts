/** Matches an open page, and gives what was found in the words of the project's source, with its pictures. */
import type { PageSession } from '../../browser/page-session';
import { styleSheetsOf } from '../../browser/style-sheets';
import type { Region } from '../../imaging/types';
import type { SourceFix } from '../../log/match';
import type { Declaration } from '../../matching/declarations';
import type { Fix } from '../../matching/findings';
import { match, shareOf } from '../../matching/match';
import { type DecodedReading, type MockupFile, placeComponent, placePage } from '../../matching/placement';
import type { Sources } from '../../matching/sources';
import type { ToolContext } from '../tool';
import type { PageAddress } from './address';
import { type Change, PageSources } from './sources/sources';

interface Request extends PageAddress {
  mockup: MockupFile;
  /** Empty for the mockup of a component. */
  readings: DecodedReading[];
  selector?: string;
  scale?: number;
  /** When the call began, as `performance.now()` gives it. */
  started: number;
  seconds: number;
  onProgress: (changes: number, share: number) => void;
}

export type Findings = Awaited<ReturnType<typeof findFixes>>;

/** Of the call's time: what is kept back for the last renders and the pictures, and the least that a slow page leaves the search. */
const [RESERVE_MS, LEAST_SHARE] = [3400, 0.35];

const MAX_UNEXPLAINED = 8;

export async function findFixes(context: ToolContext, session: PageSession, request: Request) {
  const { imaging } = context;
  const { mockup, started, seconds } = request;
  const [reading, ...others] = request.readings;
  const { clock } = session;
  const deadline = Math.max(
    started + seconds * 1000 - RESERVE_MS,
    clock.now() + seconds * 1000 * LEAST_SHARE,
  );
  const placement = reading
    ? await placePage(session, imaging, mockup, [reading, ...others])
    : await placeComponent(session, imaging, mockup, request);
  // The engine is idle while the styles are read. If this fails, so will the drawing.
  imaging.matching('loadMarks').catch(() => undefined);
  await session.secrets.cover(session.page);
  const sheets = await styleSheetsOf(session.page);
  const sources = new PageSources(context, request, sheets.sheets);
  const { before, after, ...found } = await match(session, placement, {
    engine: imaging.matching,
    sheets,
    sources: searchViewOf(sources),
    isTimeUp: () => clock.now() > deadline,
    onProgress: request.onProgress,
  });

  const placed = await placeFixes(sources, found.fixes);
  const fixes = placed.map((fix, index) => ({ number: index + 1, ...fix }));
  const unexplained = found.unexplained
    .slice(0, MAX_UNEXPLAINED)
    .map((each, index) => ({ number: fixes.length + index + 1, ...each }));
  const marks = [...fixes, ...unexplained].flatMap(({ number, region }) =>
    region ? { ...region, number } : [],
  );
  const crops = unexplained.map(({ number, crop }) => ({ number, ...crop }));
  const page = await imaging.matching('drawRender', before.render);
  return {
    fixes,
    unexplained: unexplained.map(({ number, kind, selector, region, by }) => ({
      number,
      kind,
      selector,
      region,
      by,
    })),
    moreUnexplained: found.unexplained.length - unexplained.length,
    differingShare: shareOf(before),
    shareAfter: shareOf(after),
    window: session.view.viewport,
    mockupScale: placement.scale,
    component: found.component,
    isOtherRenderer: found.isForeign,
    isTimeUp: found.isTimeUp,
    renders: found.renders,
    pictures: {
      page,
      numbered: marks.length > 0 ? await imaging.matching('drawRender', before.render, marks) : page,
      fixed: fixes.length > 0 ? await imaging.matching('drawRender', after.render) : undefined,
      crops: crops.length > 0 ? await imaging.matching('drawCrops', placement.mockup, crops) : undefined,
    },
  };
}

function searchViewOf(sources: PageSources): Sources {
  return {
    utilityOf: (served, classes) => sources.utilityOf(served, classes),
    async editing(served) {
      const source = await sources.sourceOf(served.sheet, served.declaration);
      // A rule whose file is not in the folder may still be the user's to change.
      return 'missing' in source && source.missing !== 'unknown' ? undefined : sources.sharing(served);
    },
  };
}

/** A class is changed in each place that writes it, and one such place may serve several groups of elements. */
async function placeFixes(sources: PageSources, fixes: Fix[]) {
  const placed = new Map<string, SourceFix & { explains: number; region?: Region }>();
  for (const fix of fixes) {
    const changes = changesOf(fix);
    for (const [index, change] of changes.entries()) {
      const each = await sources.place(change);
      const key = JSON.stringify(each.edit ? [each.file, each.edit] : [fix.declaration.id, each.note]);
      const same = placed.get(key) ?? { ...each, explains: 0 };
      placed.set(key, {
        ...same,
        explains: same.explains + fix.explains / changes.length,
        region: same.region ?? fix.regions[index],
      });
    }
  }
  return [...placed.values()].sort((a, b) => b.explains - a.explains);
}

function changesOf({ declaration, to, classChange, elements }: Fix): Change[] {
  const { origin, selector, property, value: from, isImportant } = declaration;
  if (origin.type === 'sheet') return [{ type: 'declaration', ...servedOf(origin), to, isShared: true }];
  if (origin.type === 'attribute')
    return elements.map((element) => ({ type: 'attribute', element, property, from, to }));
  if (classChange)
    return elements.map((element) => ({ type: 'class', element, property, from, to, ...classChange }));
  const beside = origin.beaten?.origin.type === 'sheet' ? servedOf(origin.beaten.origin) : undefined;
  return [{ type: 'rule', selector, property, from, to: isImportant ? `${to} !important` : to, beside }];
}

const servedOf = ({ sheet, node }: Extract<Declaration['origin'], { type: 'sheet' }>) => ({
  sheet,
  declaration: node,
});
