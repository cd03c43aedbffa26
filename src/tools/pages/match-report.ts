/** What a match found, in words. */
import { oneLine } from '../../base/text';
import { formatShare } from '../../base/units';
import type { Size } from '../../imaging/types';
import type { Result } from '../tool';
import type { Findings } from './match-findings';
import { type PageFacts, report } from './report';

type Found = Omit<Findings, 'pictures'>;

/** With a problem in `page` there may have been nothing to match. `picture` is the id of the one with the numbers. */
export type MatchFacts = { page: PageFacts; picture?: string; window: Size; seconds: number } & Pick<
  Found,
  'fixes' | 'unexplained'
> &
  Partial<Found>;

const KINDS: Record<Found['unexplained'][number]['kind'], string> = {
  text: 'other text, or a font that the page has not loaded',
  picture: 'another picture',
  missing: 'the mockup has something here that the page does not',
  extra: 'not in the mockup',
  place: 'in another place',
  look: 'drawn otherwise',
};

export function reportMatch({ facts }: Result<MatchFacts>): string {
  const { page, fixes, unexplained, differingShare, shareAfter = 0, isTimeUp, seconds } = facts;
  // A font or a style sheet that did not load explains much.
  const loading = report({ facts: page });
  if (differingShare === undefined) return loading;
  const isSame = fixes.length + unexplained.length === 0;
  return [
    loading,
    isSame
      ? `The page matches the mockup${facts.isOtherRenderer ? ', but for how another renderer draws text' : ''}.`
      : fixes.length === 0
        ? `${formatShare(differingShare)} of the pixels differ, and no change to the CSS was seen to help.`
        : `${formatShare(differingShare)} of the pixels differ, and ${formatShare(shareAfter)} with ${fixes.length === 1 ? 'this fix' : `these ${fixes.length} fixes`}. No file was changed.`,
    ...fixes.map(describeFix),
    unexplained.length > 0 && 'Not explained, with crops of the mockup (left) and the page (right):',
    ...unexplained.map((each) => `${each.number}  ${describeUnexplained(each)}`),
    !!facts.moreUnexplained && `And ${facts.moreUnexplained} more.`,
    isTimeUp &&
      !isSame &&
      `The search ended after ${seconds} s. Make these fixes and match again, or give more seconds.`,
    framingOf(facts),
  ]
    .filter(Boolean)
    .join('\n');
}

function describeFix({
  number,
  selector,
  property,
  from,
  to,
  file,
  line,
  note,
  explains,
}: Found['fixes'][number]): string {
  const place = file && (line === undefined ? file : `${file}:${line}`);
  const share = `explains ${explains < 0.01 ? 'under 1' : Math.round(100 * explains)}%`;
  const columns = [
    number,
    oneLine(selector, 120),
    oneLine(`${property}: ${from} -> ${to}`, 400),
    place,
    share,
    note && `(${note})`,
  ];
  return columns
    .filter(Boolean)
    .map((column) => oneLine(String(column), 400))
    .join('  ');
}

export function describeUnexplained({
  kind,
  selector,
  region: { x, y, width, height },
  by,
}: Found['unexplained'][number]): string {
  const place = `${Math.round(x)},${Math.round(y)} ${Math.round(width)}x${Math.round(height)}`;
  return `${kind === 'missing' ? 'in ' : ''}${oneLine(selector, 120)}, ${place}: ${by ? describeMove(by) : KINDS[kind]}`;
}

function framingOf({ window, mockupScale, component }: MatchFacts): string {
  const shown = component === undefined ? 'the page' : oneLine(component, 120);
  return `The mockup was taken for ${shown} at ${Number(mockupScale?.toFixed(2))}x, in a window of ${window.width}x${window.height}. Places are in CSS pixels.`;
}

function describeMove({ axis, pixels }: NonNullable<Found['unexplained'][number]['by']>): string {
  const [forth, back] = axis === 'x' ? ['further right', 'further left'] : ['lower', 'higher'];
  return `${Math.abs(pixels)} px ${pixels > 0 ? forth : back} in the mockup, measured from what comes before it`;
}
