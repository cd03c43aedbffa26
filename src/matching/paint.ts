/** Fixes how things are painted once they are in place: colours, borders, radii, shadows and opacity. */
import { areaOf, grown, intersection, overlap, union } from '../imaging/geometry';
import type { Patch } from '../imaging/matching';
import type { Mark } from './alignment';
import { fit, type Site } from './fitting';
import type { Addition, Parameter, Use } from './parameters';
import type { Part } from './parts';
import { LONGHANDS, type Paint } from './properties';
import type { Snapshot } from './renderer';
import { MIN_GAIN, type Search } from './search';

/**
 * For each kind of part: how early it is looked at, since a wrong background makes all that lies on it differ too, the
 * share of it that its own style would change, and what could be declared for it.
 */
const PAINTS: Record<Paint, { priority: number; coverage: number; additions: string[] }> = {
  background: { priority: 6, coverage: 0.25, additions: ['background-color', 'opacity'] },
  picture: { priority: 2, coverage: 0.25, additions: ['opacity'] },
  text: { priority: 1.5, coverage: 0, additions: ['color'] },
  border: { priority: 1, coverage: 0.05, additions: ['border-color', 'border-width', 'border'] },
  corners: { priority: 1, coverage: 0.01, additions: ['border-radius'] },
  shadow: { priority: 1, coverage: 0.04, additions: ['box-shadow'] },
};

/** A parameter, and the parts that it paints and that differ. */
interface Suspect {
  parameter: Parameter;
  parts: number[];
  score: number;
}

/** `tried` has the keys of the parameters that were not the cause. */
export async function fixPaint(search: Search, tried: Set<string>): Promise<void> {
  const marks = await search.marks();
  for (;;) {
    const { current, parameters } = search;
    const differing = current.parts.flatMap((part, index) =>
      (current.distance.parts[index] ?? 0) >= MIN_GAIN && isReadable(search, part, marks) ? index : [],
    );
    if (differing.length === 0) return;
    search.checkTime();
    const { engine, mockup } = search.renderer.stage;
    const [patches, added] = await Promise.all([
      engine('findPatches', mockup, current.render, current.parts),
      parameters.added(current.values, additionsFor(search, differing.filter((part) => isCovered(current, part)))),
    ]);
    const suspects = [...parameters.declared(current.values), ...added]
      .flatMap((parameter) => suspectOf(search, parameter, differing) ?? [])
      .sort((a, b) => b.score - a.score);
    for (const suspect of suspects) {
      const { key } = suspect.parameter;
      if (tried.has(key)) continue;
      if (!(await fixSuspect(search, suspect, patches))) tried.add(key);
      else break;
    }
    if (search.current === current) return;
  }
}

/** A colour can be read only where the mockup has the same thing. Elsewhere the best fit would be one that hides it. */
function isReadable({ current, renderer }: Search, { element, paint }: Part, marks: Mark[]): boolean {
  const own = marks.filter((mark) => mark.element === element && mark.finding !== 'blank');
  const words = own.filter(({ kind }) => kind !== 'edge');
  if (words.length > 0 && (paint === 'text' ? words : own).every(({ finding }) => finding === 'lost')) return false;
  const { width = 0, height = 0 } = current.layout[element] ?? {};
  const slack = paint === 'background' ? Math.min(width, height) / 4 : renderer.isForeign || paint === 'border' ? 3.5 : 1.5;
  const moves = (paint === 'text' ? words : own).flatMap(({ finding }) => (typeof finding === 'object' ? Math.hypot(finding.x, finding.y) : []));
  return moves.filter((move) => move > slack).length <= moves.length / 3;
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
  if (parts.length === 0) return undefined;
  const evidence = parts.reduce(
    (sum, part) => sum + (current.distance.parts[part] ?? 0) * PAINTS[current.parts[part]?.paint ?? 'text'].priority,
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
  const { parts, distance, looks } = search.current;
  const groups = Object.entries(PAINTS).flatMap(([paint, { additions: properties }]) => {
    const own = differing.filter((part) => parts[part]?.paint === paint);
    const weightOf = (elements: number[]) =>
      own.reduce(
        (sum, part) =>
          sum + (elements.includes(parts[part]?.element ?? -1) ? (distance.parts[part] ?? 0) : 0),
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
      const hasBorder = looks[elements[0] ?? 0]?.borders.some((width) => width > 0) ?? false;
      const fits = (property: string) =>
        !/^border(-color|-width)?$/.test(property) || (property === 'border') !== hasBorder;
      return properties.filter(fits).map((property) => ({ elements, property }));
    });
}

async function fixSuspect(search: Search, { parameter, parts }: Suspect, patches: Patch[]): Promise<boolean> {
  const { current } = search;
  const site = siteOf(search, parts, patches);
  if (!site) return false;
  const { before, after } = await fit(search, parameter, site);
  // A shadow has several numbers, and a first try at one is only near.
  const share = /shadow|image/.test(parameter.longhand) || parameter.type === 'keyword' ? 0.8 : 0.5;
  if (after.own > share * before.own || before.total - after.total < MIN_GAIN / 2) return false;

  const next = await search.attempt(after.values, parameter.elements);
  const gainOf = (element: number) =>
    current.parts.reduce(
      (sum, part, index) => (part.element === element ? sum + (current.distance.parts[index] ?? 0) : sum),
      0,
    ) -
    next.parts.reduce(
      (sum, part, index) => (part.element === element ? sum + (next.distance.parts[index] ?? 0) : sum),
      0,
    );
  const hasLoser = parameter.elements.some((element) => gainOf(element) < -2 * MIN_GAIN);
  if (hasLoser || current.distance.total - next.distance.total < MIN_GAIN) return false;
  search.keep(next, [parameter]);
  return true;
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
