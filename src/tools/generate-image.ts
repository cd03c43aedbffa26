import { t } from '@vscode/l10n';
import * as z from 'zod';
import { EaselError, explain } from '../base/errors';
import { clip, oneLine } from '../base/text';
import { plural } from '../base/units';
import { assertNotStopped, STOPPED } from '../base/waiting';
import { describeFile, type FileFacts } from '../generation/file-facts';
import { Generation, type GenerationRequest, storedPartOf } from '../generation/generation';
import type { SavedOptions } from '../generation/image-options';
import { formatNamedBy, typeNamedBy } from '../imaging/media-types';
import { assertDiskRoom, type ReceivedEvent, receiveReply } from '../generation/paid-request';
import { elideBase64 } from '../imaging/base64';
import { writeSize } from '../imaging/size';
import type { Region } from '../imaging/types';
import type { MediaBackend } from '../providers/backend';
import { describeEstimate, FREE } from '../providers/cost';
import { type ModelProfile, type ModelRequest, QUALITIES } from '../providers/model';
import { isRecording } from '../recordings/recordings';
import { imageRequest, orderOf } from './image-request';
import { waitForJob } from './job-result';
import {
  boxArgument,
  formatArgument,
  formatFor,
  generationArguments,
  parseSize,
  sizeArgument,
  sourceArgument,
} from './media-arguments';
import { keepSources, type Source } from './media-source';
import {
  type ApprovalRequest,
  defineTool,
  type Made,
  type Result,
  type ToolContext,
  type ToolEffects,
} from './tool';

const MAX_COUNT = 8;
export const MAX_SOURCES = 16;
const AT_ONCE = 4;
const JOB_WAIT_MS = 120_000;
const MAX_REMARK_BYTES = 5000;
const MAX_SAID_CHARS = 8000;
const MAX_QUOTED_BYTES = 1000;
const GOES_ON =
  'Stopped, but the request had been sent and is billed. Its picture is saved when it comes, and list_media then has it. Do not ask for it again.';

const inputSchema = z.object({
  prompt: z
    .string()
    .trim()
    .min(1)
    .max(32_000)
    .describe('Complete: the image model sees nothing of this session.'),
  sources: z
    .array(sourceArgument)
    .max(MAX_SOURCES)
    .optional()
    .describe('Images to edit or draw on: media ids or paths.'),
  count: z.int().min(1).max(MAX_COUNT).optional().describe('Variants. Default 1.'),
  region: boxArgument.optional().describe('Change only this part of the first source. The rest stays exact.'),
  mask: sourceArgument.optional().describe('Or only where this image is white, or transparent.'),
  size: sizeArgument,
  format: formatArgument,
  background: z.enum(['transparent', 'opaque', 'auto']).optional(),
  ...generationArguments,
  quality: z.enum(QUALITIES).optional().describe('Higher costs more. Use low for drafts.'),
});
type Input = z.infer<typeof inputSchema>;

export const generateImage = defineTool({
  name: 'generate_image',
  title: 'Generate Image',
  effect: 'spends',
  offeredTo: 'everyone',
  summary: 'Generate or edit pictures, and save them in the workspace.',
  icon: 'paintcan',
  command: {
    name: 'generate',
    arguments: ['prompt'],
    example: '"A fox at dawn" --size 1200x630 --path public/og.webp',
    doing: 'Generating',
  },
  description:
    'Generate images, or edit `sources`, and save them. The user sees them; you get ids ' +
    'and paths, and can look with view_media. Each may cost money, so do not repeat a call unasked.',
  input: inputSchema,
  async prepare(given, context) {
    const chosen = withUserChoices(given, context);
    const wanted = imageOptionsOf(chosen);
    const model = await context.imageModel(chosen.model, context.signal);
    const { profile } = model;
    assertAble(profile, chosen.sources?.length ?? 0);
    const { request, sources, imageOptions, part } = await imageRequest(context, profile, chosen, wanted);
    // An edit of what the user marked takes no size, so neither the approval nor the record names one.
    const input = { ...chosen, size: imageOptions.size && chosen.size };

    const { prompt, path, count = 1 } = input;
    const assertRoom = async () => {
      await context.meter.assertRoom(model.pricing?.estimate(request), count);
      await assertDiskRoom(context.store, model, request, count);
    };
    // The user is not asked for what would then be refused.
    await assertRoom();
    const run = async (effects: ToolEffects) => {
      assertNotStopped(context.signal);
      // An approval can take any time.
      await assertRoom();
      // The record has the prompt itself, cut to a bounded length.
      const call = {
        operation: 'generate_image',
        input: { ...input, prompt: undefined, sources: undefined },
      };
      const { madeBy, sources: added } = await keepSources(context, effects, call, sources);
      const asked = { profile, prompt, madeBy, path, imageOptions, part };
      const running = { ...context, ...effects };
      const variants = await makeVariants(count, (number) => {
        if (model.backend) return makeVariantAsJob(model.backend, request, asked, running);
        const generation = new Generation(running, asked);
        return makeVariant(receiveReply({ ...running, generation, number }, model, request), running);
      });
      const paidPictures = profile.billed ? variants.flatMap((variant) => variant.made).length : 0;
      return { ...resultOf(variants, prompt, sources), sources: added, paidPictures };
    };
    const price = describeEstimate(model.pricing?.estimate(request), count, model.pricing?.asOf);
    return {
      approval: profile.billed ? approvalFor(input, profile, sources, price, part?.shown) : undefined,
      run,
    };
  },
  report,
  label: ({ text, isDone }) => (isDone ? t('Drew “{0}”', text('prompt')) : t('Draw “{0}”', text('prompt'))),
});

/** What the user chose outranks what the model did. */
function withUserChoices(input: Input, { trusted, userChoices }: ToolContext): Input {
  const { path, imageOptions: { size, transparent, count } = {} } = userChoices ?? {};
  if (input.path && path === undefined && !trusted) {
    throw new EaselError(
      'This workspace is not trusted, so images go only to the media folder. Leave out `path`.',
    );
  }
  return {
    ...input,
    // Only a default: a model that makes twelve different icons must not be billed for each of them thrice.
    count: input.count ?? count,
    size: size ? writeSize(size) : input.size,
    background: transparent ? 'transparent' : input.background,
    format: formatNamedBy(path ?? '') ?? (typeNamedBy(path ?? '') ? undefined : input.format),
    path: path ?? (input.path || undefined),
  };
}

/** A size such as "16x9" is meant as an aspect ratio, and not as pixels. */
const RATIO = /^\s*(1x1|2x1|2x3|3x2|3x4|4x3|4x5|5x4|9x16|16x9|16x10|21x9)\s*$/i;

function imageOptionsOf(input: Input): SavedOptions {
  if (RATIO.test(input.size ?? '')) {
    throw new EaselError('That size looks like a ratio. Give it in pixels, such as "1600x900".');
  }
  const form = { size: parseSize(input.size), format: formatFor(input) };
  const { background = 'auto' } = input;
  if (background === 'transparent' && form.format === 'jpeg') {
    throw new EaselError('JPEG cannot hold a transparent background. Use PNG or WebP.');
  }
  return background === 'auto' ? form : { ...form, background };
}

function assertAble(
  { ref, imageOutput, readsHistory, imageInput, maxImages }: ModelProfile,
  sources: number,
): void {
  // A speech model makes no images either, but it reads no history.
  if (!imageOutput && readsHistory) {
    throw new EaselError(
      `${ref} cannot make images. Name another model, or set easel.imageModel to one that can.`,
    );
  }
  if (sources > 0 && !imageInput) throw new EaselError(`${ref} takes no images, so it cannot edit sources.`);
  if (sources > maxImages) throw new EaselError(`${ref} takes at most ${plural(maxImages, 'source')}.`);
}

function approvalFor(
  input: Input,
  { ref, imageOutput, warning }: ModelProfile,
  sources: Source[],
  price: string,
  shown: Region | undefined,
): ApprovalRequest {
  const { prompt, count = 1, size, quality, path } = input;
  const facts = [
    warning,
    sources.length > 0 && `Sends: ${sources.map(({ label }) => label).join(', ')}`,
    shown && `Changes only a part. The model sees ${shown.width}x${shown.height} of the first source.`,
    size && `Size: ${oneLine(size, 40)}`,
    quality && `Quality: ${quality}`,
    path && `Path: ${oneLine(path, 300)}`,
    `Prompt: ${prompt}`,
  ];
  const what = `${plural(count, imageOutput ? 'image' : 'recording')} with ${ref}`;
  const detail = [`${what}, billed by the provider. ${price}`, ...facts.filter(Boolean)].join('\n');
  return { title: `Generate ${what}`, detail, format: 'text', subject: { model: ref, count } };
}

interface VariantFacts {
  /** How many of the result's pictures are its. */
  pictures: number;
  /** What those that were asked for with options really are. */
  files: FileFacts[];
  /** For the model and the user. */
  notices: string[];
  /** `billed`: the request had been sent, and goes on. */
  stopped?: 'unsent' | 'billed';
  /** For the model, of a job that goes on. */
  openJob?: string;
  /** The image model's own words. */
  said?: string;
}

interface Variant {
  made: Made[];
  facts: VariantFacts;
  error: unknown;
}

interface GenerationFacts {
  variants: VariantFacts[];
  /** The sources of which the image model got only the first frame. */
  animatedSources: string[];
}

async function makeVariants(count: number, make: (number: number) => Promise<Variant>): Promise<Variant[]> {
  const variants: Variant[] = [];
  let started = 0;
  const work = async () => {
    while (started < count) {
      const index = started++;
      variants[index] = await make(index + 1);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return variants;
}

/** One request, never repeated. It never rejects, so that its siblings and what it has received are kept. */
async function makeVariant(
  reply: AsyncIterable<ReceivedEvent>,
  context: ToolContext & ToolEffects,
): Promise<Variant> {
  const made: Made[] = [];
  const facts: VariantFacts = { pictures: 0, files: [], notices: [] };
  let said = '';
  let error: unknown;
  try {
    for await (const event of reply) {
      if (event.type === 'progress') context.progress(event.bytes);
      if (event.type === 'notice') facts.notices.push(event.text);
      if (event.type === 'text' && said.length < MAX_SAID_CHARS) said += event.delta;
      if (event.type === 'goes-on') facts.stopped = 'billed';
      if (event.type !== 'kept') continue;
      made.push(event.part);
      if (event.facts) facts.files.push(event.facts);
      facts.notices.push(...event.notices);
    }
    const isUnexplained = made.length === 0 && !facts.stopped;
    if (isUnexplained && context.signal.aborted) facts.stopped = 'unsent';
    else if (isUnexplained) facts.notices.push('The image model returned no picture.');
  } catch (thrown) {
    facts.notices.push(explain(thrown, context.diagnostics));
    error = thrown;
  }
  const quoted = oneLine(elideBase64(said), MAX_QUOTED_BYTES) || undefined;
  return { made, error, facts: { ...facts, pictures: made.length, said: quoted } };
}

/** For a model that is asked about its picture until that is done. It never rejects either. */
async function makeVariantAsJob(
  backend: MediaBackend,
  request: ModelRequest,
  { profile, part, ...asked }: GenerationRequest,
  context: ToolContext & ToolEffects,
): Promise<Variant> {
  const facts: VariantFacts = { pictures: 0, files: [], notices: [] };
  if (context.signal.aborted) return { made: [], error: undefined, facts: { ...facts, stopped: 'unsent' } };
  try {
    const pasteBack = part && (await storedPartOf(part, context.keep));
    const intent = { ...asked, kind: 'image' as const, model: profile.ref, pasteBack, estimate: FREE };
    const id = await context.jobs.submit(backend, orderOf(request), intent);
    const {
      made = [],
      notices = [],
      facts: job,
      isError,
    } = await waitForJob(id, context, context, JOB_WAIT_MS);
    if (isError) return { made, error: undefined, facts: { ...facts, notices: job.remarks } };
    const openJob = job.remarks.slice(notices.length).join(' ') || undefined;
    return { made, error: undefined, facts: { ...facts, pictures: made.length, notices, openJob } };
  } catch (error) {
    return { made: [], error, facts: { ...facts, notices: [explain(error, context.diagnostics)] } };
  }
}

function resultOf(variants: Variant[], prompt: string, sources: Source[]): Result<GenerationFacts> {
  const made = variants.flatMap((variant) => variant.made);
  const isError = made.every((part) => part.type !== 'media') && !variants.some(({ facts }) => facts.openJob);
  const animatedSources = sources.filter(({ info }) => isRecording(info)).map(({ label }) => label);
  const isOfAll = (notice: string) => variants.every(({ facts }) => facts.notices.includes(notice));
  const ofVariants = variants.flatMap(({ facts }, index) =>
    facts.notices.map((notice) => (isOfAll(notice) ? notice : numbered(notice, index, variants))),
  );
  const notices = [...animatedSources.map(animatedNotice), ...new Set(ofVariants)];
  return {
    facts: { variants: variants.map(({ facts }) => facts), animatedSources },
    made,
    // With no card to go by, the user could not tell which of several calls this was.
    notices: isError ? notices.map((notice) => `"${oneLine(prompt, 60)}": ${notice}`) : notices,
    isError,
    error: isError ? variants[0]?.error : undefined,
  };
}

const animatedNotice = (label: string) =>
  `${label} is animated, and the image model got only its first frame.`;
const numbered = (text: string, index: number, all: unknown[]) =>
  all.length > 1 ? `Variant ${index + 1}: ${text}` : text;

function report({ facts: { variants, animatedSources }, made = [], sources = [] }: Result<GenerationFacts>) {
  const rest = [...made];
  return [
    ...animatedSources.map(animatedNotice),
    ...(sources.length > 0 ? ['The result:'] : []),
    ...variants.flatMap(({ pictures, files, notices, stopped, openJob, said }, index) => {
      const remarks = [
        ...notices,
        ...files.map(describeFile),
        stopped && (stopped === 'billed' ? GOES_ON : STOPPED),
        openJob,
        said && `The image model said: ${said}`,
      ]
        .filter(Boolean)
        .join(' ');
      return [
        ...rest.splice(0, pictures),
        remarks && clip(numbered(remarks, index, variants), MAX_REMARK_BYTES),
      ];
    }),
  ];
}
