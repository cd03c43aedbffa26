import { posix } from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { formatShare, plural } from '../base/units';
import { pixelWork } from '../imaging/image-worker';
import type { ChangedRegion, ComparedFrames, Comparison, Playback } from '../imaging/comparison';
import { hexOf } from '../imaging/color';
import type { Color } from '../imaging/types';
import { differingShareOf } from '../library/lineage';
import { sourceArgument } from './media-arguments';
import { assertNotExcluded, keepSources, openSource } from './media-source';
import { defineTool, type Result } from './tool';

/** About what a model takes whole. */
const PICTURE_PIXELS = 2_500_000;

export const compareMedia = defineTool({
  name: 'compare_media',
  title: 'Compare Pictures',
  effect: 'reads',
  offeredTo: 'everyone',
  summary: 'Measure how two pictures differ, such as a page and its mockup.',
  icon: 'diff',
  command: {
    name: 'compare',
    arguments: ['a', 'b'],
    example: 'mockup.png shots/home.png --max-difference 0.5',
    doing: 'Comparing',
  },
  description:
    'Measure how two images differ: the share of pixels, the largest regions with their colours or their shift, ' +
    'and a picture of them. Ignores antialiasing. A 2x image is scaled down.',
  input: z.object({
    a: sourceArgument.describe('The goal, such as a mockup. A media id or a path.'),
    b: sourceArgument.describe('What to check against it.'),
  }),
  async prepare(input, context) {
    const [a, b] = [await openSource(context, input.a), await openSource(context, input.b)];
    for (const source of [a, b]) assertNotExcluded(context, source);
    return {
      async run(effects) {
        const { picture, ...comparison } = await pixelWork(
          `${a.label} or ${b.label}`,
          (signal) => context.imaging.compare(a, b, PICTURE_PIXELS, signal),
          context.signal,
        );
        const share = comparison.differing / (comparison.width * comparison.height);
        const call = { operation: 'compare_media', input: {}, facts: { differingShare: share } };
        const { madeBy, sources } = await keepSources(context, effects, call, [a, b]);
        const { part, notices } = await effects.keep({
          bytes: picture.bytes,
          name: `${posix.parse(a.name).name}-difference.png`,
          origin: 'tool',
          madeBy,
        });
        const made = [part.type === 'media' && share > 0 ? { ...part, look: true } : part];
        return { facts: { differingShare: share, ...comparison }, made, sources, notices };
      },
    };
  },
  report,
  label: ({ nameOf, made }) => {
    const [a, b, share] = [nameOf('a'), nameOf('b'), differingShareOf(made)];
    if (share === undefined) return t('Compare {0} with {1}', b, a);
    return share === 0
      ? t('{0} matches {1}', b, a)
      : t('{0} differs from {1} by {2}', b, a, formatShare(share));
  },
});

type Facts = Omit<Comparison, 'picture'> & { differingShare: number };

function report({ facts: comparison }: Result<Facts>): string {
  const { differing, regions, moreRegions, frames } = comparison;
  return [
    verdict(comparison),
    ...(frames ? frameNotes(frames) : []),
    scalingNote(comparison),
    ...sizeNotes(comparison),
    ...regions.map((region, index) => `${index + 1}. ${describe(region)}`),
    moreRegions > 0 && `And ${moreRegions} smaller.`,
    ...toleranceNotes(comparison),
    differing > 0 && 'The picture shows a in grey, differences in red, and what only one image has in amber.',
  ]
    .filter(Boolean)
    .join('\n');
}

function verdict({ width, height, differing, tolerated, isLossy, differingShare }: Facts): string {
  const size = `${width}x${height}`;
  if (differing > 0) return `${formatShare(differingShare)} of the pixels differ (${differing} of ${size}).`;
  if (!tolerated.faint && tolerated.onEdges === 0) return `No pixels differ (0% of ${size}).`;
  // Nothing but the colours themselves can explain that.
  if (!isLossy && tolerated.onEdges === 0) return `Colours differ slightly, within the tolerance (${size}).`;
  return `No pixels differ beyond the tolerance (0% of ${size}).`;
}

function toleranceNotes({ tolerated: { faint, onEdges }, isLossy }: Facts): string[] {
  const notes: string[] = [];
  if (faint) {
    const { pixels, levels, shade } = faint;
    const example = shade ? `, such as ${inEach(shade.colors)} at x ${shade.x}, y ${shade.y}` : '';
    const cause = isLossy ? ' Compression can do that.' : '';
    notes.push(`Tolerated: ${pixels} px that are off by up to ${levels} of 255${example}.${cause}`);
  }
  if (onEdges > 0)
    notes.push(
      `Tolerated: ${onEdges} px on edges, as antialiasing${isLossy ? ' or the noise of compression' : ''}.`,
    );
  return notes;
}

function frameNotes({ playbacks: [a, b], timing, compared, differing, shown }: ComparedFrames): string[] {
  const timingNote = {
    same: '',
    different: ' Their timing differs.',
    'the only difference': ' Only their timing differs.',
  };
  const isStill = a.frames === 1 || b.frames === 1;
  return [
    `a is ${describePlayback(a)}. b is ${describePlayback(b)}.${isStill ? '' : timingNote[timing]}`,
    differing === 0
      ? `All ${compared} pairs of frames were compared.`
      : `Of ${compared} pairs of frames, ${differing} ${differing === 1 ? 'differs' : 'differ'}. The figures and the picture ` +
        `are of the pair that differs most: frame ${shown[0] + 1} of a and frame ${shown[1] + 1} of b.`,
  ];
}

function describePlayback({ frames, durationMs, loops }: Playback): string {
  if (frames === 1) return 'a still picture';
  return `${frames} frames in ${durationMs} ms, played ${loops === 0 ? 'for ever' : plural(loops, 'time')}`;
}

function scalingNote({ factors }: Facts): string | undefined {
  const factor = Math.max(...factors);
  if (factor === 1) return undefined;
  const [wide, narrow] = factors[0] === factor ? ['a', 'b'] : ['b', 'a'];
  const advice = Number.isInteger(2 * factor)
    ? 'Text, a box around it or a faint line may be one pixel higher or lower, since browsers round differently at each resolution. That is tolerated, and small text that is a shade lighter can go unnoticed: for those, compare at one resolution.'
    : 'If they show one page, capture it at the same width.';
  return `${wide} was scaled down ${Number(factor.toFixed(3))} times, and all figures are in pixels of ${narrow}. ${advice}`;
}

function sizeNotes({ sizes: [a, b] }: Facts): string[] {
  const note = (inA: number, inB: number, more: string, less: string) =>
    inA === inB
      ? []
      : [
          `b is ${Math.abs(inB - inA)} px ${inB > inA ? more : less} than a (${inB} against ${inA}), which counts as differing.`,
        ];
  return [...note(a.width, b.width, 'wider', 'narrower'), ...note(a.height, b.height, 'taller', 'shorter')];
}

function describe({ x, y, width, height, pixels, colors, moved }: ChangedRegion): string {
  const place = `x ${x}, y ${y}, ${width}x${height}`;
  if (!moved) return `${place}: ${pixels} px, mostly ${inEach(colors)}`;
  const way = (by: number, forth: string, back: string) =>
    by !== 0 && `${Math.abs(by)} px ${by > 0 ? forth : back}`;
  const ways = [way(moved.x, 'right', 'left'), way(moved.y, 'down', 'up')].filter(Boolean);
  return `${place}: only moved, in b by ${ways.join(' and ')}`;
}

const inEach = ([a, b]: readonly [Color, Color]) => `${hexOf(a)} in a and ${hexOf(b)} in b`;
