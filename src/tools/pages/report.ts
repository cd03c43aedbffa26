/** What a model or a user reads of a capture. */
import { oneLine } from '../../base/text';
import type { Capture, CaptureRequest, Picture } from '../../browser/capture';
import { elideBase64 } from '../../imaging/base64';
import type { PageAccess } from './access';
import { FOLDER_ORIGIN, type PageAddress } from './address';

/** Of origins in a question, and of lines in each list of a result. */
export const MAX_LISTED = 20;

export type PageRequest = CaptureRequest & PageAddress;

export interface Attempt extends Capture {
  access: PageAccess;
}

const FOLDER_ADDRESS = new RegExp(String.raw`${FOLDER_ORIGIN}/([^\s?#:'")]*)`, 'g');

/** `sameAs` is the id of an earlier picture with the same pixels. */
export function reportOf(request: PageRequest, attempt: Attempt, sameAs: string | undefined): string {
  const { picture, problem, url, errors, failures, pending, access } = attempt;
  const root = request.file?.root ?? '';
  // The folder's files go by their paths.
  const asPath = (_: string, path: string) => root + path.replace(/(^|\/)$/, '$1index.html');
  const line = (text: string) => oneLine(elideBase64(text.replace(FOLDER_ADDRESS, asPath)), 600);
  const list = (heading: string, items: string[]) => {
    if (items.length === 0) return [];
    const more = items.length > MAX_LISTED ? [`- and ${items.length - MAX_LISTED} more`] : [];
    return [`${heading}:`, ...items.slice(0, MAX_LISTED).map((item) => `- ${line(item)}`), ...more];
  };

  const failed = [...failures]
    .filter(([address]) => !access.refusals.has(address.replace(/#.*/, '')))
    .map(([address, reason]) => `${reason} ${address}`);
  const refused = [
    ...[...access.refusals].map(([address, why]) => `${line(address)} ${why}`),
    ...access.refusedEndpoints.map(
      (endpoint) => `A connection to ${endpoint}, which the user has not allowed`,
    ),
  ];
  const showsAll = request.fullPage || request.selector !== undefined;
  return [
    problem && `${line(request.url.href)}: ${problem}`,
    ...(picture ? describe(request, line(url), picture) : []),
    ...list(
      'Still cut, since they scroll by themselves',
      picture && showsAll ? picture.scrollAreas.map(describeArea) : [],
    ),
    sameAs && `Its pixels are the same as in ${sameAs}.`,
    ...list('Console errors', errors),
    ...list('Failed requests', failed),
    ...list(`Not in ${line(root)}, so taken from above it`, [...(access.site?.fromAbove ?? [])]),
    ...list('Not loaded', refused),
    access.wantedOrigins.size + access.refusedEndpoints.length > 0 &&
      'To ask the user for an origin, capture a URL of it.',
    ...list('Still loading', pending),
    picture &&
      errors.length + failed.length + refused.length === 0 &&
      !problem &&
      'No console errors or failed requests.',
  ]
    .filter(Boolean)
    .join('\n');
}

function describe(
  { viewport, scale, colorScheme, fullPage, selector }: CaptureRequest,
  address: string,
  picture: Picture,
): (string | false | undefined)[] {
  const { title, page, shown, scrollAreas, hasGaps, isCut, isChanging } = picture;
  const settings = [
    `viewport ${viewport.width}x${viewport.height}`,
    scale !== 1 && `scale ${scale}`,
    colorScheme === 'dark' && 'dark',
  ];
  const isWhole = selector === undefined;
  const isWindow = isWhole && !fullPage;
  const main = scrollAreas.find(({ isMain }) => isMain);
  return [
    `Captured ${address}${title && ` ("${oneLine(title, 200)}")`}, ${settings.filter(Boolean).join(', ')}.`,
    !isWhole && `The element is at x ${shown.x}, y ${shown.y} of the page, in CSS pixels.`,
    isWindow &&
      page.height > viewport.height &&
      `The page is ${page.height} pixels high. fullPage shows all of it.`,
    isWindow && main && `${describeArea(main)}. fullPage shows all of it.`,
    isWhole &&
      page.width > viewport.width &&
      `The page is ${page.width} pixels wide, so it scrolls sideways.`,
    isCut && `It is too large for one picture, which has its first ${shown.width}x${shown.height} pixels.`,
    hasGaps && 'Parts that the page draws only near its window may be blank. Capture those with selector.',
    isChanging && 'Its scripts kept changing it, so another capture may differ.',
  ];
}

function describeArea({ name, below, beside }: Picture['scrollAreas'][number]): string {
  const hidden = [
    below > 0 && `${below} more pixels of height`,
    beside > 0 && `${beside} more pixels of width`,
  ];
  return `${oneLine(name, 100)} has ${hidden.filter(Boolean).join(' and ')}`;
}
