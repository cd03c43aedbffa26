import { mapStrings, parseJson } from '../base/json';
import { Generation, type GenerationRequest } from '../generation/generation';
import { assertDiskRoom, receiveReply } from '../generation/paid-request';
import { withChosenOptions } from '../generation/reply-options';
import { base64Spans, elideBase64 } from '../imaging/base64';
import { madeFrom } from '../library/lineage';
import type { NewEntry, Usage } from '../log/entries';
import type { ToolCall } from '../log/turns';
import { imageOptionsOf, type ModelRequest, ProviderError } from '../providers/model';
import { partsOn } from '../request/marked-parts';
import type { Plan } from '../request/plan';
import { commit, record, retrying, type TurnEvent } from './driver';
import { type Drawing, markedEdit } from './marked-edits';
import { noticeEntries } from './notices';
import type { ModelTurn } from './step-request';

/** One try at a step's request. */
interface Attempt {
  plan: Plan;
  /** To log once the provider is seen to have taken it. */
  learned: NewEntry[];
  /** The try before it may have been billed, so this one asks for no picture. */
  isUnpaid: boolean;
  once: boolean;
}

/** What a reply has brought so far. */
export interface Reply {
  calls: ToolCall[];
  /** False where the last try never reached the provider, so that no change to it could help. */
  wasSent: boolean;
  /** From then on the request may have been billed. */
  hasOutput: boolean;
  hasNotice: boolean;
}

export function generationFor(turn: ModelTurn, asked?: Partial<GenerationRequest>): Generation {
  const request = {
    profile: turn.model.profile,
    prompt: turn.prompt.text,
    madeBy: madeFrom('reply', []),
    ...asked,
  };
  return new Generation({ ...turn.toolContext, ...turn.effects }, request);
}

/**
 * A model with tools makes its variants with generate_image. One without is asked again for each variant of each
 * marked picture, and every request after the first fails alone.
 */
export async function* receiveVariants(
  turn: ModelTurn,
  attempt: Attempt,
  reply: Reply,
): AsyncGenerator<TurnEvent> {
  const { prompt, model, tools, signal } = turn;
  const draws = model.profile.imageOutput;
  const marked = draws ? prompt.sources.filter(({ id }) => partsOn(prompt, id).length > 0) : [];
  // Nothing would tell which of several marked pictures its own drawing belongs in, so it must use generate_image.
  const isUnpaid = attempt.isUnpaid || (tools.length > 0 && marked.length > 1);
  const drawings: Drawing[] = [];
  for (const media of isUnpaid ? [] : marked) drawings.push(await markedEdit(turn, attempt.plan, media));
  if (drawings.length === 0) drawings.push({ messages: attempt.plan.messages, sources: prompt.sources });

  const count = draws && tools.length === 0 ? (prompt.imageOptions?.count ?? 1) : 1;
  for (const [index, drawing] of drawings.entries()) {
    const { request, generation } = requestFor(turn, { ...attempt, isUnpaid }, drawing);
    for (let variant = 1; variant <= count && (variant === 1 || generation.delivered > 0); variant++) {
      const isFirst = index === 0 && variant === 1;
      if (!isFirst && signal.aborted) return;
      if (!isFirst) yield commit();
      try {
        yield* receive(turn, { ...attempt, request }, generation, reply);
      } catch (error) {
        if (isFirst || !(error instanceof ProviderError)) throw error;
        const which = [drawings.length > 1 && drawing.part?.source.label, count > 1 && `Variant ${variant}`];
        yield record(...noticeEntries([`${which.filter(Boolean).join(', ')}: ${error.message}`]));
      }
    }
  }
}

function requestFor(turn: ModelTurn, { isUnpaid, once }: Attempt, { sources, part, ...content }: Drawing) {
  const { prompt, model, system, tools } = turn;
  const plain: ModelRequest = { system, tools, ...content, pictures: isUnpaid ? 'none' : 'allowed', once };
  const { request, imageOptions } = withChosenOptions(plain, prompt, model);
  if (part && tools.length === 0) {
    const { width, height } = part.shown;
    request.pictures = { ...imageOptionsOf(request), size: { width, height } };
  }
  const ids = [...sources, ...prompt.attachments.map(({ media }) => media)].map(({ id }) => id);
  const madeBy = madeFrom('reply', ids);
  return { request, generation: generationFor(turn, { madeBy, path: prompt.path, imageOptions, part }) };
}

/** Passes each part on as it is complete, so that a crash costs at most the text in flight. */
async function* receive(
  turn: ModelTurn,
  { plan, learned, request }: Attempt & { request: ModelRequest },
  generation: Generation,
  reply: Reply,
): AsyncGenerator<TurnEvent> {
  const { model, signal, toolContext, effects } = turn;
  let tokens: Usage | undefined;
  let pictures = 0;

  yield { type: 'doing', doing: { type: 'waiting' } };
  try {
    await assertDiskRoom(toolContext.store, model, request);
    for await (const event of receiveReply(
      { ...toolContext, ...effects, signal, generation },
      model,
      request,
    )) {
      if (event.type === 'goes-on') break;
      if (!reply.hasOutput && event.type !== 'usage' && event.type !== 'retry') {
        reply.hasOutput = true;
        yield record(...learned);
      }
      switch (event.type) {
        case 'usage':
          tokens = event.usage;
          break;
        case 'retry':
          yield retrying(event.inMs, { type: 'waiting' });
          break;
        case 'progress':
          effects.progress(event.bytes);
          break;
        case 'tool-call':
          reply.calls.push(event);
          yield record({ type: 'reply', part: { ...event, input: withoutData(event.input) } });
          break;
        case 'kept':
          pictures++;
          yield record({ type: 'reply', part: event.part }, ...noticeEntries(event.notices));
          break;
        case 'notice':
          reply.hasNotice = true;
          yield record(...noticeEntries([event.text]));
          break;
        default:
          yield event;
      }
    }
  } finally {
    const sent = effects.meter.take();
    reply.wasSent = sent.bytes > 0;
    const paidPictures = (model.profile.billed && pictures) || undefined;
    yield record({ type: 'usage', ...sent, bytesLeftBehind: plan.bytesLeftBehind, tokens, paidPictures });
  }
}

/** A call runs with its arguments as they came. The log, and so every later request, has them without base64. */
function withoutData(input: string): string {
  if (base64Spans(input).length === 0) return input;
  const value = parseJson(input);
  return value === undefined ? elideBase64(input) : JSON.stringify(mapStrings(value, elideBase64));
}
