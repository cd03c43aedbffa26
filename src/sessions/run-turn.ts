import { explain } from '../base/errors';
import { elideBase64 } from '../imaging/base64';
import type { EntryOf, Failure, NewEntry, Signature } from '../log/entries';
import { mediaPartsIn } from '../log/history';
import { LogError } from '../log/log';
import { findTurn, unansweredCalls } from '../log/turns';
import type { Meter } from '../providers/meter';
import { ProviderError } from '../providers/model';
import { NEVER_ALLOWED } from '../turn/approvals';
import type { Doing, Driver, TurnContext, TurnEvent } from '../turn/driver';
import { newNoticeEntries } from '../turn/notices';
import { type Caller, comesBeforeEffect, failedWith } from '../turn/operation';
import { resultEntry } from '../turn/tool-calls';
import { jobEffectsOf, logEndedJobs } from './session-jobs';
import type { SessionState } from './state';
import { saveWhileStreaming } from './streaming-text';
import { whileUnanswered } from './unanswered';

type Ending = Pick<EntryOf<'end'>, 'outcome' | 'failure'>;

/** Runs the turn of a prompt that is in the log, and ends it there whatever happens. Never rejects. */
export async function runTurn(
  session: SessionState,
  driver: Driver,
  prompt: EntryOf<'prompt'>,
  signal: AbortSignal,
): Promise<void> {
  session.activity.set({ type: 'waiting' });
  const meter = session.project.newMeter();
  const endSaving = saveWhileStreaming(session, prompt.id);
  let ending: Ending;
  try {
    ending = { outcome: await logEvents(session, driver.run(contextFor(session, prompt, meter, signal))) };
  } catch (error) {
    if (!(error instanceof ProviderError)) session.project.services.diagnostics('A turn failed', error);
    ending = signal.aborted ? { outcome: 'stopped' } : { outcome: 'failed', failure: failureOf(error) };
  }
  await session.writer.record(...unpricedNotices(session, meter), ...closingEntries(session, prompt, ending));
  session.activity.set(undefined);
  await endSaving();
}

/** Once in a session for each model, since its user may be relying on the limit. */
function unpricedNotices({ log }: SessionState, { unpriced }: Meter): NewEntry[] {
  const texts = [...unpriced].map(
    (ref) =>
      `The price of ${ref} is unknown, so the daily limit does not count it. Give it a price in the easel.providers setting.`,
  );
  return newNoticeEntries(log.history, texts);
}

function contextFor(
  session: SessionState,
  prompt: EntryOf<'prompt'>,
  meter: Meter,
  signal: AbortSignal,
): TurnContext {
  const { id, project, log, approvals } = session;
  const history = () => log.history;
  const ask: TurnContext['ask'] = (tool, question, until) => {
    const asking = () => approvals.ask(tool, question, until);
    const holdsCallBack =
      'isFollowUp' in question && comesBeforeEffect(question) && !approvals.covers(tool, question);
    return holdsCallBack ? whileUnanswered(session, prompt.id, asking) : asking();
  };
  const toolContext = project.toolContext(history);
  // The picture to edit may be of a turn that was deleted or revised while the message was being written.
  const media = () => {
    const onBranch = toolContext.media();
    return [
      ...prompt.sources.filter((source) => !onBranch.some((each) => each.id === source.id)),
      ...onBranch,
    ];
  };
  return {
    prompt,
    signal,
    history,
    uploadOnce: project.settings.uploadOnce ? { uploads: project.uploads, sessionId: id } : undefined,
    toolContext: { ...toolContext, media, origins: approvals.origins, userChoices: prompt },
    approve: (tool, request) => ask(tool, request, signal),
    ask,
    effects: effectsOf(session, meter),
    logEndedJobs: () => logEndedJobs(session),
  };
}

/** What a session lets a tool do. */
export function effectsOf(session: SessionState, meter: Meter): Caller['effects'] {
  const { id, project, activity, unsaved } = session;
  const { intake } = project.library;
  return {
    async keep(item) {
      const kept = await intake.keep(id, item);
      if (kept.part.type === 'unsaved')
        unsaved.set(kept.part.id, { name: kept.part.name, bytes: item.bytes });
      else unsaved.delete(kept.part.media.id);
      return kept;
    },
    recordFile: (media) => intake.record(id, media),
    progress: (draft) => activity.showDraft(draft),
    tell: (status) => activity.tell(status),
    meter,
    finishLater: (rest) => session.late.add(rest),
    jobs: jobEffectsOf(session),
  };
}

/** Shows and logs what a driver yields. The driver goes on only when that is done. */
export async function logEvents(
  { writer, activity }: SessionState,
  events: AsyncIterable<TurnEvent>,
): Promise<Ending['outcome']> {
  let outcome: Ending['outcome'] = 'done';
  let streaming: Extract<Doing, { text: string }> | undefined;
  const endStreaming = async (signature?: Signature) => {
    const part = streaming;
    if (!part) return;
    streaming = undefined;
    // Thinking is no place for a picture. Its signature holds only for the very text that was signed.
    const text = part.type === 'reasoning' ? elideBase64(part.text) : part.text;
    const signed = text === part.text && signature ? { signature } : {};
    if (text.trim() !== '' || (signature && part.type === 'reasoning'))
      await writer.record({ type: 'reply', part: { ...part, text, ...signed } });
    activity.set({ type: 'waiting' });
  };

  try {
    for await (const event of events) {
      if (streaming?.type !== event.type.replace('-end', '')) await endStreaming();
      switch (event.type) {
        case 'text':
        case 'reasoning':
          activity.set((streaming = { type: event.type, text: (streaming?.text ?? '') + event.delta }));
          break;
        case 'text-end':
          await endStreaming(event.signature);
          break;
        case 'reasoning-end':
          streaming ??= { type: 'reasoning', text: '' };
          await endStreaming(event.signature);
          break;
        case 'doing':
          activity.set(event.doing);
          break;
        case 'record':
          await writer.record(...event.entries);
          if (event.entries.some(endsDrawing)) await activity.clearDrafts();
          break;
        case 'commit':
          await (event.entries.length > 0 ? writer.append(event.entries) : writer.flush());
          break;
        case 'outcome':
          outcome = event.outcome;
      }
    }
    return outcome;
  } finally {
    await endStreaming();
    await activity.clearDrafts();
  }
}

/** The picture has come, or what was making it is over. */
function endsDrawing(entry: NewEntry): boolean {
  return entry.type === 'usage' || entry.type === 'tool-result' || mediaPartsIn(entry).length > 0;
}

/** Answers the calls that are still open, and ends the turn. `wasAsking` if it was cut off while an approval waited. */
export function closingEntries(
  session: SessionState,
  prompt: EntryOf<'prompt'>,
  ending: Ending,
  wasAsking = false,
): NewEntry[] {
  const logged = findTurn(session.log.history, prompt.id)?.entries ?? [];
  const cutOff = wasAsking
    ? NEVER_ALLOWED
    : 'The editor closed during this call, so it may or may not have taken effect.';
  // Calls run in order, so only the first can have begun.
  const results = unansweredCalls([...logged, ...session.writer.backlog]).map((call, index) =>
    resultEntry(
      call,
      failedWith(
        ending.outcome === 'interrupted' && index === 0 ? cutOff : 'The turn ended before this call ran.',
      ),
    ),
  );
  return [...results, { type: 'end', ...ending }];
}

function failureOf(error: unknown): Failure {
  const kind =
    error instanceof ProviderError ? error.kind : error instanceof LogError ? 'storage' : 'internal';
  return { kind, message: explain(error) };
}
