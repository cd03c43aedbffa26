import { EaselError, messageOf } from '../base/errors';
import { oneLine } from '../base/text';
import { certainPartOf, findBase64 } from '../imaging/base64';
import { extensionFor, kindOf } from '../imaging/media-types';
import { isGeneration } from '../library/lineage';
import type { ComposerOptions, EntryOf, MarkedPart, NewEntry, PromptContext } from '../log/entries';
import type { History } from '../log/history';
import type { MediaPart, MediaRecord } from '../log/media';
import { findTurn, hasOutput, liveEntries, mediaOf, turnsOf } from '../log/turns';
import { isAgent } from '../turn/acp/agents';
import type { Driver } from '../turn/driver';
import { noticeEntries } from '../turn/notices';
import { type DraftAttachments, fileOfBytes, type IncomingFile } from './attachments';
import type { SessionState } from './state';
import { carriedEdit, type Edit, type EditChoice, editOf, modelOnlyDraws } from './edit-choice';
import { describeElements, type PointedElement } from './pointed-elements';
import { runTurn } from './run-turn';

export interface Message {
  /** The id that its prompt is to have. */
  id?: string;
  text: string;
  /** Already in the store. */
  attachments?: MediaPart[];
  /** Why others could not be stored. Each becomes a notice. */
  problems?: string[];
  /** Still to be read. One that cannot be used is left out, with a notice. */
  files?: IncomingFile[];
  /** Media ids to edit. */
  sources?: string[];
  /** Of the sources: all that may change. */
  markedParts?: MarkedPart[];
  /** In place of those two: what the user chose in the composer. */
  choice?: EditChoice;
  /** Each goes with its crop and what its capture knows of it. The comments on them are in `text`. */
  elements?: PointedElement[];
  /** It was sent while an earlier message was still to end. */
  isQueued?: boolean;
  /** Where the result is to be saved. */
  path?: string;
  imageOptions?: ComposerOptions;
  context?: PromptContext[];
  /** For this turn only. */
  model?: string;
  /** The prompt that this one takes the place of, as a new revision. */
  revises?: string;
  /** Runs the turn in place of Easel's own loop. */
  driver?: Driver;
}

export interface TurnResult {
  /** Stopped before any output: the prompt is gone from the history. */
  retracted: boolean;
  /** The turn's entries, logged or not. Empty if it never began. */
  entries: NewEntry[];
}

interface KeptFiles {
  parts: MediaPart[];
  problems: string[];
}

/** Far more than a model's context holds. */
const MAX_TEXT_LENGTH = 10_000_000;
const MAX_FILES = 500;

/** Reads the files at once, since they may have changed by the time that the message has its turn. */
export async function keepFiles(draft: DraftAttachments, files: IncomingFile[]): Promise<KeptFiles> {
  const kept: KeptFiles = { parts: [], problems: [] };
  if (files.length > MAX_FILES)
    kept.problems.push(
      `A message takes ${MAX_FILES} files, so the last ${files.length - MAX_FILES} were not attached.`,
    );
  for (const file of files.slice(0, MAX_FILES)) {
    try {
      kept.parts.push(await draft.keepFile(file));
    } catch (error) {
      kept.problems.push(`${messageOf(error)} It was not attached.`);
    }
  }
  return kept;
}

/** Logs a message as a prompt and runs its turn. Rejects only when the prompt could not be logged. */
export async function deliver(
  session: SessionState,
  message: Message & { model: string },
  files: KeptFiles,
  signal: AbortSignal,
): Promise<TurnResult> {
  const { log, writer } = session;
  const revised = message.revises === undefined ? undefined : findTurn(log.history, message.revises)?.prompt;
  if (message.revises !== undefined && !revised) return { retracted: false, entries: [] };

  const { text, files: dataUrls } = takePastedMedia(message.text);
  if (text.length > MAX_TEXT_LENGTH)
    throw new EaselError(
      `The message is over the limit of ${MAX_TEXT_LENGTH.toLocaleString('en-US')} characters.`,
    );
  const pasted = await keepFiles(session.draft, dataUrls);
  const problems = [...(message.problems ?? []), ...files.problems, ...pasted.problems];
  const attachments = [
    ...(revised?.attachments ?? []),
    ...(message.attachments ?? []),
    ...files.parts,
    ...pasted.parts,
  ];
  const edit = message.choice ? await chosenEdit(session, message, message.choice) : message;
  const sources =
    revised?.sources ?? [...new Set(edit.sources)].map((id) => sourceOf(session, attachments, id));
  const pointed = await describeElements(session, message.elements ?? [], attachments, signal);
  attachments.push(...pointed.crops);
  if (text.trim() === '' && attachments.length === 0) {
    throw new EaselError(problems[0] ?? 'The message is empty.');
  }
  const { model, context: mentioned = revised?.context } = message;
  const context = pointed.context.length > 0 ? [...(mentioned ?? []), ...pointed.context] : mentioned;
  const parts = revised?.markedParts ?? edit.markedParts;
  const markedParts = parts?.length ? parts : undefined;
  const chosen = message.imageOptions ?? revised?.imageOptions;
  // An edit of a part keeps the size of its picture.
  const imageOptions = chosen && markedParts ? { ...chosen, size: undefined } : chosen;
  const path = (message.path ?? revised?.path)?.trim() || undefined;
  const leafBefore = log.history.leafId;
  const [prompt] = (await writer.append(
    [
      { type: 'prompt', text, model, attachments, sources, markedParts, path, imageOptions, context },
      ...noticeEntries(problems),
    ],
    revised?.parentId,
    message.id === undefined ? [] : [message.id],
  )) as [EntryOf<'prompt'>];

  const agent = isAgent(model) ? session.agent : undefined;
  await runTurn(session, message.driver ?? agent ?? session.project.agentLoop, prompt, signal);

  const turn = findTurn(log.history, prompt.id);
  const entries = [...(turn?.entries ?? []), ...writer.backlog];
  if (turn?.end?.outcome !== 'stopped' || hasOutput(turn)) return { retracted: false, entries };
  // A retracted revision also returns to the one that it was to replace.
  const deletion = writer.append([{ type: 'delete', target: prompt.id }], revised && leafBefore);
  return {
    retracted: await deletion.then(
      () => true,
      () => false,
    ),
    entries,
  };
}

/** Worked out only now, so that a message that waited in the queue edits what it would have edited if sent now. */
async function chosenEdit(
  { project, log }: SessionState,
  { model, isQueued }: Message & { model: string },
  choice: EditChoice,
): Promise<Edit> {
  const onlyDraws = await modelOnlyDraws(project, model);
  const edit = editOf(choice, carriedEdit(log.history, onlyDraws));
  if (isQueued && onlyDraws && choice.editing === undefined && edit.sources.length === 0)
    throw new EaselError('No picture came for your waiting message to edit, so it was not sent.');
  return edit;
}

/** Asks a model to go on with the last turn, to which the user's marks and settings for pictures still apply. */
export function continuation(history: History, text: string): Message {
  const turn = turnsOf(liveEntries(history)).at(-1);
  const { imageOptions, path } = turn?.prompt ?? {};
  const { sources, markedParts } = carriedEdit(history, false);
  const hasDrawn = mediaOf(history, turn?.entries.slice(1) ?? []).some(isGeneration);
  return {
    text,
    ...(markedParts.length > 0 && { sources, markedParts }),
    // The count and the name were for pictures that have been made.
    ...(hasDrawn
      ? { imageOptions: imageOptions && { ...imageOptions, count: undefined } }
      : { imageOptions, path }),
  };
}

function sourceOf({ log }: SessionState, attachments: MediaPart[], id: string): MediaRecord {
  const media = log.history.record(id) ?? attachments.find((part) => part.media.id === id)?.media;
  if (!media) throw new EaselError(`This session has no media with the id "${oneLine(id, 64)}".`);
  return media;
}

/** Anything shorter is an example, or a dot in a style sheet that the question may be about. */
const MIN_BASE64 = 400;

/** Turns the data URLs in a message into attachments, so that no media enters the log or a request as text. */
export function takePastedMedia(message: string): { text: string; files: IncomingFile[] } {
  const files: IncomingFile[] = [];
  let text = '';
  let copied = 0;
  for (const { from, run, claimedType = '' } of findBase64(message, MIN_BASE64)) {
    if (kindOf(claimedType) === 'other' || from < copied) continue;
    const { digits, end } = certainPartOf(run, message);
    const name = `pasted-${files.length + 1}.${extensionFor(claimedType)}`;
    files.push(fileOfBytes(name, Buffer.from(digits, 'base64')));
    text += message.slice(copied, from) + name;
    copied = end;
  }
  return { text: text + message.slice(copied), files };
}
