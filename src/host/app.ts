import * as l10n from '@vscode/l10n';
import * as vscode from 'vscode';
import type { Easel } from '../api';
import { Thumbnails } from '../library/thumbnails';
import { agentDrivers } from '../outside/agent-driver';
import { PictureExports } from '../sessions/picture-export';
import { Sessions } from '../sessions/sessions';
import { BackgroundCommandsView } from './background-commands';
import { cleanupCommands, pickProject } from './cleanup/commands';
import { missingFeatures } from './editor-features';
import { EditorTools } from './editor-tools';
import { Badges } from './explorer/badges';
import { explorerCommands } from './explorer/commands';
import { dropEdit, LastEditor } from './explorer/insert-link';
import { MediaTree } from './explorer/media-tree';
import { SavedFiles } from './explorer/saved-files';
import { StaleFiles } from './explorer/stale-files';
import { followJobs } from './jobs';
import { MediaIndexes } from './media/media-indexes';
import { MediaTargets } from './media/targets';
import { signInCommands } from './mcp-sign-in';
import { modelCommands } from './models/commands';
import { pageLoader } from './page';
import { createApi } from './public-api';
import { Rebuilds } from './rebuilds';
import { createServices } from './services';
import { sessionCommands } from './sessions/commands';
import { SessionTree } from './sessions/tree';
import { Watches } from './sessions/watches';
import { openSettings, requestTimeoutMs, storageChanges } from './settings';
import { startSharing } from './sharing';
import { offerStoresLeftBehind, storageCommands, warnOfDevContainer } from './storage';
import { followTerminalCalls } from './terminal';
import { Suggestions } from './transcript/mentions';
import { Transcripts } from './transcript/transcripts';
import { treeRowCommands } from './tree-rows';
import { type Commands, guardWith } from './user-actions';
import { viewerCommands } from './viewer/commands';
import { ExportForm } from './viewer/export';
import { Gallery } from './viewer/gallery';
import { Pictures } from './viewer/pictures';
import { Viewer } from './viewer/viewer';
import { Walkthrough } from './walkthrough';

/** What `contributions.ts` hands the editor's calls to. No feature sees it. */
export interface App {
  api: Easel;
  transcripts: Transcripts;
  viewer: Viewer;
  gallery: Gallery;
  editorTools: EditorTools;
  run(command: keyof Commands, args: unknown[]): Promise<unknown>;
  createSessionTree(): SessionTree;
  createMediaTree(): MediaTree;
  dropEdit(document: vscode.TextDocument, dragged: string): Promise<vscode.DocumentDropEdit | undefined>;
  close(): Promise<void>;
}

/** Makes Easel for one window, and hands each feature what it needs. */
export function startApp(context: vscode.ExtensionContext): App {
  const { extensionUri, secrets, workspaceState } = context;
  // For the tools' labels, whose files cannot import the editor's API.
  l10n.config({ contents: vscode.l10n.bundle ?? {} });
  const output = vscode.window.createOutputChannel('Easel', { log: true });
  const keys = startSharing(context);
  const services = createServices(context, output, keys);
  const { registry, agents, editorModels, imaging, diagnostics, readSetting } = services;
  const guard = guardWith(diagnostics);
  const sessions = new Sessions(services, agentDrivers({ registry: agents, timeoutMs: requestTimeoutMs }));
  const { projects } = sessions;

  const loadPage = pageLoader(extensionUri, projects);
  const thumbnails = new Thumbnails(imaging, services.recordings, diagnostics);
  const savedFiles = new SavedFiles(projects, diagnostics);
  const mediaIndexes = new MediaIndexes(projects);
  const targets = new MediaTargets(sessions, mediaIndexes, savedFiles);
  const pictures = new Pictures(projects, mediaIndexes, imaging);
  const suggestions = new Suggestions();
  const lastEditor = new LastEditor();

  const forPages = { sessions, loadPage, extensionUri, thumbnails, guard, diagnostics };
  const transcripts = new Transcripts(
    { ...forPages, registry, agents, editorModels, suggestions, secrets },
    workspaceState,
  );
  const exportForm = new ExportForm(new PictureExports(sessions), pictures, guard);
  const viewer = new Viewer({ ...forPages, mediaIndexes, transcripts }, pictures, exportForm);
  const gallery = new Gallery({ ...forPages, mediaIndexes, transcripts }, viewer);
  const watches = new Watches(transcripts, diagnostics);
  const staleFiles = new StaleFiles(savedFiles, diagnostics);
  const badges = new Badges(savedFiles, staleFiles);
  const rebuilds = new Rebuilds({ sessions, savedFiles, staleFiles, mediaIndexes, guard }, workspaceState);
  const walkthrough = new Walkthrough({ sessions, transcripts, savedFiles, viewer }, context.globalState);
  const backgroundCommands = new BackgroundCommandsView(projects.commands);
  context.subscriptions.push(
    transcripts,
    viewer,
    gallery,
    watches,
    backgroundCommands,
    badges,
    staleFiles,
    rebuilds,
    walkthrough,
    savedFiles,
    thumbnails,
    suggestions,
    lastEditor,
    followTerminalCalls(sessions, diagnostics),
    followJobs(sessions, transcripts, guard),
    vscode.workspace.onDidChangeConfiguration(
      (event) => event.affectsConfiguration('easel.storageLocation') && sessions.opened.tick(),
    ),
  );

  const commands: Commands = {
    ...sessionCommands(sessions, transcripts, watches, diagnostics),
    ...modelCommands({ registry, keys }, agents, transcripts),
    ...explorerCommands({ targets, savedFiles, mediaIndexes, transcripts, lastEditor, guard }),
    ...cleanupCommands({ sessions, transcripts, targets, savedFiles, guard }),
    ...storageCommands({ sessions, transcripts, guard, readSetting }),
    ...viewerCommands({ viewer, gallery, exportForm, pictures, mediaIndexes, targets, transcripts }),
    'easel.showBackgroundCommands': () => backgroundCommands.show(),
    'easel.connectAgent': async () =>
      (await import('./connect-agent')).connectAgent(context.asAbsolutePath('dist'), guard),
    ...treeRowCommands(),
    ...walkthrough.commands,
    ...rebuilds.commands,
    'easel.signInToSite': async () => (await import('./profiles')).signInToSite(await pickProject(projects)),
    'easel.manageProfiles': async () =>
      (await import('./profiles')).manageProfiles(await pickProject(projects)),
    'easel.doctor': async () => (await import('./doctor')).runDoctor(services),
    'easel.showLog': () => output.show(),
    'easel.openSettings': () => openSettings(),
    'easel.restartMcpServers': () => services.restartMcpServers(),
    ...signInCommands(projects, services.signIns),
  };
  for (const sentence of missingFeatures()) diagnostics(sentence);
  void guard(() => warnOfDevContainer(readSetting, context.globalState));
  const offerStores = () =>
    void guard(() =>
      offerStoresLeftBehind({ sessions, transcripts, guard, readSetting }, context.globalState),
    );
  context.subscriptions.push(storageChanges.listen(offerStores));
  offerStores();

  return {
    api: createApi(sessions, transcripts),
    transcripts,
    viewer,
    gallery,
    editorTools: new EditorTools(sessions, diagnostics),
    run: (command, args) =>
      guard(() => {
        const run = commands[command];
        if (!run) throw new Error(`${command} is declared but has no code.`);
        return run(...args);
      }),
    createSessionTree: () => new SessionTree(sessions, guard),
    createMediaTree: () => new MediaTree(sessions, mediaIndexes, savedFiles, guard),
    dropEdit: (document, dragged) => guard(() => dropEdit(targets, document, dragged)),
    async close() {
      await sessions.dispose();
      await transcripts.flush();
      services.dispose();
    },
  };
}
