/** Fixes the shape of words: their size, weight, family, case and spacing. */
import { areaOf, grown, overlap, union } from '../imaging/geometry';
import type { Finding } from '../imaging/matching';
import { BROKEN, type Mark } from './alignment';
import { hasUse, type Parameter } from './parameter';
import { EXACT, SAME_RENDERER, type Search } from './search';
import { type Arrangement, type Proposal, Solver } from './solver';

const PROPERTIES = [
  'font-size',
  'font-weight',
  'letter-spacing',
  'font-family',
  'text-transform',
  'font-style',
];
/** Two renderers' letters are less unlike than this. */
const CLEAR_MISFIT = 0.05;
const MISFIT_OF_LOST = 0.7;
/** Words that are nowhere in the mockup are most often other words, so only so many styles of them are tried. */
const MAX_LOST_STYLES = 2;
/** In pixels. One of these is near enough to most letter spacings for the words to be found. */
const USUAL_SPACINGS = [0, 1, 2, 3];

/** Some values to render, and the parameters that they change. */
type Guess = Arrangement & { changed: Parameter[]; merit: number };

/**
 * `tried` has the elements whose words are not to be looked at again. Words may be lost only because a line wraps
 * otherwise, so those are left until the layout is right and `withLost` says so.
 */
export async function fixTypography(search: Search, tried: Set<number>, withLost: boolean): Promise<void> {
  for (let lostStyles = 0; ;) {
    const off = (await search.marks()).filter(
      (mark) => isOff(mark, search.isForeign) && !tried.has(mark.element),
    );
    const weightOf = (style: Mark[]) => style.filter(({ finding }) => finding !== 'lost').length;
    const [style] = stylesOf(search, off).sort((a, b) => weightOf(b) - weightOf(a));
    if (!style || (weightOf(style) === 0 && (!withLost || lostStyles++ >= MAX_LOST_STYLES))) return;
    if (!(await fixStyle(search, style))) for (const { element } of style) tried.add(element);
  }
}

function isOff({ kind, region, finding }: Mark, isForeign: boolean): boolean {
  if (finding === 'blank' || (kind !== 'words' && kind !== 'field')) return false;
  if (finding === 'lost') return true;
  const stretch = Math.abs(finding.stretch - 1);
  const isStretched = stretch > (isForeign ? 0.035 : 0.008) && stretch * region.width > (isForeign ? 2 : 0.7);
  return isStretched || finding.misfit > (isForeign ? 3 : 1) * CLEAR_MISFIT;
}

/** Groups words whose type the same declarations set. */
function stylesOf({ page }: Search, marks: Mark[]): Mark[][] {
  const styles = new Map<string, Mark[]>();
  for (const mark of marks) {
    const winners = page.winners[mark.element]?.[0];
    const key = [
      page.inventory.elements[mark.element]?.fontSize,
      ...PROPERTIES.map((name) => winners?.get(name)?.id),
    ].join();
    styles.set(key, [...(styles.get(key) ?? []), mark]);
  }
  return [...styles.values()];
}

/** The words' widths choose the guesses, and a render of a few of the words chooses among those. */
async function fixStyle(search: Search, style: Mark[]): Promise<boolean> {
  const alignment = await search.alignment();
  const solver = new Solver(search, alignment, new Map(), (gap) => alignment.isWidth(gap));
  const from = solver.arrangementOf(search.current.values, search.current.layout);
  const samples = samplesOf(style);
  const before = meanMisfit(samples.map(({ finding }) => finding));
  const isLost = samples.every(({ finding }) => finding === 'lost');
  const spoilsNone = ({ costs }: Arrangement) =>
    costs.every((cost, gap) => cost < 2 * BROKEN || (from.costs[gap] ?? 0) > BROKEN / 4);

  const guessesAmong = async (
    start: Arrangement,
    parameters: Parameter[],
    earlier: Parameter[] = [],
  ): Promise<Guess[]> => {
    const proposals: Proposal[] = [];
    for (const parameter of parameters) proposals.push(...(await solver.propose(start, [parameter], 1)));
    return proposals
      .map((proposal) => ({ ...proposal, changed: [...earlier, proposal.parameter] }))
      .sort((a, b) => b.merit - a.merit);
  };
  const singles = async (isAdded: boolean) =>
    guessesAmong(from, await parametersFor(search, style, from, isAdded));
  /** Words that are spaced far otherwise are lost or mistaken, and so give no width to go by. */
  const spacings = async () => {
    const all = await parametersFor(search, style, from, false);
    const parameter = all.find(({ longhand }) => longhand === 'letter-spacing');
    if (parameter?.type !== 'number') return [];
    const { unit, longhand, pixels = 1 } = parameter;
    const numbers = USUAL_SPACINGS.flatMap(
      (spacing) =>
        search.conventions.numbersNear({ number: spacing / pixels, unit }, longhand, 0.3 / pixels)[0] ?? [],
    );
    const arrangements = await solver.arrange(numbers.map((number) => parameter.set(number)));
    return arrangements.map((arrangement) => ({ ...arrangement, changed: [parameter], merit: 0 }));
  };
  /** Another weight or family, and the size that it would need. */
  const pairs = async (keywords: Guess[]) => {
    const guesses: Guess[] = [];
    for (const keyword of keywords
      .filter(({ changed }) => /^font-(weight|family)$/.test(changed[0]?.longhand ?? ''))
      .slice(0, 5)) {
      const all = [
        ...(await parametersFor(search, style, keyword, false)),
        ...(await parametersFor(search, style, keyword, true)),
      ];
      const sizes = await guessesAmong(
        keyword,
        all.filter(({ longhand }) => longhand === 'font-size'),
        keyword.changed,
      );
      guesses.push(
        ...sizes
          .filter(spoilsNone)
          .slice(0, 1)
          .map((guess) => ({ ...guess, merit: guess.merit + keyword.merit })),
      );
    }
    return guesses.sort((a, b) => b.merit - a.merit);
  };

  let best: { guess?: Guess; misfit: number } = { misfit: Math.min(before / 2, 2 * CLEAR_MISFIT) };
  const isSettled = () => best.guess && best.misfit < (search.isForeign ? before / 3 : SAME_RENDERER);
  const fitsWidths = (guess: Guess) => spoilsNone(guess) && (isLost || guess.cost < from.cost + BROKEN);
  const render = async (guesses: Guess[]) => {
    for (const guess of guesses.slice(0, 4)) {
      if (isSettled()) return;
      const misfit = await misfitOf(search, guess, samples);
      // The earlier guess is the plainer one.
      if (misfit < best.misfit * (best.guess ? 0.8 : 1)) best = { guess, misfit };
    }
  };
  const declared = await singles(false);
  await render(declared.filter(fitsWidths));
  if (before > MISFIT_OF_LOST / 2) await render(await spacings());
  const added = isSettled() ? [] : await singles(true);
  await render(added.filter(fitsWidths));
  if (!isSettled() && !isLost)
    await render((await pairs([...declared, ...added].filter(spoilsNone))).filter(fitsWidths));

  // Words that were nearly right may only be drawn otherwise, unless they have now come out exact.
  const isClear = before > CLEAR_MISFIT && samples.some((mark) => isOff(mark, true));
  if (!best.guess || (!isClear && best.misfit > Math.min(SAME_RENDERER, EXACT * EXACT * before)))
    return false;
  const { values, changed } = best.guess;
  search.keep(
    await search.attempt(
      values,
      changed.flatMap(({ elements }) => elements),
    ),
    changed,
  );
  return true;
}

async function parametersFor(
  search: Search,
  style: Mark[],
  { values }: Arrangement,
  isAdded: boolean,
): Promise<Parameter[]> {
  const { parameters, page } = search;
  const own = style.map(({ element }) => element);
  if (isAdded) {
    const [elements = []] = search.groupsOf(own).sort((a, b) => b.length - a.length);
    return parameters.added(
      values,
      PROPERTIES.map((property) => ({ elements, property })),
    );
  }
  // A size may be relative to that of an ancestor.
  const ancestorsOf = (element: number): number[] =>
    element < 0 ? [] : [element, ...ancestorsOf(page.inventory.elements[element]?.parent ?? -1)];
  const ancestors = ancestorsOf(own[0] ?? 0);
  return parameters
    .declared(values)
    .filter((parameter) => hasUse(parameter, ({ setsType }) => setsType))
    .filter(({ elements, longhand }) =>
      (longhand === 'font-size' ? ancestors : own).some((element) => elements.includes(element)),
    );
}

/** A few that lie close together, the longest first. */
function samplesOf(style: Mark[]): Mark[] {
  const weightOf = ({ finding, region }: Mark) => region.width * (finding === 'lost' ? 0.01 : 1);
  const [first, ...others] = style.toSorted((a, b) => weightOf(b) - weightOf(a));
  if (!first) return [];
  const near = others.filter(
    ({ region, finding }) => finding !== 'lost' && areaOf(union(region, first.region)) < 40_000,
  );
  return [first, ...near.slice(0, 2)].sort((a, b) => a.position - b.position);
}

async function misfitOf(search: Search, { values, layout }: Arrangement, samples: Mark[]): Promise<number> {
  search.checkTime();
  const { renderer, current } = search;
  const { engine, mockup } = renderer.stage;
  const words = samples.flatMap(({ box }) => (layout[box] ? { region: layout[box] } : []));
  const region =
    words.length === 0
      ? undefined
      : overlap(grown(words.map((word) => word.region).reduce(union), 4), mockup);
  if (!region) return MISFIT_OF_LOST;
  return meanMisfit(
    await engine(
      'findLandmarks',
      mockup,
      await renderer.render(values, { render: current.render, region }),
      words,
    ),
  );
}

function meanMisfit(findings: Finding[]): number {
  return (
    findings.reduce(
      (sum, finding) => sum + (typeof finding === 'object' ? finding.misfit : MISFIT_OF_LOST),
      0,
    ) / findings.length
  );
}
