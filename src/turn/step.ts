import { oneLine } from '../base/text';
import { imagesIn, ProviderError } from '../providers/model';
import { isNearLimit } from '../request/compaction';
import type { Plan } from '../request/plan';
import { causeOf, isAboutLength, Retries } from '../request/retries';
import { reportedTokens } from '../request/tokens';
import { compact, hasExcerptFromOutage } from './compact';
import { commit, record, type TurnEvent } from './driver';
import { newNoticeEntries, noticeEntries, omissionNotice, windowNotice } from './notices';
import { OutageCheck } from './outage';
import { generationFor, receiveVariants, type Reply } from './step-reply';
import { makePlan, missingSource, type ModelTurn, withUploads } from './step-request';

/** One request and its reply. A request that fails for what it holds is retried with less. */
export async function* runStep(turn: ModelTurn, isFirst: boolean): AsyncGenerator<TurnEvent, Reply> {
  const { profile } = turn.model;
  const requesting = { ...turn, meter: turn.effects.meter, generation: generationFor(turn) };
  const isUp = isFirst && (yield* OutageCheck.afterTimeout(requesting));
  const compacting = { ...requesting, isUp };
  const { branch } = turn.history();
  let plan = await makePlan(turn);
  const wantsSummary =
    isNearLimit(plan, reportedTokens(branch), profile) || (isFirst && hasExcerptFromOutage(branch));
  let hasCompacted = wantsSummary && (yield* compact(compacting, 'if-worthwhile'));
  if (hasCompacted) plan = await makePlan(turn);

  const missingSourceIn = (each: Plan) => (isFirst ? missingSource(turn, each) : undefined);
  const retries = new Retries(turn.history(), profile);
  const outage = new OutageCheck(requesting, isUp);
  if (retries.startWithoutPins(plan)) plan = await makePlan(turn, retries.restrictions);
  else if (!missingSourceIn(plan)) plan = yield* withUploads(turn, plan, isUp);
  const reply: Reply = { calls: [], wasSent: false, hasOutput: false, hasNotice: false };
  while (!turn.signal.aborted) {
    const missing = missingSourceIn(plan);
    if (missing) throw missing;
    const omissions = plan.omitted.map((omission) => omissionNotice(omission, profile.ref));
    const tooLong = newNoticeEntries(turn.history(), [windowNotice(plan, profile)]);
    yield commit(...tooLong, ...noticeEntries(omissions), ...plan.entries);
    const isUnpaid = retries.mayHaveBeenBilled;
    const once = (isFirst && outage.followsFailure) || outage.hasProbed;
    try {
      yield* receiveVariants(turn, { plan, learned: retries.learnedFrom(plan), isUnpaid, once }, reply);
      break;
    } catch (error) {
      if (!(error instanceof ProviderError) || !reply.wasSent || reply.hasOutput) throw error;
      retries.mayHaveBeenBilled ||= !error.wasTurnedAway;
      const mayBePaid = retries.mayHaveBeenBilled && !isUnpaid;
      if ((yield* judgeFailure(turn, outage, { error, plan, mayBePaid })) === 'repeat') continue;
      // Uploaded files are ruled out as the cause first. Otherwise the retry steps would learn a false limit.
      if (namesFiles(plan)) {
        turn.hasGivenUpUploads = true;
        await turn.uploadOnce?.uploads.discardAllOf(turn.uploadOnce.sessionId);
        plan = await makePlan(turn);
        continue;
      }
      // A summary shortens the history at less loss than the retry steps would.
      if (!hasCompacted && isAboutLength(error, plan)) {
        hasCompacted = true;
        yield* compact({ ...compacting, maxTextBytes: retries.limitLength(plan) }, 'always');
        const { digest } = plan;
        plan = await makePlan(turn, retries.restrictions);
        if (plan.digest !== digest) continue;
      }
      const next = await retries.next(error, plan, async () => {
        const tried = await makePlan(turn, retries.restrictions);
        return missingSourceIn(tried) ? undefined : tried;
      });
      if (!next) throw error;
      plan = next;
    }
  }
  return reply;
}

const namesFiles = ({ messages }: Plan) => imagesIn(messages).some(({ fileId }) => fileId !== undefined);

/** `OutageCheck.judge` for a step's request, which may name files, and may not go twice if a picture `mayBePaid`. */
async function* judgeFailure(
  { model: { profile }, system, tools }: ModelTurn,
  outage: OutageCheck,
  { error, plan, mayBePaid }: { error: ProviderError; plan: Plan; mayBePaid: boolean },
): AsyncGenerator<TurnEvent, 'content' | 'repeat'> {
  if (!profile.readsHistory && mayBePaid) {
    if (outage.followsFailure && causeOf(error) === 'unknown')
      yield record(...noticeEntries([pinAdvice(plan)]));
    throw error;
  }
  // Providers say in many ways that a file is gone.
  if (namesFiles(plan) && error.wasTurnedAway && causeOf(error) !== 'not-content') return 'content';
  const isSuspect = namesFiles(plan) && error.status !== undefined && !profile.imageOutput;
  const verdict = yield* outage.judge(error, isSuspect);
  if (verdict === 'content' || !(profile.imageOutput && mayBePaid)) return verdict;
  yield* outage.confirm(error, { system, tools, messages: plan.messages });
  return 'content';
}

/** A model that only makes pictures has no free request that could show whether a pin is at fault. */
function pinAdvice({ shown }: Plan): string | undefined {
  const pins = shown.filter(({ pinned }) => pinned).map(({ media }) => oneLine(media.name, 80));
  return pins.length > 0
    ? `If the provider is well, a pinned picture may be the cause. Unpin ${pins.join(', ')} to go without.`
    : undefined;
}
