import { posix } from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { FileProblem } from '../base/errors';
import { DEVICES } from '../browser/views';
import { areaOf, scaled } from '../imaging/geometry';
import { pixelWork } from '../imaging/image-worker';
import { kindOf } from '../imaging/media-types';
import type { Size } from '../imaging/types';
import type { MadeBy } from '../log/media';
import { pageScaleOf, renderScaleFor, windowFor } from '../matching/framing';
import { parseSize, sourceArgument } from './media-arguments';
import { assertNotExcluded, keepSources, openSource, type Source } from './media-source';
import type { Findings } from './pages/match-findings';
import { type MatchFacts, reportMatch } from './pages/match-report';
import { prepareVisit, VISIT_ARGUMENTS } from './pages/visit';
import { defineTool, type Result, type ToolContext, type ToolEffects } from './tool';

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
    const guess =
      input.selector === undefined && input.device === undefined ? windowFor(mockup, input.scale) : undefined;
    const viewport = input.viewport ?? (guess && `${guess.width}x${guess.height}`);
    const window = { ...DEVICES[input.device ?? 'desktop'].viewport, ...parseSize(viewport) };
    const pageScale = input.selector === undefined ? pageScaleOf(mockup, window, input.scale) : undefined;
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
    const visit = await prepareVisit({ ...input, viewport, scale }, context);

    return {
      approval: visit.approval,
      async run(effects) {
        const started = performance.now();
        const warm = context.imaging.keepWarm();
        // These load, and the mockup is decoded, while the browser starts.
        const finder = import('./pages/match-findings');
        const decoded = pageScale === undefined ? undefined : context.imaging.readMockup(mockup, pageScale);
        decoded?.catch(() => undefined);
        const request = {
          ...visit.request,
          mockup,
          pageScale,
          decoded,
          selector: input.selector,
          scale: input.scale,
          started,
          seconds,
        };
        const visited = await visit
          .run(effects, {
            limitMs: seconds * 1000,
            onPage: async (session) =>
              pixelWork(
                source.label,
                async () => (await finder).findFixes(context, session, request),
                context.signal,
              ),
          })
          .finally(() => warm.dispose());
        const [findings] = visited.results;
        const facts = { problem: visited.problem, window, seconds, fixes: [], unexplained: [] };
        if (!findings) return { facts, isError: true };
        const { pictures, ...found } = findings;
        const kept = await keepPictures(context, effects, source, findings, {
          operation: 'match_page',
          input: {},
          sources: [],
        });
        return { ...kept, facts: { ...facts, ...found }, isError: visited.problem !== undefined };
      },
    };
  },
  report: reportMatch,
  label: ({ text, nameOf, isDone }) =>
    isDone
      ? t('Matched {0} to {1}', text('url'), nameOf('mockup'))
      : t('Match {0} to {1}', text('url'), nameOf('mockup')),
});

function sizeOf({ label, info: { mimeType, width, height } }: Source): Size {
  if (kindOf(mimeType) !== 'image' || !width || !height) throw new FileProblem(label, 'is not a picture');
  return { width, height };
}

async function keepPictures(
  context: ToolContext,
  effects: ToolEffects,
  mockup: Source,
  { pictures }: Findings,
  call: MadeBy,
): Promise<Omit<Result<MatchFacts>, 'facts'>> {
  const { madeBy, sources } = await keepSources(context, effects, call, [mockup]);
  const keep = (bytes: Uint8Array, name: string) =>
    effects.keep({ bytes, name: `${posix.parse(mockup.name).name}-${name}.png`, origin: 'tool', madeBy });
  const kept = [
    await keep(pictures.numbered, 'fixes'),
    ...(pictures.crops ? [await keep(pictures.crops, 'unexplained')] : []),
  ];
  return {
    sources,
    made: kept.map(({ part }) => (part.type === 'media' ? { ...part, look: true } : part)),
    notices: kept.flatMap(({ notices }) => notices),
  };
}
