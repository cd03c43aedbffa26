/** What a capture found, as data and in words. */
import { oneLine } from '../../base/text';
import type { Framing, Picture } from '../../browser/picture';
import { quoted } from '../../browser/targets';
import type { View } from '../../browser/views';
import { elideBase64 } from '../../imaging/base64';
import type { Region } from '../../imaging/types';
import type { Result } from '../tool';
import { FOLDER_ORIGIN } from './address';
import { nameOfView } from './sheet';
import type { Visited, VisitRequest } from './visit';

/** Of lines in each list of a result. */
const MAX_LISTED = 20;

const FOLDER_ADDRESS = new RegExp(String.raw`${FOLDER_ORIGIN}/([^\s?#:'")]*)`, 'g');

export type PageFacts = ReturnType<typeof factsOfPage>;

/** The folder's files go by their paths. `sameAs` is the id of an earlier picture with the same pixels. */
export function factsOfPage(
  request: VisitRequest & Framing,
  attempt: Visited<Picture>,
  sameAs: string | undefined,
  /** Where each view lies, if the picture is a sheet. */
  cells: Region[] = [],
) {
  const {
    results: [picture],
    problem,
    errors,
    failures,
    pending,
    access,
  } = attempt;
  const {
    views: [view],
    fullPage = false,
    selector,
  } = request;
  const root = request.file?.root ?? '';
  const asPath = (_: string, path: string) => root + path.replace(/(^|\/)$/, '$1index.html');
  const line = (text: string) => oneLine(elideBase64(text.replace(FOLDER_ADDRESS, asPath)), 600);
  return {
    request: { url: line(request.url.href), ...view, fullPage, selector },
    url: line(attempt.url),
    problem,
    picture: picture && { ...picture, png: undefined },
    sheet: cells.flatMap((cell, index) => {
      const [shown, each] = [request.views[index], attempt.results[index]];
      return shown && each ? { ...shown, cell, picture: { ...each, png: undefined } } : [];
    }),
    stepsRun: attempt.stepsRun,
    notes: attempt.notes.map(line),
    sameAs,
    consoleErrors: errors.map(line),
    failedRequests: [...failures]
      .filter(([address]) => !access.refusals.has(address.replace(/#.*/, '')))
      .map(([address, reason]) => ({ url: line(address), reason })),
    refusedRequests: [...access.refusals].map(([address, why]) => ({ url: line(address), why })),
    refusedConnections: access.refusedEndpoints,
    wantedOrigins: [...access.wantedOrigins],
    root: line(root),
    fromAboveRoot: [...(access.site?.fromAbove ?? [])],
    stillLoading: pending.map(line),
    signInNotes: attempt.signInNotes,
  };
}

export function report({ facts }: Result<PageFacts>): string {
  const { request, problem, picture, sameAs, consoleErrors, refusedConnections } = facts;
  const failed = facts.failedRequests.map(({ url, reason }) => `${reason} ${url}`);
  const refused = [
    ...facts.refusedRequests.map(({ url, why }) => `${url} ${why}`),
    ...refusedConnections.map((endpoint) => `A connection to ${endpoint}, which the user has not allowed`),
  ];
  return [
    problem && `${request.url}: ${problem}`,
    ...describePicture(facts),
    ...facts.notes.slice(0, MAX_LISTED),
    ...facts.signInNotes,
    sameAs && `Its pixels are the same as in ${sameAs}.`,
    ...list('Console errors', consoleErrors),
    ...list('Failed requests', failed),
    ...list(`Not in ${facts.root}, so taken from above it`, facts.fromAboveRoot),
    ...list('Not loaded', refused),
    facts.wantedOrigins.length + refusedConnections.length > 0 &&
      'To ask the user for an origin, capture a URL of it.',
    ...list('Still loading', facts.stillLoading),
    picture &&
      consoleErrors.length + failed.length + refused.length === 0 &&
      !problem &&
      'No console errors or failed requests.',
  ]
    .filter(Boolean)
    .join('\n');
}

function list(heading: string, items: string[]): string[] {
  if (items.length === 0) return [];
  const more = items.length > MAX_LISTED ? [`- and ${items.length - MAX_LISTED} more`] : [];
  return [`${heading}:`, ...items.slice(0, MAX_LISTED).map((item) => `- ${oneLine(item, 800)}`), ...more];
}

type Line = string | false | undefined;

function describePicture({ request, url, picture, sheet, stepsRun }: PageFacts): Line[] {
  if (!picture) return [];
  const captured = `Captured ${url}${picture.title && ` (${quoted(picture.title)})`}`;
  if (sheet.length === 0) {
    const { device, viewport, scale, colorScheme } = request;
    const settings = [
      device,
      `viewport ${viewport.width}x${viewport.height}`,
      scale !== 1 && `scale ${scale}`,
      colorScheme === 'dark' && 'dark',
    ];
    return [
      `${captured}, ${settings.filter(Boolean).join(', ')}.`,
      ...describeView(request, request, picture),
    ];
  }
  return [
    `${captured} as a sheet of ${sheet.length} views.`,
    stepsRun > 0 &&
      'The steps ran once, in the first. The others show the page that they left, switched without a reload.',
    ...sheet.map(({ cell: { x, y, width, height }, ...view }) =>
      [
        `- ${nameOfView(view)}: at x ${x}, y ${y}, ${width}x${height}.`,
        ...describeView(request, view, view.picture),
      ]
        .filter(Boolean)
        .join(' '),
    ),
  ];
}

function describeView(
  { fullPage, selector }: Framing,
  { viewport }: View,
  picture: Omit<Picture, 'png'>,
): Line[] {
  const { page, shown, layoutWidth, overflow, scrollAreas, hasGaps, isCut, isChanging } = picture;
  const isWhole = selector === undefined;
  const isWindow = isWhole && !fullPage;
  const main = scrollAreas.find(({ isMain }) => isMain);
  const sticksOut = overflow.map((each) => `${oneLine(each.selector, 200)} by ${each.by}`).join(', ');
  return [
    !isWhole && `The element is at x ${shown.x}, y ${shown.y} of the page, in CSS pixels.`,
    isWindow &&
      page.height > shown.height + 1 &&
      `The page is ${page.height} pixels high. fullPage shows all of it.`,
    isWindow && main && `${describeArea(main)}. fullPage shows all of it.`,
    layoutWidth > viewport.width &&
      `It is laid out ${layoutWidth} pixels wide and shrunk to fit, for lack of <meta name="viewport" content="width=device-width">.`,
    isWhole &&
      page.width > layoutWidth &&
      `The page is ${page.width} pixels wide, so it scrolls sideways.${sticksOut && ` Past its edge, in pixels: ${sticksOut}.`}`,
    isCut && `It is too large for one picture, which has its first ${shown.width}x${shown.height} pixels.`,
    hasGaps && 'Parts that the page draws only near its window may be blank. Capture those with selector.',
    isChanging && 'Its scripts kept changing it, so another capture may differ.',
    ...list('Still cut, since they scroll by themselves', isWindow ? [] : scrollAreas.map(describeArea)),
  ];
}

function describeArea({ name, below, beside }: Picture['scrollAreas'][number]): string {
  const hidden = [
    below > 0 && `${below} more pixels of height`,
    beside > 0 && `${beside} more pixels of width`,
  ];
  return `${oneLine(name, 100)} has ${hidden.filter(Boolean).join(' and ')}`;
}
