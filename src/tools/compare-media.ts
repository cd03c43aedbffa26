import { posix } from 'node:path';
import * as z from 'zod';
import { formatShare } from '../base/units';
import { pixelWork } from '../imaging/image-worker';
import type { ChangedRegion, Comparison } from '../imaging/comparison';
import type { Color } from '../imaging/types';
import { sourceArgument } from './media-arguments';
import { assertNotExcluded, keepSources, openSource } from './media-source';
import { defineTool } from './tool';

/** About what a model takes whole. */
const PICTURE_PIXELS = 2_500_000;

export const compareMedia = defineTool({
  name: 'compare_media',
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
        const comparison = await pixelWork(
          `${a.label} or ${b.label}`,
          (signal) => context.imaging.compare(a, b, PICTURE_PIXELS, signal),
          context.signal,
        );
        const share = comparison.differing / (comparison.width * comparison.height);
        const { ids: parents, parts } = await keepSources(context, effects, [a, b]);
        const { part, notices } = await effects.keep({
          bytes: comparison.picture.bytes,
          name: `${posix.parse(a.name).name}-difference.png`,
          origin: 'tool',
          parents,
          derivedBy: 'compose',
          differingShare: share,
          toWorkspace: false,
        });
        const picture = part.type === 'media' && share > 0 ? { ...part, look: true } : part;
        return { parts: [...parts, { type: 'text', text: report(comparison, share) }, picture], notices };
      },
    };
  },
});

function report(comparison: Comparison, share: number): string {
  const { width, height, differing, regions, moreRegions } = comparison;
  const verdict =
    differing === 0
      ? `No pixels differ (0% of ${width}x${height}).`
      : `${formatShare(share)} of the pixels differ (${differing} of ${width}x${height}).`;
  return [
    verdict,
    scalingNote(comparison),
    ...sizeNotes(comparison),
    ...regions.map((region, index) => `${index + 1}. ${describe(region)}`),
    moreRegions > 0 && `And ${moreRegions} smaller.`,
    differing > 0 && 'The picture shows a in grey, differences in red, and what only one image has in amber.',
  ]
    .filter(Boolean)
    .join('\n');
}

function scalingNote({ factors }: Comparison): string | undefined {
  const factor = Math.max(...factors);
  if (factor === 1) return undefined;
  const [wide, narrow] = factors[0] === factor ? ['a', 'b'] : ['b', 'a'];
  const advice = Number.isInteger(2 * factor)
    ? 'A text that is one pixel off, or a shade lighter, can go unnoticed: for that, compare at one resolution.'
    : 'If they show one page, capture it at the same width.';
  return `${wide} was scaled down ${Number(factor.toFixed(3))} times, and all figures are in pixels of ${narrow}. ${advice}`;
}

function sizeNotes({ sizes: [a, b] }: Comparison): string[] {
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
  if (!moved) return `${place}: ${pixels} px, mostly ${hex(colors[0])} in a and ${hex(colors[1])} in b`;
  const way = (by: number, forth: string, back: string) =>
    by !== 0 && `${Math.abs(by)} px ${by > 0 ? forth : back}`;
  const ways = [way(moved.x, 'right', 'left'), way(moved.y, 'down', 'up')].filter(Boolean);
  return `${place}: only moved, in b by ${ways.join(' and ')}`;
}

function hex(color: Color): string {
  if (color[3] === 0) return 'transparent';
  return `#${Buffer.from(color[3] === 255 ? color.slice(0, 3) : color).toString('hex')}`;
}
