import { t } from '@vscode/l10n';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { sha256 } from '../base/hash';
import type { Framing, Picture } from '../browser/picture';
import { madeFrom } from '../library/lineage';
import type { MadeBy } from '../log/media';
import { type PageAddress, pathOf } from './pages/address';
import { factsOfPage, type PageFacts, report } from './pages/report';
import { prepareVisit, VISIT_ARGUMENTS, VISIT_LIMITS, type Visited, type VisitRequest } from './pages/visit';
import { defineTool, type Result, type Tool, type ToolContext, type ToolEffects } from './tool';

export function capturePage(limits = VISIT_LIMITS): Tool<PageFacts> {
  return defineTool({
    name: 'capture_page',
    title: 'Capture Page',
    effect: 'reaches',
    offeredTo: 'everyone',
    summary: 'Take a picture of a web page or an HTML file, with its console errors.',
    icon: 'device-camera',
    command: {
      name: 'capture',
      arguments: ['url'],
      example: 'localhost:5173 --viewport 390x844 --full-page --path shots/home.png',
      doing: 'Capturing',
    },
    description:
      'Screenshot a web page in a fresh headless browser. You see it, with its console errors and failed requests.',
    input: z.object({
      ...VISIT_ARGUMENTS,
      fullPage: z.boolean().optional(),
      selector: z.string().max(2000).optional().describe('A target: capture only this element.'),
    }),
    async prepare(input, context) {
      const visit = await prepareVisit(input, context, limits);
      const framing = { fullPage: input.fullPage, selector: input.selector };
      return {
        approval: visit.approval,
        async run(effects) {
          const visited = await visit.run(effects, {
            onPage: (session) => session.capture(framing),
            onFailure: (session) => session.capture(),
          });
          const request = { ...visit.request, ...framing };
          return resultOf(context, effects, request, visited, madeFrom('capture_page', [], input));
        },
      };
    },
    report,
    label: ({ text, isDone }) => (isDone ? t('Captured {0}', text('url')) : t('Capture {0}', text('url'))),
  });
}

async function resultOf(
  context: ToolContext,
  { keep }: ToolEffects,
  request: VisitRequest & Framing,
  attempt: Visited<Picture>,
  madeBy: MadeBy,
): Promise<Result<PageFacts>> {
  const {
    results: [picture],
    problem,
  } = attempt;
  const hash = picture && sha256(picture.png);
  if (hash && context.isExcluded({ hash }))
    throw new EaselError('The page looks exactly like a picture that the user excluded.');
  const same = context.media().findLast((media) => media.hash === hash);
  const facts = factsOfPage(request, attempt, same?.id);
  if (!picture) return { facts, isError: true };
  const { part, notices } = await keep({
    bytes: picture.png,
    name: fileNameFor(request),
    origin: 'tool',
    madeBy,
  });
  if (part.type === 'unsaved') return { facts, made: [part], isError: true };
  return { facts, made: [{ ...part, look: true }], notices, isError: problem !== undefined };
}

function fileNameFor({ url, file }: PageAddress): string {
  const words =
    (file?.path ?? `${url.host}/${pathOf(url)}`).replace(/\.\w+$/, '').match(/[\p{L}\p{N}]+/gu) ?? [];
  return `${[...words.slice(0, 8), 'capture'].join('-')}.png`;
}
