import { type ComparedFrames, type Comparison, factorsOf } from '../comparison';
import { areaOf, scaled } from '../geometry';
import { ImageError, type NamedBytes } from '../types';
import { openSource } from './open';
import type { Animation, FileSource } from './source';
import { changedRegions } from './comparing/changed-regions';
import { type Difference, differenceOf } from './comparing/difference';
import { drawDifferences } from './comparing/drawing';
import { hasSameTiming, type Moment, momentsInTime, playbackOf } from './comparing/moments';
import { noiseOf } from './comparing/noise';
import { PicturePair } from './comparing/picture-pair';
import { readScaled } from './comparing/scaling';
import { toleratedIn } from './comparing/tolerated';

const MAX_REGIONS = 6;
const MAX_COMPARED_PIXELS = 64_000_000;

/** `maxPixels` bounds the picture of the differences. */
export async function compare(a: NamedBytes, b: NamedBytes, maxPixels: number): Promise<Comparison> {
  const sources = await Promise.all([openWhole(a), openWhole(b)]);
  const factors = factorsOf(...sources);
  const sizes = [scaled(sources[0], 1 / factors[0]), scaled(sources[1], 1 / factors[1])] as const;
  const whole = {
    width: Math.max(sizes[0].width, sizes[1].width),
    height: Math.max(sizes[0].height, sizes[1].height),
  };
  if (areaOf(whole) > MAX_COMPARED_PIXELS) {
    throw new ImageError(
      `is over the ${MAX_COMPARED_PIXELS / 1e6} megapixels that can be compared. Compare crops`,
      {
        subject: sizes[0].height >= sizes[1].height ? a.label : b.label,
      },
    );
  }

  const [frameOfA, frameOfB] = await Promise.all([
    readScaled(sources[0], factors[0], 0),
    readScaled(sources[1], factors[1], 1),
  ]);
  const noises = [noiseOf(sources[0].file), noiseOf(sources[1].file)] as const;
  const pairAt = (moment: Moment) => {
    const [first, second] = [frameOfA(moment[0]), frameOfB(moment[1])];
    return new PicturePair(first.picture, second.picture, noises, first.detail ?? second.detail);
  };
  const { worst, frames } = compareFrames(sources[0].animation, sources[1].animation, pairAt);
  const { pair, difference } = worst;

  const { regions, count } = changedRegions(pair, difference.mask);
  const largest = regions.slice(0, MAX_REGIONS);
  const unmatched = areaOf(whole) - areaOf(pair);
  const step = Math.ceil(Math.sqrt(areaOf(whole) / maxPixels));
  return {
    ...whole,
    sizes,
    factors,
    isLossy: pair.noise !== undefined,
    differing: difference.differing + unmatched,
    tolerated: toleratedIn(pair, difference),
    regions: largest,
    moreRegions: count - largest.length,
    frames: sources.some(({ animation }) => animation) ? frames : undefined,
    picture: drawDifferences(whole, pair, difference.mask, largest, step),
  };
}

/** Refuses a file of which only the first page or frame can be read, since the rest would go uncompared. */
async function openWhole(input: NamedBytes): Promise<FileSource> {
  const source = await openSource(input);
  if (!source.pages || source.animation) return source;
  throw new ImageError(
    `holds ${source.pages.count} pictures, which cannot be compared at once. Save one with frame, and compare that`,
    { subject: input.label },
  );
}

/** Compares frame by frame if the counts are equal. If they are not, or all frames match, compares by playing time. */
function compareFrames(
  a: Animation | undefined,
  b: Animation | undefined,
  pairAt: (moment: Moment) => PicturePair,
) {
  const playbacks = [playbackOf(a), playbackOf(b)] as const;
  const isTimedAlike = hasSameTiming(a, b);
  const inOrder = Array.from({ length: playbacks[0].frames }, (_, index): Moment => [index, index]);
  const byNumber = playbacks[0].frames === playbacks[1].frames ? compareAt(inOrder, pairAt) : undefined;
  const { worst, ...counts } =
    byNumber && (isTimedAlike || byNumber.differing > 0) ? byNumber : compareAt(momentsInTime(a, b), pairAt);
  const frames: ComparedFrames = {
    playbacks,
    ...counts,
    timing: isTimedAlike ? 'same' : byNumber?.differing === 0 ? 'the only difference' : 'different',
    shown: worst.moment,
  };
  return { worst, frames };
}

/** Keeps the pair that differs most or, if none does, the one in which most was tolerated. */
function compareAt(moments: Moment[], pairAt: (moment: Moment) => PicturePair) {
  const weightOf = ({ differing, toleratedByLevels, mask }: Difference) =>
    differing + toleratedByLevels.reduce((sum, count) => sum + count) / (mask.length + 1);
  let differing = 0;
  const measure = (moment: Moment) => {
    const pair = pairAt(moment);
    const difference = differenceOf(pair);
    if (difference.differing > 0) differing++;
    return { moment, pair, difference, weight: weightOf(difference) };
  };
  let worst = measure([0, 0]);
  for (const moment of moments.slice(1)) {
    const next = measure(moment);
    if (next.weight > worst.weight) worst = next;
  }
  return { worst, compared: moments.length, differing };
}
