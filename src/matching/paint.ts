/** Fixes how things are painted once they are in place: colours, borders, radii, shadows and opacity. */
import { colorDistance } from '../imaging/engine/pixels';
import { areaOf, contains, grown, intersection, overlap, union, wholeOf } from '../imaging/geometry';
import { type Patch, SIDES } from '../imaging/matching';
import type { Mark } from './alignment';
import { valueIn } from './declarations';
import { fit, type Sample, type Site } from './fitting';
import type { Addition } from './additions';
import type { Parameter, Use } from './parameter';
import type { Part } from './parts';
import { LONGHANDS, type Paint } from './properties';
import type { Snapshot } from './renderer';
import { EXACT, hasRoughText, MIN_GAIN, type Search } from './search';
import { quantityOf, tokensOf } from './values';

/**
 * For each kind of part: how early it is looked at, since a wrong background makes all that lies on it differ too, the
 * share of it that its own style would change, and what could be declared for it.
 */
const PAINTS: Record<Paint, { priority: number; coverage: number; additions: string[] }> = {
  background: { priority: 6, coverage: 0.25, additions: ['background-color', 'opacity'] },
  picture: { priority: 2, coverage: 0.25, additions: ['opacity'] },
  text: { priority: 1.5, coverage: 0, additions: ['color'] },
  border: { priority: 1, coverage: 0.05, additions: ['border'] },
  corners: { priority: 1, coverage: 0.01, additions: ['border-radius'] },
  shadow: { priority: 1, coverage: 0.04, additions: ['box-shadow'] },
};

/** A parameter, and the parts that it paints and that differ. */
interface Suspect {
  parameter: Parameter;
  parts: number[];
  score: number;
}

/** After so many in a row that were not the cause, what is left is not paint. */
const MAX_FAILURES = 12;

export async function fixPaint(search: Search): Promise<void> {
  const tried = new Set<string>();
  const marks = await search.marks();
  const { parameters, renderer } = search;
  /** Where a property as it is written did nothing, a new rule or a single side of it will not either. */
  const hopeless = new Set<string>();
  const keysOf = ({ parameter, parts }: Suspect) =>
    parts.map((part) => `${part} ${parameter.type} ${parameter.longhand.replace(/^border.*-/, '')}`);
  for (let last; search.current !== last;) {
    const current = (last = search.current);
    const differing = current.parts.flatMap((part, index) =>
      evidenceOf(current, index) >= MIN_GAIN && isReadable(search, part, marks) ? index : [],
    );
    if (differing.length === 0) return;
    search.checkTime();
    const [patches, added] = await Promise.all([
      renderer.stage.engine('findPatches', renderer.goal, current.render, current.parts),
      parameters.added(
        current.values,
        additionsFor(
          search,
          differing.filter((part) => isCovered(current, part)),
        ),
      ),
    ]);
    const solid = differing.filter(
      (part) =>
        !isStrip(
          current.parts[part],
          patches.filter((patch) => patch.part === part),
          marks,
        ),
    );
    const suspects = [...parameters.declared(current.values), ...added]
      .flatMap((parameter) => suspectOf(search, parameter, solid) ?? [])
      .sort((a, b) => b.score - a.score);
    let failures = 0;
    // A value as it is written is tried before any new rule for the same parts.
    const writtenFor = (bold: Suspect) =>
      suspects.filter(
        (each) => each.parameter.boldness === 0 && keysOf(each).some((key) => keysOf(bold).includes(key)),
      );
    for (const suspect of new Set(
      suspects.flatMap((each) => (each.parameter.boldness > 0 ? [...writtenFor(each), each] : each)),
    )) {
      const { key, boldness } = suspect.parameter;
      if (tried.has(key) || (boldness > 0 && keysOf(suspect).every((each) => hopeless.has(each)))) continue;
      const outcome = await fixSuspect(search, suspect, patches);
      if (outcome === 'kept') break;
      tried.add(key);
      if (outcome === 'hopeless') for (const each of keysOf(suspect)) hopeless.add(each);
      if (++failures === MAX_FAILURES) return;
    }
  }
}

/** Text differs wherever it is drawn a little otherwise, so only its mean colour counts. */
function evidenceOf({ parts, distance }: Snapshot, part: number): number {
  return (parts[part]?.isText ? distance.tints[part]?.any : distance.parts[part]) ?? 0;
}

/** A colour can be read only where the mockup has the same thing. Elsewhere the best fit would be one that hides it. */
function isReadable({ page, current }: Search, { element, paint, regions }: Part, marks: Mark[]): boolean {
  const { start = 0, end = 0 } = page.inventory.elements[element] ?? {};
  const isOwn = (mark: Mark) =>
    paint === 'text' ? mark.element === element : mark.position >= start && mark.position <= end;
  const words = marks.filter((mark) => mark.kind !== 'edge' && mark.finding !== 'blank' && isOwn(mark));
  // Words that the frame cuts off cannot be looked for.
  const isCut = regions.every((region) => !contains(wholeOf(current.render), region));
  if (paint === 'text' && words.length === 0 && isCut) return false;
  // The edges of a box in the wrong colour may be lost, but not its words. With other words, all its edges must be there.
  const edges = marks.filter(
    (mark) => mark.kind === 'edge' && mark.element === element && mark.finding !== 'blank',
  );
  const isFound = ({ finding }: Mark) => finding !== 'lost';
  return (
    words.length === 0 ||
    words.some(isFound) ||
    (paint !== 'text' && edges.length > 1 && edges.every(isFound))
  );
}

/** A strip of a background whose own edges were not found is where a neighbour ends early. */
function isStrip(part: Part | undefined, patches: Patch[], marks: Mark[]): boolean {
  const isFound = marks.some(
    ({ element, finding }) => element === part?.element && typeof finding === 'object',
  );
  return (
    part?.paint === 'background' &&
    !isFound &&
    patches.every(({ region }) => Math.min(region.width, region.height) <= 16)
  );
}

function isCovered({ parts, distance }: Snapshot, part: number): boolean {
  return (distance.coverage[part] ?? 0) >= PAINTS[parts[part]?.paint ?? 'text'].coverage;
}

function paints({ longhand, element, isPseudo }: Use, part: Part): boolean {
  const kinds = LONGHANDS.get(longhand)?.paints;
  return element === part.element && kinds !== undefined && (isPseudo || kinds.includes(part.paint));
}

function suspectOf(
  { current, page }: Search,
  parameter: Parameter,
  differing: number[],
): Suspect | undefined {
  const elements = new Set(parameter.elements);
  const isPictureOnly = (part: Part) =>
    part.paint === 'picture' &&
    LONGHANDS.get(parameter.longhand)?.paints?.[0] === 'text' &&
    page.inventory.elements[part.element]?.tag !== 'svg';
  const painted = current.parts.flatMap((part, index) =>
    elements.has(part.element) && !isPictureOnly(part) && parameter.uses.some((use) => paints(use, part))
      ? index
      : [],
  );
  const isPseudo = parameter.uses.some((use) => use.isPseudo);
  const parts = painted.filter((part) => differing.includes(part) && (isPseudo || isCovered(current, part)));
  const isClear = (part: number) =>
    !current.parts[part]?.isText || (current.distance.tints[part]?.clear ?? 0) >= MIN_GAIN;
  if (parts.length === 0 || (!parts.some(isClear) && hasRoughText(current, parameter.elements)))
    return undefined;
  const evidence = parts.reduce(
    (sum, part) => sum + evidenceOf(current, part) * PAINTS[current.parts[part]?.paint ?? 'text'].priority,
    0,
  );
  const shown = painted.filter(
    (part) => current.parts[part]?.regions.some((region) => overlap(region, current.render)) ?? false,
  );
  const share = Math.min(1, parts.length / (shown.length || 1));
  // Opacity and a pseudo-element could explain any part, and seldom do.
  const isVague = parameter.longhand === 'opacity' || parameter.uses.every((use) => use.isPseudo);
  const doubt = (1 + 2 * parameter.boldness) * (isVague ? 8 : 1) * (parameter.type === 'color' ? 1 : 1.2);
  return { parameter, parts, score: (evidence * share) / doubt };
}

/** New rules for the few groups of parts that differ most. */
function additionsFor(search: Search, differing: number[]): Addition[] {
  const { parts, looks } = search.current;
  const groups = Object.entries(PAINTS).flatMap(([paint, { additions: properties }]) => {
    const own = differing.filter((part) => parts[part]?.paint === paint);
    const weightOf = (elements: number[]) =>
      own.reduce(
        (sum, part) =>
          sum + (elements.includes(parts[part]?.element ?? -1) ? evidenceOf(search.current, part) : 0),
        0,
      );
    return search
      .groupsOf(own.map((part) => parts[part]?.element ?? 0))
      .map((elements) => ({ elements, properties, weight: weightOf(elements) }));
  });
  return groups
    .sort((a, b) => b.weight - a.weight)
    .slice(0, 8)
    .flatMap(({ elements, properties }) => {
      const borders = looks[elements[0] ?? 0]?.borders ?? [];
      const sides = SIDES.filter((_, side) => (borders[side] ?? 0) > 0);
      const border = sides.length === 4 ? 'border' : `border-${sides[0] ?? ''}`;
      const own =
        properties[0] === 'border' && sides.length > 0 ? [`${border}-color`, `${border}-width`] : properties;
      return own.map((property) => ({ elements, property }));
    });
}

async function fixSuspect(search: Search, { parameter, parts }: Suspect, patches: Patch[]) {
  const { current } = search;
  const site = siteOf(search, parts, patches);
  if (!site) return 'hopeless';
  const { before, after } = await fit(search, parameter, site);
  // A render of a window alone can come out a little closer by chance.
  if (before.total - after.total < MIN_GAIN / 2 || after.own >= before.own) return 'hopeless';
  if (!isExplained(search, parameter, before, after))
    return after.own > 0.8 * before.own ? 'hopeless' : 'partial';
  if (before.tint.any > 0 && after.own > EXACT * before.own) {
    // Words that lie elsewhere in the mockup would fit best if they were faint.
    const { goal, stage } = search.renderer;
    const shapes = await stage.engine('describeShapes', goal, after.render, site.regions, 6);
    if (shapes.filter(({ misfit }) => misfit > 0.4).length > shapes.length / 3) return 'hopeless';
  }

  const next = await search.attempt(after.values, parameter.elements);
  const wrongOn = (snapshot: Snapshot, element: number) =>
    snapshot.parts.reduce(
      (sum, part, index) => sum + (part.element === element ? evidenceOf(snapshot, index) : 0),
      0,
    );
  const hasLoser = parameter.elements.some(
    (element) => wrongOn(next, element) > 1.2 * wrongOn(current, element) + 2 * MIN_GAIN,
  );
  if (hasLoser || current.distance.total - next.distance.total < MIN_GAIN) return 'partial';
  search.keep(next, [parameter]);
  // A colour can be read again, once what lies around it is right, only if it is known as one.
  await search.conventions.learnColors(
    tokensOf(valueIn(next.values, parameter.declaration)).map(({ text }) => text),
  );
  return 'kept';
}

/** A change that is as slight as two renderers differ must leave next to nothing, in a mockup that is exact elsewhere. */
function isExplained(
  { parameters, current }: Search,
  parameter: Parameter,
  before: Sample,
  after: Sample,
): boolean {
  const left = after.own / before.own;
  const changed = parameters.declared(after.values).find(({ key }) => key === parameter.key);
  const isText = before.tint.any > 0;
  const isSlight =
    (isText && before.tint.clear < MIN_GAIN) ||
    (changed !== undefined && isSlightChange(parameter, changed, isText));
  if (isSlight) return left < EXACT && !hasRoughText(current, parameter.elements);
  if (isText) return left < EXACT || after.tint.any < 0.3 * before.tint.any;
  if (after.values.get(parameter.declaration) === 'none') return left < EXACT;
  if (parameter.type === 'keyword' && parameter.longhand === 'box-shadow') return left < 0.4;
  // These have several numbers, so the first that is put right brings them only nearer.
  if (/shadow|image/.test(parameter.longhand) || parameter.type === 'keyword') return left < 0.7;
  return left < (parameter.longhand.endsWith('width') ? EXACT : parameter.type === 'color' ? 0.5 : 0.4);
}

function isSlightChange(from: Parameter, to: Parameter, isText: boolean): boolean {
  if (from.type === 'color' && to.type === 'color')
    return from.color[3] === to.color[3] && colorDistance(from.color, to.color) <= (isText ? 16 : 5);
  // An edge on half a pixel looks like a thin shadow.
  if (to.type === 'keyword' && to.longhand === 'box-shadow' && from.text === 'none')
    return tokensOf(to.text).reduce((sum, { text }) => sum + (quantityOf(text)?.number ?? 0), 0) < 4;
  if (from.type !== 'number' || to.type !== 'number' || from.longhand.endsWith('width')) return false;
  const change = Math.abs(to.number - from.number);
  return from.pixels === undefined ? change < 0.04 : change * from.pixels < 2;
}

/** A render costs by its area, so a value is read where its parts differ most. */
const [WINDOW_REACH, MAX_WINDOW] = [140, 100_000];

function siteOf({ current, renderer }: Search, parts: number[], patches: Patch[]): Site | undefined {
  const own = parts
    .toSorted((a, b) => (current.distance.parts[b] ?? 0) - (current.distance.parts[a] ?? 0))
    .flatMap((part) => {
      const { regions = [], paint } = current.parts[part] ?? {};
      if (paint === 'text') return regions.map((region) => ({ region, sample: { ...region, width: 1 } }));
      return patches.filter((patch) => patch.part === part).sort((a, b) => b.pixels - a.pixels);
    })
    .flatMap(({ region, sample }) => intersection(grown(region, 4), grown(sample, WINDOW_REACH)) ?? []);
  const regions: Site['regions'] = [];
  for (const region of own)
    if (regions.length === 0 || areaOf([...regions, region].reduce(union)) <= MAX_WINDOW)
      regions.push(region);
  // The squares that a value is read from reach beyond the regions.
  const window = regions.length > 0 ? overlap(grown(regions.reduce(union), 16), renderer.frame) : undefined;
  return window && { window, regions, parts };
}
