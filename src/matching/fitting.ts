/**
 * Reads a colour or an amount from the mockup. Two renders with different values show what the value does to each
 * pixel, under any gradient, opacity or antialiasing, and the mockup lies somewhere along that line.
 */
import type { Distance } from '../imaging/matching';
import type { Color, Pixels, Region } from '../imaging/types';
import type { Values } from './declarations';
import type { ColorParameter, KeywordParameter, NumberParameter, Parameter } from './parameter';
import { hasRoughText, type Search } from './search';
import { mayBeNegative } from './solver';

/** Where a value is read: in `regions`, of renders of `window` alone. `parts` are those that should come right. */
export interface Site {
  window: Region;
  regions: Region[];
  parts: number[];
}

export interface Sample {
  values: Values;
  render: Pixels;
  /** Of the whole window, and of the site's parts in it. */
  total: number;
  own: number;
  /** Of the texts among them. */
  tint: Distance['tints'][number];
}

/** The best value that was rendered, beside the present one. */
export async function fit(
  search: Search,
  parameter: Parameter,
  site: Site,
): Promise<{ before: Sample; after: Sample }> {
  const { renderer, current } = search;
  const judge = async (values: Values, render: Pixels): Promise<Sample> => {
    const { total, parts, tints } = await renderer.measure(current, render, site.window);
    const sumOf = (of: (part: number) => number | undefined) =>
      site.parts.reduce((sum, part) => sum + (of(part) ?? 0), 0);
    const tint = { any: sumOf((part) => tints[part]?.any), clear: sumOf((part) => tints[part]?.clear) };
    return { values, render, total, own: sumOf((part) => parts[part]), tint };
  };
  const sample = async (values: Values) => {
    search.checkTime();
    return judge(values, await renderer.render(values, { render: current.render, region: site.window }));
  };
  const before = await judge(current.values, current.render);
  const fitting = { search, site, before, sample };
  const after =
    parameter.type === 'color'
      ? await fitColor(fitting, parameter)
      : parameter.type === 'number'
        ? await fitNumber(fitting, parameter)
        : await fitKeyword(fitting, parameter);
  return { before, after };
}

interface Fitting {
  search: Search;
  site: Site;
  before: Sample;
  sample: (values: Values) => Promise<Sample>;
}

function estimate({ search, site }: Fitting, first: Sample, second: Sample, cell: number) {
  const { goal, stage } = search.renderer;
  return stage.engine('estimate', goal, [first.render, second.render], site.regions, cell);
}

const isDone = (best: Sample, before: Sample) => best.own <= 0.01 * before.own;

async function fitColor(fitting: Fitting, parameter: ColorParameter): Promise<Sample> {
  const { search, before, sample } = fitting;
  const { mockup } = search.renderer.stage;
  const mapped = (color: Color, change: (level: number, channel: 0 | 1 | 2) => number): Color => {
    const levelOf = (channel: 0 | 1 | 2) =>
      Math.max(0, Math.min(255, Math.round(change(color[channel], channel))));
    return [levelOf(0), levelOf(1), levelOf(2), color[3]];
  };
  const far = mapped(parameter.color, (level) => level + (level < 128 ? 96 : -96));
  const probe = await sample(parameter.set(far));
  const isFlat = parameter.longhand === 'background-color';
  // Another renderer's text is heavier or lighter, which reads as another shade.
  const tolerance = isFlat ? mockup.noise : before.tint.clear > 0 ? 14 : 1 + 2 * mockup.noise;

  let best = { color: parameter.color, sample: before };
  const tried = new Set([parameter.color.join()]);
  // Text is drawn heavier or lighter with its colour, and a JPEG's noise hides a few levels, so it is read again from nearer by.
  for (let last: typeof best | undefined; best !== last && tried.size < 5;) {
    if (isDone(best.sample, before) && !mockup.jpeg) break;
    last = best;
    const { channels } = await estimate(fitting, best.sample, probe, mockup.ringing > 0.2 ? 16 : 8);
    const read = mapped(best.color, (level, channel) => level + channels[channel] * (far[channel] - level));
    const familiar = search.conventions.colorNear(read, tolerance);
    for (const color of familiar ? [familiar, read] : [read]) {
      const isFamiliar = best.color.join() === familiar?.join();
      if ((isFamiliar && isDone(best.sample, before)) || tried.size === tried.add(color.join()).size)
        continue;
      const next = await sample(parameter.set(color));
      // A colour of the project's own gives way only to one that is clearly closer.
      const isClear = !isFamiliar || next.own < best.sample.own / 2;
      if (isClear && (next.total < best.sample.total || isDone(next, before))) best = { color, sample: next };
    }
  }
  return best.sample;
}

/** How a kind of number is read. */
interface Gauge {
  /** The present value, as it acts, and the one to probe with. */
  start: number;
  probe: number;
  precision: number;
  /** The side of the squares that are compared, which must hold all that the number changes. */
  cell: number;
  /** The pixels change in step with the number to this power. */
  power: 1 | 2;
  range: [least: number, most: number];
}

function gaugeOf({ current }: Search, parameter: NumberParameter): Gauge {
  const { number, pixels, longhand, unit } = parameter;
  if (pixels === undefined)
    return {
      start: number,
      probe: number + (number > 0.5 ? -0.3 : 0.2),
      // Another renderer's ink is a little heavier or lighter.
      precision: hasRoughText(current, parameter.elements) ? 0.06 : 0.03,
      cell: 8,
      power: 1,
      range: [0, 1],
    };
  const range: Gauge['range'] = [mayBeNegative(parameter) ? -Infinity : 0, Infinity];
  const precision = 0.6 / pixels;
  if (!longhand.endsWith('radius'))
    return { start: number, probe: number + 2 / pixels, precision, cell: 2, power: 1, range };
  // A radius beyond half its box draws the same as that half.
  const sides = parameter.elements
    .flatMap((element) => current.layout[element] ?? [])
    .map(({ width, height }) => Math.min(width, height));
  const most = unit === '%' ? 50 : Math.max(...sides) / 2 / pixels;
  const start = Math.min(number, most);
  return {
    start,
    probe: start > most / 2 ? start / 2 : start + 6 / pixels,
    precision,
    cell: 32,
    power: 2,
    range,
  };
}

/** The secant method, stopping only at values that somebody would write. */
async function fitNumber(fitting: Fitting, parameter: NumberParameter): Promise<Sample> {
  const { search, before, sample } = fitting;
  const { unit, longhand } = parameter;
  const { start, probe, precision, cell, power, range } = gaugeOf(search, parameter);
  const samples = new Map([
    [start, before],
    [Number(probe.toFixed(4)), await sample(parameter.set(probe))],
  ]);
  const tried = new Set([start]);
  let [best, bestOddness] = [before, Infinity];
  while (tried.size < 6 && !isDone(best, before)) {
    const [[first, firstSample] = [start, before], [second, secondSample] = [start, before]] = [
      ...samples,
    ].sort(([, a], [, b]) => a.total - b.total);
    const { overall } = await estimate(fitting, firstSample, secondSample, cell);
    const raised = first ** power + overall * (second ** power - first ** power);
    const read = Math.max(
      range[0],
      Math.min(range[1], power === 2 ? Math.sqrt(Math.max(0, raised)) : raised),
    );
    const number = search.conventions
      .numbersNear({ number: read, unit }, longhand, precision)
      .filter((each) => each >= range[0] && each <= range[1])
      .slice(0, 3)
      .find((each) => !tried.has(each));
    // A value that stays where it is was not the cause.
    if (number === undefined || Math.abs(read - start) < precision / 2) break;
    const next = samples.get(number) ?? (await sample(parameter.set(number)));
    tried.add(number);
    samples.set(number, next);
    const oddness = search.conventions.oddness({ number, unit }, longhand);
    // Another renderer's ink reads a little off, so a usual value gives way only to one that is clearly closer.
    const isClear = oddness <= bestOddness || next.own < 0.8 * best.own;
    if (next.total < best.total && isClear) [best, bestOddness] = [next, oddness];
    else if (best === before && tried.size > 2) break;
  }
  return best;
}

async function fitKeyword(fitting: Fitting, parameter: KeywordParameter): Promise<Sample> {
  const { before, sample } = fitting;
  const lacksShadow = parameter.longhand === 'box-shadow' && parameter.text === 'none';
  let best = before;
  for (const option of lacksShadow ? await shadowsAt(fitting) : parameter.options) {
    const next = await sample(parameter.write(option));
    if (next.total < best.total) best = next;
  }
  return best;
}

/** The one that the mockup shows around the site's first element, if any. */
async function shadowsAt({ search: { current, renderer }, site }: Fitting): Promise<string[]> {
  const box = current.layout[current.parts[site.parts[0] ?? -1]?.element ?? -1];
  const shadow = box && (await renderer.stage.engine('readShadow', renderer.goal, current.render, box));
  if (!shadow) return [];
  const { y, blur, spread, alpha } = shadow;
  const lengths = [0, y, blur, ...(spread === 0 ? [] : [spread])].map((each) =>
    each === 0 ? '0' : `${each}px`,
  );
  return [`${lengths.join(' ')} rgba(0, 0, 0, ${Number(alpha.toFixed(2))})`];
}
