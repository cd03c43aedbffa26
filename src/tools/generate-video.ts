import { t } from '@vscode/l10n';
import * as z from 'zod';
import { EaselError, FileProblem } from '../base/errors';
import { sha256 } from '../base/hash';
import { oneLine } from '../base/text';
import { assertNotStopped } from '../base/waiting';
import { assertFreeBytes } from '../generation/paid-request';
import { pixelWork } from '../imaging/image-worker';
import { MAX_ITEM_BYTES } from '../imaging/limits';
import { formatName, kindOf, typeNamedBy } from '../imaging/media-types';
import { assertPathUsable } from '../library/workspace-file';
import type { Cost } from '../log/entries';
import type { Order, VideoModel } from '../providers/backend';
import { describeEstimate } from '../providers/cost';
import type { ImagePart } from '../providers/model';
import { isRecording } from '../recordings/recordings';
import { openFullPicture } from './full-picture';
import { reportJob, waitForJob } from './job-result';
import { generationArguments, sourceArgument } from './media-arguments';
import { assertNotExcluded, keepSources, openSource, type Source } from './media-source';
import { type ApprovalRequest, defineTool, type ToolContext, type ToolEffects } from './tool';
import { hasRatio, secondsFor, sizeFor } from './video-order';

/** The download, its original and its workspace file. */
const ROOM_BYTES = 3 * MAX_ITEM_BYTES;

export const generateVideo = defineTool({
  name: 'generate_video',
  title: 'Generate Video',
  effect: 'spends',
  offeredTo: 'everyone',
  summary: 'Generate a clip from a prompt or a picture, and save it in the workspace.',
  icon: 'device-camera-video',
  command: {
    name: 'video',
    arguments: ['prompt'],
    example: '"Steam rises from the cup" --source cup.png --seconds 4 --path public/hero.mp4',
    doing: 'Generating',
  },
  description:
    'Start a job that makes and saves a clip. It costs dollars and takes minutes: never repeat a call unasked.',
  input: z.object({
    prompt: z.string().trim().min(1).max(32_000),
    source: sourceArgument.optional().describe('The first frame.'),
    seconds: z.number().positive().max(600).optional(),
    size: z.string().optional().describe('"1280x720", "1080p" or "9:16".'),
    ...generationArguments,
  }),
  async prepare(input, context) {
    const { prompt } = input;
    const path = input.path?.trim() ? input.path : undefined;
    const model = await context.videoModel(input.model, context.signal);
    await assertDestination(context, model, path);
    const source = input.source === undefined ? undefined : await openSource(context, input.source);
    if (!source && model.needsSource) throw new EaselError(`${model.ref} needs a first frame as \`source\`.`);
    const [seconds, size] = [secondsFor(model, input.seconds), sizeFor(model, input.size, source?.info)];
    const order = {
      prompt,
      seconds,
      size,
      mimeType: typeNamedBy(path ?? ''),
      source: source && (await firstFrameOf(context, model, source)),
    };
    const estimate = model.estimate({ seconds, size, hasSource: source !== undefined });

    // A caller that was cut off, or ran out of time, calls again. That must not pay again.
    const fingerprint = model.billed
      ? sha256(JSON.stringify([model.ref, prompt, source?.hash, seconds, size, path]))
      : undefined;
    const twin = await context.store.jobs.twinOf({ fingerprint });
    if (twin) {
      const run = async (effects: ToolEffects) => {
        const result = await waitForJob(twin.id, context, effects, 0);
        const remarks = [
          'This very clip had been ordered already, so nothing was sent.',
          ...result.facts.remarks,
        ];
        return { ...result, facts: { ...result.facts, remarks } };
      };
      return { run };
    }

    await context.meter.assertRoom(estimate);
    if (model.billed) await assertFreeBytes(context.store, ROOM_BYTES);
    const run = async (effects: ToolEffects) => {
      assertNotStopped(context.signal);
      const call = { operation: 'generate_video', input: { ...input, prompt: undefined, source: undefined } };
      const { madeBy, sources } = await keepSources(context, effects, call, source ? [source] : []);
      const intent = {
        kind: 'video' as const,
        model: model.ref,
        prompt,
        madeBy,
        path,
        seconds,
        size,
        estimate,
        fingerprint,
      };
      return {
        ...(await waitForJob(await effects.jobs.submit(model.backend, order, intent), context, effects, 0)),
        sources,
      };
    };
    return { approval: model.billed ? approvalFor(model, order, estimate, source, path) : undefined, run };
  },
  report: reportJob,
  label: ({ text, isDone }) =>
    isDone ? t('Ordered a clip: “{0}”', text('prompt')) : t('Order a clip: “{0}”', text('prompt')),
});

/** A picture with a bad path goes to the media folder. A clip costs enough to be refused first. */
async function assertDestination(
  { store, trusted }: ToolContext,
  model: VideoModel,
  path: string | undefined,
) {
  if (path === undefined) return;
  if (!trusted)
    throw new EaselError(
      'This workspace is not trusted, so clips go only to the media folder. Leave out `path`.',
    );
  if (store.folder !== undefined) await assertPathUsable(store.folder, path);
  const named = typeNamedBy(path);
  if (
    named === undefined ||
    named === (model.mimeType ?? named) ||
    (!model.billed && kindOf(named) === 'video')
  )
    return;
  throw new EaselError(
    `${model.ref} makes ${formatName(model.mimeType ?? '')}, not ${formatName(named)}, so nothing was sent. Change the path's extension. save_media can convert the clip afterwards.`,
  );
}

async function firstFrameOf(
  context: ToolContext,
  model: VideoModel,
  source: Source,
): Promise<ImagePart | undefined> {
  const { imaging, signal } = context;
  assertNotExcluded(context, source);
  if (!model.source)
    throw new EaselError(
      `${model.ref} takes no first frame, so nothing was sent. Leave out \`source\`, or name another model.`,
    );
  if (kindOf(source.info.mimeType) !== 'image' || isRecording(source.info))
    throw new FileProblem(
      source.label,
      'is no still picture. save_media can take one from a clip or an animation',
    );
  const options = { ...model.source, maxTiles: 1, maxTotalBytes: model.source.maxBytes, fullQuality: true };
  const bytes = (await openFullPicture(context, source))?.bytes ?? source.bytes;
  const [tile] = (await pixelWork(source.label, () => imaging.fit(bytes, options, signal), signal)).tiles;
  return tile && { type: 'image', bytes: tile.bytes, mimeType: tile.mimeType };
}

function approvalFor(
  { ref, asOf }: VideoModel,
  { prompt, seconds, size }: Order,
  estimate: Cost,
  source: Source | undefined,
  path: string | undefined,
): ApprovalRequest {
  const pixels = size && `${size.width}x${size.height}`;
  const { width, height } = source?.info ?? {};
  const isOtherShape = size && width && height && !hasRatio(size, width / height);
  const lines = [
    `A clip with ${ref}, billed by the provider. ${describeEstimate(estimate, 1, asOf)}`,
    'Once it is sent, it cannot be cancelled.',
    seconds && `Length: ${seconds} s`,
    pixels && `Size: ${pixels}`,
    source && `Sends: ${source.label}`,
    isOtherShape && `That picture is ${width}x${height}, so the model crops or pads it.`,
    path && `Path: ${oneLine(path, 300)}`,
    `Prompt: ${prompt}`,
  ];
  return {
    title: `Generate a clip with ${ref}`,
    detail: lines.filter(Boolean).join('\n'),
    format: 'text',
    subject: { model: ref, seconds, size: pixels },
  };
}
