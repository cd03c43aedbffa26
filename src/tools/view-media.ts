import { posix } from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { FileProblem } from '../base/errors';
import { sha256 } from '../base/hash';
import { formatBytes, formatShare, plural, seconds } from '../base/units';
import { asBuffer } from '../imaging/bytes';
import { hexOf } from '../imaging/color';
import { type Conversion, pixelWork } from '../imaging/image-worker';
import { findDefect } from '../imaging/inspect';
import { MAX_ITEM_BYTES } from '../imaging/limits';
import { extensionFor, formatName, isDecodable, kindOf, SVG } from '../imaging/media-types';
import { sniff } from '../imaging/sniff';
import type { FramesWanted, Region } from '../imaging/types';
import type { IncomingMedia, KeptMedia } from '../library/intake';
import { parentsOf } from '../library/lineage';
import { DEFAULT_FRAMES, isRecording, MAX_FRAMES } from '../recordings/recordings';
import { isNotebookName, parseNotebook, type Plot, plotsIn } from './files/notebook';
import { boxArgument, sourceArgument } from './media-arguments';
import {
  assertNotExcluded,
  isTooLargeToKeep,
  keepSource,
  keepSources,
  openSource,
  recordingOf,
  type Source,
} from './media-source';
import {
  defineTool,
  type Made,
  type PreparedCall,
  type Result,
  type ToolContext,
  type ToolEffects,
} from './tool';

/** More plots than this would not fit the default image budget together. */
const MAX_PLOTS = 6;
const MAX_PLOTS_OF_CELL = 50;
const TRIAL_DRAWING: Conversion = {
  size: { width: 16, height: 16 },
  fit: 'contain',
  format: 'png',
  quick: true,
};

export const viewMedia = defineTool({
  name: 'view_media',
  title: 'View Image',
  effect: 'reads',
  offeredTo: 'everyone',
  summary: 'Look at a picture, or at a part of it.',
  icon: 'eye',
  description:
    "Look at an image, an animation, a video, or a notebook's plots. You see it for the rest of this turn. " +
    'Crop to read small detail, and to get its main colours.',
  input: z.object({
    source: sourceArgument.describe('A media id or a path.'),
    crop: boxArgument.optional().describe('In pixels of the full-size image.'),
    frames: z
      .int()
      .min(0)
      .optional()
      .describe(`Of an animation or video. Default ${DEFAULT_FRAMES}, at most ${MAX_FRAMES}.`),
    time: z.number().min(0).optional().describe('Seconds: only that frame, as an image with its own id.'),
    cell: z.int().min(0).optional().describe('Of a notebook: plots from this cell on.'),
  }),
  async prepare({ source: wanted, crop, frames = 0, time, cell = 1 }, context): Promise<PreparedCall<Facts>> {
    const source = await openSource(context, wanted, { byPath: true });
    assertNotExcluded(context, source);
    const { label, bytes, info } = source;
    if (isNotebookName(source.name)) {
      if (crop) throw new FileProblem(label, 'is a notebook. View it first, and then crop a plot by its id');
      const plots = plotsFrom(source, cell);
      return { run: (effects) => viewPlots(context, effects, source, plots) };
    }
    const defect = kindOf(info.mimeType) === 'video' ? undefined : findDefect(bytes, info);
    if (defect) throw new FileProblem(label, defect);
    if (isRecording(info)) {
      // Models that fill in every argument write a time of 0 beside the frames that they want.
      const isOneFrame = crop !== undefined || (time !== undefined && (time > 0 || frames <= 1));
      if (isOneFrame)
        return { run: (effects) => viewPart(context, effects, source, { crop, time: time ?? 0 }) };
      if (isTooLargeToKeep(source))
        throw new FileProblem(
          label,
          `is over ${formatBytes(MAX_ITEM_BYTES)}. Look at one \`time\`, or save a part with save_media first`,
        );
      const count = Math.min(frames || DEFAULT_FRAMES, MAX_FRAMES);
      return { run: (effects) => viewRecording(context, effects, source, count) };
    }
    if (time)
      throw new FileProblem(label, `is a still picture, with no frame at ${time} s. Leave out \`time\``);
    if (crop) return { run: (effects) => viewPart(context, effects, source, { crop }) };
    if (!isDecodable(info.mimeType)) {
      const format = formatName(info.mimeType);
      throw new FileProblem(
        label,
        `is in ${format} format, which Easel cannot show. Convert it to PNG or JPEG`,
      );
    }
    return { run: (effects) => viewWhole(context, effects, source) };
  },
  report,
  label: ({ input, nameOf, isDone, made }) => {
    const isCrop = input.crop && made?.madeBy?.operation === 'view_media';
    const what = isCrop ? t('a part of {0}', nameOf('source')) : nameOf('source');
    return isDone ? t('Looked at {0}', what) : t('Look at {0}', what);
  },
});

/** Empty for a whole picture or recording. */
interface Facts {
  crop?: Region & { isClipped: boolean };
  /** Of a crop, in sRGB, the largest share first. */
  colors?: { hex: string; share: number; isExact: boolean }[];
  frame?: { timeMs: number; durationMs: number };
  /** Each has its picture in the result, in this order, or else a `problem` that continues "It". */
  plots?: { cell: number; problem?: string }[];
  morePlots?: { count: number; fromCell?: number };
}

async function viewWhole(context: ToolContext, effects: ToolEffects, source: Source): Promise<Result<Facts>> {
  const { imaging, signal } = context;
  const { label, bytes, info, record } = source;
  // Only drawing finds what an SVG lacks, and only decoding finds damage in the middle of a file.
  if (info.mimeType === SVG)
    await pixelWork(label, () => imaging.convert(bytes, TRIAL_DRAWING, signal), signal);
  else if (!record) await pixelWork(label, () => imaging.hasTransparency(bytes), signal);
  return shown(await keepSource(context, effects, source));
}

async function viewRecording(
  context: ToolContext,
  effects: ToolEffects,
  source: Source,
  frames: number,
): Promise<Result<Facts>> {
  // The frames are taken when a request is made. Taking them now shows whether that will work.
  await framesOf(context, source, { count: frames });
  return shown(await keepSource(context, effects, source), frames);
}

function framesOf({ recordings, signal }: ToolContext, source: Source, wanted: FramesWanted) {
  return pixelWork(source.label, () => recordings.frames(recordingOf(source), wanted, signal), signal);
}

/** A part of the source, in space or in time, as a picture of its own. */
async function viewPart(
  context: ToolContext,
  effects: ToolEffects,
  source: Source,
  input: { crop?: Region; time?: number },
): Promise<Result<Facts>> {
  const { crop, time } = input;
  const { imaging, signal } = context;
  const facts: Facts = {};
  let { bytes } = source;
  if (time !== undefined) {
    const timeMs = Math.round(time * 1000);
    const { durationMs, frames } = await framesOf(context, source, { timeMs });
    if (!frames[0] || timeMs > durationMs)
      throw new FileProblem(source.label, `lasts only ${seconds(durationMs)}`);
    ({ bytes } = frames[0]);
    facts.frame = { timeMs, durationMs };
  }
  if (crop) {
    // PNG, since encoding a JPEG again would blur the detail that the crop is for.
    const cut = await pixelWork(source.label, () => imaging.convert(bytes, { crop, format: 'png' }), signal);
    const colors = await pixelWork(source.label, () => imaging.mainColors(bytes, crop, signal), signal);
    facts.colors = colors.map(({ color, ...rest }) => ({ hex: hexOf(color), ...rest }));
    ({ bytes } = cut);
    facts.crop = { ...crop, isClipped: cut.width < crop.width - 1 || cut.height < crop.height - 1 };
  }
  assertNotExcluded(context, { ...source, hash: sha256(bytes) });
  const { madeBy, sources } = await keepSources(context, effects, { operation: 'view_media', input }, [
    source,
  ]);
  const suffix = crop ? 'crop' : `${facts.frame?.timeMs ?? 0}ms`;
  const name = `${posix.parse(source.name).name}-${suffix}.${extensionFor((await sniff(bytes)).mimeType)}`;
  const kept = await keepOnce(context, effects, { bytes, name, origin: 'tool', madeBy });
  return { ...shown(kept), facts, sources };
}

async function keepOnce(
  context: ToolContext,
  { keep }: ToolEffects,
  item: IncomingMedia,
): Promise<KeptMedia> {
  const hash = sha256(item.bytes);
  const earlier = context
    .media()
    .find((each) => each.hash === hash && parentsOf(each)[0] === parentsOf(item)[0]);
  if (!earlier || !(await context.store.originals.read(earlier))) return keep(item);
  return { part: { type: 'media', media: earlier }, notices: [] };
}

function plotsFrom({ label, bytes }: Source, cell: number): Plot[] {
  const cells = parseNotebook(asBuffer(bytes).toString());
  if (!cells) throw new FileProblem(label, 'is not a notebook of format 4, or its JSON is damaged');
  const plots = plotsIn(cells).filter((plot) => plot.cell >= cell);
  if (plots.length > 0) return plots;
  throw new FileProblem(
    label,
    `has no saved pictures${cell > 1 ? ` from cell ${cell} on` : ''}. It has ${plural(cells.length, 'cell')}, which read_file gives`,
  );
}

async function viewPlots(
  context: ToolContext,
  effects: ToolEffects,
  source: Source,
  plots: Plot[],
): Promise<Result<Facts>> {
  const seen: NonNullable<Facts['plots']> = [];
  const made: Made[] = [];
  const notices: string[] = [];
  // The rest of the first cell's plots get ids, since `cell` could not reach them.
  const next = plots.slice(MAX_PLOTS).find(({ cell }) => cell !== plots[0]?.cell)?.cell ?? Infinity;
  const taken = plots.filter(({ cell }) => cell < next).slice(0, MAX_PLOTS_OF_CELL);
  for (const [index, plot] of taken.entries()) {
    const bytes = plot.bytes();
    const info = await sniff(bytes);
    const problem = context.isExcluded({ hash: sha256(bytes) })
      ? 'was excluded by the user'
      : findDefect(bytes, info);
    seen.push({ cell: plot.cell, problem });
    if (problem) continue;
    const name = `${posix.parse(source.name).name}-cell-${plot.cell}.${extensionFor(info.mimeType)}`;
    const { part, ...kept } = await keepOnce(context, effects, { bytes, name, origin: 'tool' });
    made.push(part.type === 'media' && index < MAX_PLOTS ? { ...part, look: true } : part);
    notices.push(...kept.notices);
  }
  const count = plots.length - taken.length;
  const morePlots = count > 0 ? { count, fromCell: next < Infinity ? next : undefined } : undefined;
  return { facts: { plots: seen, morePlots }, made, notices };
}

function shown({ part, notices }: KeptMedia, frames?: number): Result<Facts> {
  if (part.type === 'unsaved') return { facts: {}, made: [part], isError: true };
  return { facts: {}, made: [{ ...part, look: true, ...(frames && { frames }) }], notices };
}

function report({ facts: { crop, colors = [], frame, plots = [], morePlots }, made = [] }: Result<Facts>) {
  const at = frame && `at ${seconds(frame.timeMs)} of ${seconds(frame.durationMs)}`;
  if (crop) {
    const place = `x ${Math.round(crop.x)}, y ${Math.round(crop.y)}${at ? ` of the frame ${at}` : ''}`;
    const listed = colors.map(
      ({ hex, share, isExact }) => `${isExact ? '' : 'about '}${hex} ${formatShare(share)}`,
    );
    const edge = crop.isClipped ? ", cut off at the image's edge" : '';
    return `The crop at ${place}${edge}. Its main colours: ${listed.join(', ')}.`;
  }
  if (at) return `The frame ${at}:`;
  const pictures = [...made];
  const cells = plots.flatMap(({ cell, problem }) =>
    problem ? [`Cell ${cell}: its picture ${problem}.`] : [`Cell ${cell}:`, ...pictures.splice(0, 1)],
  );
  if (!morePlots) return cells;
  const { count, fromCell } = morePlots;
  return [...cells, `[${plural(count, 'more picture')}.${fromCell ? ` Go on with cell ${fromCell}.` : ''}]`];
}
