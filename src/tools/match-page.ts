import { posix } from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { EaselError, FileProblem } from '../base/errors';
import { sha256 } from '../base/hash';
import { formatShare, plural } from '../base/units';
import { type Device, DEVICES } from '../browser/views';
import { areaOf, scaled } from '../imaging/geometry';
import { pixelWork } from '../imaging/image-worker';
import { kindOf } from '../imaging/media-types';
import type { Size } from '../imaging/types';
import type { KeptMedia } from '../library/intake';
import { madeFrom, parentsOf } from '../library/lineage';
import { matchSchema } from '../log/match';
import type { MadeBy } from '../log/media';
import { pageScaleOf, readingsOf, renderScaleFor } from '../matching/framing';
import { parseSize, sourceArgument } from './media-arguments';
import { assertNotExcluded, keepSources, openSource, type Source } from './media-source';
import type { Findings } from './pages/match-findings';
import { describeUnexplained, type MatchFacts, reportMatch } from './pages/match-report';
import { factsOfPage } from './pages/report';
import { prepareVisit, VISIT_ARGUMENTS } from './pages/visit';
import { defineTool, type Made, type Result, type ToolContext, type ToolEffects } from './tool';

/** A call's seconds for a mockup of the usual window, and for the largest. */
const [SECONDS, MOST_SECONDS] = [10, 30];
const WINDOW_AREA = 1280 * 800;
/** In CSS pixels. */
const MAX_MOCKUP_AREA = 24_000_000;

export const matchPage = defineTool({
  name: 'match_page',
  title: 'Match Page',
  effect: 'reaches',
  offeredTo: 'everyone',
  summary: 'Find the CSS changes that make a page look like its mockup.',
  icon: 'wand',
  command: {
    name: 'match',
    arguments: ['mockup', 'url'],
    example: 'design/home.png localhost:5173',
    doing: 'Matching',
  },
  description:
    'Find the CSS changes that make a page match a mockup, each with its file and line, by trying them in a browser. ' +
    'Also names text, pictures and elements that differ. Edits nothing.',
  input: z.object({
    mockup: sourceArgument.describe('A media id or a path. A page or one component, at 1x to 3x.'),
    ...VISIT_ARGUMENTS,
    viewport: z.string().optional().describe("CSS pixels. Default: from the mockup's size."),
    scale: VISIT_ARGUMENTS.scale.describe("The mockup's pixels per CSS pixel."),
    selector: z.string().max(2000).optional().describe('A target: the component that the mockup shows.'),
    seconds: z.number().min(1).max(120).optional().describe(`Time limit. Default ${SECONDS}.`),
  }),
  async prepare(input, context) {
    const source = await openSource(context, input.mockup);
    assertNotExcluded(context, source);
    const mockup = { ...source, ...sizeOf(source) };
    const { window, readings } = framingOf(mockup, input);
    const pageScale = readings[0]?.scale;
    const area = pageScale === undefined ? WINDOW_AREA : areaOf(scaled(mockup, 1 / pageScale));
    if (area > MAX_MOCKUP_AREA)
      throw new FileProblem(
        source.label,
        `is over the ${MAX_MOCKUP_AREA / 1e6} million CSS pixels that can be matched. Match its parts`,
      );
    const seconds =
      input.seconds ?? Math.min(MOST_SECONDS, SECONDS * Math.max(1, Math.round(area / WINDOW_AREA)));
    // A component is first looked for at scale 1.
    const scale = pageScale === undefined ? 1 : renderScaleFor(mockup, pageScale);
    const visit = await prepareVisit(
      { ...input, viewport: `${window.width}x${window.height}`, scale },
      context,
    );

    return {
      approval: visit.approval,
      async run(effects) {
        const started = performance.now();
        const warm = context.imaging.keepWarm();
        // These load, and the mockup is decoded, while the browser starts.
        const finder = import('./pages/match-findings');
        const decoded = readings.map((each) => ({
          ...each,
          decoded: context.imaging.readMockup(mockup, each.scale),
        }));
        for (const each of decoded) each.decoded.catch(() => undefined);
        const request = {
          ...visit.request,
          mockup,
          readings: decoded,
          selector: input.selector,
          scale: input.scale,
          started,
          seconds,
          onProgress: (changes: number, share: number) =>
            effects.tell?.(`${formatShare(share)} differs with ${plural(changes, 'change')}`),
        };
        let afterFailure: Uint8Array | undefined;
        const visited = await visit
          .run<Findings | undefined>(effects, {
            limitMs: seconds * 1000,
            onPage: async (session) => {
              effects.tell?.('Comparing the page with the mockup');
              const find = async () => (await finder).findFixes(context, session, request);
              return pixelWork(source.label, find, context.signal);
            },
            onFailure: async (session) => void (afterFailure = (await session.capture()).png),
          })
          .finally(() => warm.dispose());
        const [findings] = visited.results;
        const page = factsOfPage(visit.request, { ...visited, results: [] }, undefined);
        const facts = { page, window, seconds, fixes: [], unexplained: [] };
        const shown = findings?.pictures.page ?? afterFailure;
        if (shown && context.isExcluded({ hash: sha256(shown) }))
          throw new EaselError('The page looks exactly like a picture that the user excluded.');
        if (findings) return resultOf(context, effects, source, findings, facts);
        const kept = shown && (await keepPicture(effects, source, 'page', shown, CALL));
        return { facts, made: kept && [toLookAt(kept)], isError: true };
      },
    };
  },
  report: reportMatch,
  label: ({ text, nameOf, isDone }) =>
    isDone
      ? t('Matched {0} to {1}', text('url'), nameOf('mockup'))
      : t('Match {0} to {1}', text('url'), nameOf('mockup')),
});

/** The window to open the page in, and the ways in which the mockup can show all of its width. */
function framingOf(
  mockup: Size,
  given: { viewport?: string; device?: Device; selector?: string; scale?: number },
) {
  const window = { ...DEVICES[given.device ?? 'desktop'].viewport, ...parseSize(given.viewport) };
  if (given.selector !== undefined) return { window, readings: [] };
  const guesses =
    given.viewport === undefined && given.device === undefined ? readingsOf(mockup, given.scale) : [];
  if (guesses[0]) return { window: guesses[0].window, readings: guesses };
  const scale = pageScaleOf(mockup, window, given.scale);
  return { window, readings: scale === undefined ? [] : [{ window, scale }] };
}

function sizeOf({ label, info: { mimeType, width, height } }: Source): Size {
  if (kindOf(mimeType) !== 'image' || !width || !height) throw new FileProblem(label, 'is not a picture');
  return { width, height };
}

const CALL = madeFrom('match_page', []);

function keepPicture({ keep }: ToolEffects, mockup: Source, what: string, bytes: Uint8Array, madeBy: MadeBy) {
  return keep({ bytes, name: `${posix.parse(mockup.name).name}-${what}.png`, origin: 'tool', madeBy });
}

const idOf = (kept: KeptMedia | undefined) => (kept?.part.type === 'media' ? kept.part.media.id : undefined);
const toLookAt = ({ part }: KeptMedia): Made => (part.type === 'media' ? { ...part, look: true } : part);

/** The numbered picture has the findings in its record, so that its card and the viewer can show them. */
async function resultOf(
  context: ToolContext,
  effects: ToolEffects,
  mockup: Source,
  { pictures, ...found }: Findings,
  facts: MatchFacts,
): Promise<Result<MatchFacts>> {
  const keep = async (what: string, bytes: Uint8Array | undefined, madeBy: MadeBy) =>
    bytes && keepPicture(effects, mockup, what, bytes, madeBy);
  const { madeBy, sources } = await keepSources(context, effects, CALL, [mockup]);
  const page = await keep('page', pictures.page, CALL);
  const fixed = await keep('fixed', pictures.fixed, CALL);

  const { fixes, shareAfter } = found;
  const unexplained = found.unexplained.map((each) => ({
    number: each.number,
    text: describeUnexplained(each),
  }));
  const isSame = fixes.length + unexplained.length === 0;
  const ids = { mockup: parentsOf({ madeBy })[0], page: idOf(page), fixed: idOf(fixed) };
  const fromBoth = { ...madeBy, sources: [...madeBy.sources, { id: ids.page }] };
  const match = matchSchema.safeParse({ fixes, unexplained, shareAfter, ...ids }).data;
  const differingShare = isSame ? 0 : found.differingShare;
  const numbered = await keep('fixes', pictures.numbered, { ...fromBoth, facts: { differingShare, match } });
  const crops = await keep('unexplained', pictures.crops, fromBoth);

  const kept = [page, fixed, numbered, crops].filter((each) => each !== undefined);
  return {
    facts: { ...facts, ...found, picture: idOf(numbered) },
    sources,
    made: kept.map((each) => (!isSame && (each === numbered || each === crops) ? toLookAt(each) : each.part)),
    notices: kept.flatMap(({ notices }) => notices),
    isError: facts.page.problem !== undefined,
  };
}
