import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { assertItemSize } from '../../library/intake';
import { addAttachments } from '../../sessions/add-media';
import { type Action, assertAvailable } from '../../sessions/availability';
import { deleteEntry, resetLimits, restoreEntry, selectRevision } from '../../sessions/changes';
import { retryDownload } from '../../sessions/downloads';
import { fileOfBytes, type IncomingFile } from '../../sessions/attachments';
import { continuation } from '../../sessions/message';
import type { Project } from '../../sessions/project';
import { regenerate } from '../../sessions/regenerate';
import type { Session } from '../../sessions/session';
import type { Sessions } from '../../sessions/sessions';
import { locate } from '../../tools/files/reading';
import { type AgentRegistry, isAgent } from '../../turn/acp/agents';
import type { Suggestion, ToHost, ToPage, TurnAction } from '../../webview/protocol';
import { actOnMedia } from '../media/actions';
import { fileAt, filesNamedByPage, pickMediaFiles } from '../media/attach';
import { previewOfMedia } from '../media/preview';
import { saveAs } from '../media/save-as';
import { chooseAgentOption, controlsOf, installAgent, signInToAgent } from '../models/agents';
import { useModel } from '../models/picker';
import { openDailyLimit } from '../settings';
import { undoAndTell } from '../undo-edits';
import { type Guard, withProgress } from '../user-actions';
import type { Composing } from './composing';
import type { Drafts } from './drafts';
import type { Feed } from './feed';
import { actOnJob } from './job-cards';
import type { Suggestions } from './mentions';
import { importPageDrafts } from './old-drafts';
import { existingPaths, openLink, showWhole } from './opening';

export interface RequestServices {
  agents: AgentRegistry;
  sessions: Sessions;
  suggestions: Suggestions;
  drafts: Drafts;
  guard: Guard;
}

/** The transcript whose page asks. */
interface Requester {
  readonly session: Session | undefined;
  readonly feed: Feed | undefined;
  readonly composing: Composing;
  post(message: ToPage): void;
  ensureSession(): Promise<Session>;
  model(): Promise<string>;
  project(): Promise<Project>;
  show(session: Session): void;
}

const ACTIONS: Partial<Record<ToHost['type'], Action>> = {
  continue: 'continue',
  addAttachments: 'addMedia',
  resetLimits: 'resetLimits',
  retryDownload: 'retryDownload',
};

/** Does what a page asks. */
export async function handle(
  { agents, sessions, suggestions, drafts, guard }: RequestServices,
  transcript: Requester,
  message: Exclude<ToHost, { type: 'ready' }>,
): Promise<unknown> {
  const { session, feed, composing } = transcript;
  const action = message.type === 'turn' ? message.action : ACTIONS[message.type];
  if (session && action) assertAvailable(session, action);
  switch (message.type) {
    case 'type':
    case 'send':
      return composing.type(message);
    case 'edit':
    case 'toggleEdit':
    case 'unmark':
    case 'unpoint':
    case 'mention':
    case 'unmention':
    case 'attachEarlier':
      return composing.choose(message);
    case 'revise':
      return session && composing.sending.revise(session, message.id, message.text);
    case 'oldDrafts':
      await importPageDrafts({ sessions, drafts }, message.drafts);
      transcript.post({ type: 'oldDrafts' });
      return undefined;
    case 'continue':
      return session?.send(continuation(session.history, vscode.l10n.t('Continue.')));
    case 'stop':
      return session?.stop(message.jobId);
    case 'answer':
      return session?.approvals.answer(message.id, message.verdict);
    case 'attach':
      return attach(guard, transcript, [fileOfBytes(message.name, message.bytes)]);
    case 'attachUris':
      return attachNamed(guard, transcript, message.uris.map(onThisHost));
    case 'attachFile':
      return attachFile(guard, transcript, message.path);
    case 'tooLarge':
      assertItemSize(message.name, message.size);
      return undefined;
    case 'pickAttachments':
      return attach(guard, transcript, (await pickMediaFiles()).map(fileAt));
    case 'detach':
      return Promise.all([composing.choose(message), session?.draft.detach(message.id)]);
    case 'addAttachments':
      return session && addAttachments(session);
    case 'media': {
      if (message.action !== 'saveAs') return session && actOnMedia(session, message.id, message.action);
      const mediaId = session && (await saveAs(session, message.id));
      return (
        mediaId &&
        transcript.session === session &&
        transcript.feed?.post({ type: 'reveal', target: { mediaId } })
      );
    }
    case 'turn':
      return session && actOnTurn(sessions, transcript, session, message.id, message.action);
    case 'showWhole':
      return session && showWhole(session, message.id, message.what);
    case 'openLink':
      return openLink(await transcript.project(), message.href);
    case 'useModel':
      return useModel(session, message.ref);
    case 'resetLimits':
      return session && resetLimits(session, await session.model());
    case 'retryDownload':
      return session && retryDownload(session, message.id);
    case 'job':
      return session && actOnJob(session, message.id, message.action);
    case 'chooseAgentOption':
      return chooseAgentOption(transcript, message.id);
    case 'command':
      if (message.name === 'installAgent') return installAgent(agents, transcript);
      if (message.name === 'signInToAgent') return signInToAgent(agents, transcript);
      if (message.name === 'openDailyLimit') return openDailyLimit();
      if (message.name === 'trustWorkspace') return vscode.commands.executeCommand('workbench.trust.manage');
      return vscode.commands.executeCommand(`easel.${message.name}`);
    case 'copy':
      return vscode.env.clipboard.writeText(message.text);
    case 'thumbnails':
      return feed?.thumbnails?.want(message.ids);
    case 'fullSize':
      return session && feed && answerFullSize(session, feed, message.id);
    case 'paths':
      return feed?.post({
        type: 'paths',
        found: await existingPaths(await transcript.project(), message.candidates),
      });
    case 'suggestions': {
      if (message.query.startsWith('/')) {
        const commands = await commandsMatching(transcript, message.query.slice(1));
        // A session may have been made for it, and that has a new feed.
        return transcript.feed?.post({ ...message, suggestions: commands });
      }
      const { folder } = (await transcript.project()).store;
      const asker = { folder, session, chipOf: feed?.cards?.chipOf.bind(feed.cards) };
      return feed?.post({
        ...message,
        suggestions: await suggestions.matching(message.query.slice(1), asker),
      });
    }
  }
}

const MAX_COMMANDS_SHOWN = 8;
const COMMANDS_WAIT_MS = 1000;

/** An outside agent's slash commands, those that start with `query` first. */
async function commandsMatching(transcript: Requester, query: string): Promise<Suggestion[]> {
  if (!isAgent(await transcript.model())) return [];
  const session = await transcript.ensureSession();
  // Sending the message says why the agent does not start. Each letter typed should not.
  const controls = await controlsOf(session).catch(() => undefined);
  // An agent names its commands a moment after it has started.
  if (controls?.commands.length === 0) await sleep(COMMANDS_WAIT_MS);
  const placeIn = (name: string) => name.toLowerCase().indexOf(query.toLowerCase());
  return (controls?.commands ?? [])
    .filter(({ name }) => placeIn(name) >= 0)
    .sort((a, b) => placeIn(a.name) - placeIn(b.name))
    .slice(0, MAX_COMMANDS_SHOWN)
    .map(({ name, description }) => ({ kind: 'command', label: name, detail: description }));
}

async function attachFile(guard: Guard, transcript: Requester, path: string): Promise<void> {
  const { folder } = (await transcript.ensureSession()).project.store;
  if (folder === undefined) return;
  const { absolute } = await locate(folder, path);
  await attachNamed(guard, transcript, [vscode.Uri.file(absolute)]);
}

async function attachNamed(guard: Guard, transcript: Requester, uris: vscode.Uri[]): Promise<void> {
  const session = await transcript.ensureSession();
  const files = await filesNamedByPage(guard, session.project.store.folder, uris);
  await Promise.all(files.map((file) => guard(() => session.draft.attach(file))));
}

async function attach(guard: Guard, transcript: Requester, files: IncomingFile[]): Promise<void> {
  if (files.length === 0) return;
  const { draft } = await transcript.ensureSession();
  await Promise.all(files.map((file) => guard(() => draft.attach(file))));
}

/** The window knows a remote host's files by `vscode-remote:`, and that host by `file:`. */
function onThisHost(dropped: string): vscode.Uri {
  const uri = vscode.Uri.parse(dropped, true);
  return uri.scheme === 'vscode-remote' ? uri.with({ scheme: 'file', authority: '' }) : uri;
}

async function actOnTurn(
  sessions: Sessions,
  transcript: Requester,
  session: Session,
  id: string,
  action: TurnAction,
): Promise<unknown> {
  const shown = <T>(title: string, work: Promise<T>) =>
    withProgress(title, () => work, { cancellable: false });
  switch (action) {
    case 'delete':
      return deleteEntry(session, id);
    case 'restore':
      return shown(vscode.l10n.t('Restoring the turn'), restoreEntry(session, id));
    case 'select':
      return selectRevision(session, id);
    case 'undoEdits':
      return undoAndTell(session, id, { isInView: true });
    case 'fork':
      transcript.show(await shown(vscode.l10n.t('Forking the session'), sessions.fork(session, id)));
      return undefined;
    case 'regenerate':
      return regenerate(session, id);
  }
}

/** The page waits for the answer, so it gets one after a failure too. */
async function answerFullSize(session: Session, feed: Feed, id: string): Promise<void> {
  const { store, services } = session.project;
  const media = session.record(id);
  let path: string | undefined;
  try {
    path = media && (await previewOfMedia(store, services.imaging, media));
  } finally {
    feed.post({ type: 'fullSize', id, uri: path && feed.uriOf(path) });
  }
}
