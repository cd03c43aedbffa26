import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { Emitter } from '../base/events';
import type { App } from './app';
import { optionalFeature } from './editor-features';
import type { MediaNode } from './explorer/media-tree';
import { workspaceFolders } from './folders';
import { CHAT_VIEW, GALLERY_TAB, TRANSCRIPT_TAB, VIEWER_TAB } from './view-ids';

// This runs at activation, so it loads no feature: all that it imports of them is types.

type LoadApp = () => Promise<App>;

interface Contributes {
  commands: { command: `easel.${string}` }[];
  languageModelTools: { name: string }[];
}

/** Registers all that package.json declares. Each thing loads the rest of Easel when it is first used. */
export function registerContributions(context: vscode.ExtensionContext, app: LoadApp): vscode.Disposable[] {
  const { commands, languageModelTools } = (context.extension.packageJSON as { contributes: Contributes })
    .contributes;
  const startup = setTimeout(() => void Promise.all([startSharing(context), updateProgram(context)]));
  return [
    { dispose: () => clearTimeout(startup) },
    optionalFeature(vscode.l10n.t('Tracking saved files before Easel is opened'), () =>
      loadForSavedFiles(context, app),
    ),
    ...commands.map(({ command }) =>
      vscode.commands.registerCommand(command, async (...args: unknown[]) =>
        (await app()).run(command, args),
      ),
    ),
    optionalFeature(vscode.l10n.t('Tools for the editor’s own agent'), () =>
      registerTools(languageModelTools, app),
    ),
    optionalFeature(vscode.l10n.t('The chat in the sidebar'), () =>
      vscode.window.registerWebviewViewProvider(CHAT_VIEW, {
        resolveWebviewView: async (view) => (await app()).transcripts.adoptView(view),
      }),
    ),
    optionalFeature(vscode.l10n.t('Restoring tabs after a reload'), () => registerTabs(app)),
    optionalFeature(vscode.l10n.t('The Sessions view'), () =>
      lazyTree('easel.sessions', async () => (await app()).createSessionTree()),
    ),
    optionalFeature(vscode.l10n.t('The Media view'), () => registerMediaTree(app)),
    optionalFeature(vscode.l10n.t('Dropping media into a file'), () => registerMediaDrop(app)),
  ];
}

function registerTools(tools: Contributes['languageModelTools'], app: LoadApp): vscode.Disposable {
  return vscode.Disposable.from(
    ...tools.map(({ name }) =>
      vscode.lm.registerTool<object>(name, {
        prepareInvocation: async ({ input }, token) => (await app()).editorTools.prepare(name, input, token),
        invoke: async ({ input }, token) => (await app()).editorTools.invoke(name, input, token),
      }),
    ),
  );
}

function registerTabs(app: LoadApp): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.window.registerWebviewPanelSerializer(TRANSCRIPT_TAB, {
      deserializeWebviewPanel: async (panel, state) => (await app()).transcripts.restoreTab(panel, state),
    }),
    vscode.window.registerWebviewPanelSerializer(VIEWER_TAB, {
      deserializeWebviewPanel: async (panel, state) => (await app()).viewer.restore(panel, state),
    }),
    vscode.window.registerWebviewPanelSerializer(GALLERY_TAB, {
      deserializeWebviewPanel: async (panel) => (await app()).gallery.restore(panel),
    }),
  );
}

const DRAGGED_MEDIA = 'application/vnd.easel.media';

function registerMediaTree(app: LoadApp): vscode.Disposable {
  const dragAndDropController: vscode.TreeDragAndDropController<MediaNode> = {
    dragMimeTypes: [DRAGGED_MEDIA],
    dropMimeTypes: [],
    handleDrag(nodes, transfer) {
      const dragged = nodes.flatMap((node) =>
        'mediaId' in node ? { sessionId: node.sessionId, mediaId: node.mediaId } : [],
      );
      if (dragged.length > 0)
        transfer.set(DRAGGED_MEDIA, new vscode.DataTransferItem(JSON.stringify(dragged)));
    },
  };
  const options = { dragAndDropController, canSelectMany: true, showCollapseAll: true };
  return lazyTree<MediaNode>('easel.media', async () => (await app()).createMediaTree(), options);
}

function registerMediaDrop(app: LoadApp): vscode.Disposable {
  const dropProvider: vscode.DocumentDropEditProvider = {
    async provideDocumentDropEdits(document, _position, transfer) {
      const dragged = await transfer.get(DRAGGED_MEDIA)?.asString();
      return dragged ? (await app()).dropEdit(document, dragged) : undefined;
    },
  };
  return vscode.languages.registerDocumentDropEditProvider('*', dropProvider, {
    dropMimeTypes: [DRAGGED_MEDIA],
  });
}

interface Tree<Node> extends vscode.TreeDataProvider<Node>, vscode.Disposable {
  readonly onDidChangeTreeData: vscode.Event<undefined>;
}

/** A tree view whose code is loaded when it is first shown. */
function lazyTree<Node>(
  viewId: string,
  load: () => Promise<Tree<Node>>,
  options: Omit<vscode.TreeViewOptions<Node>, 'treeDataProvider'> = {},
): vscode.Disposable {
  const changes = new Emitter<undefined>();
  const owned: vscode.Disposable[] = [];
  let loading: Promise<Tree<Node>> | undefined;
  const tree = () =>
    (loading ??= load().then((loaded) => {
      owned.push(loaded, loaded.onDidChangeTreeData(changes.fire));
      return loaded;
    }));
  const treeDataProvider: vscode.TreeDataProvider<Node> = {
    onDidChangeTreeData: changes.listen,
    getChildren: async (node) => (await tree()).getChildren(node),
    getTreeItem: async (node) => (await tree()).getTreeItem(node),
  };
  owned.push(vscode.window.createTreeView(viewId, { ...options, treeDataProvider }));
  return new vscode.Disposable(() => void vscode.Disposable.from(...owned).dispose());
}

const startSharing = async (context: vscode.ExtensionContext) =>
  (await import('./sharing')).startSharing(context);

/** Agents that were connected run a copy of the program, which follows the extension's version. */
async function updateProgram(context: vscode.ExtensionContext): Promise<void> {
  try {
    const { easelHome } = await import('../library/store-location');
    const copy = await import('../outside/program/installed-copy');
    await copy.updateProgram(context.asAbsolutePath('dist'), easelHome());
  } catch (error) {
    // The copy that is there goes on working.
    console.error('Easel could not update its program', error);
  }
}

/** The program enters a file in the journal just after it has written it. */
const JOURNAL_LAG_MS = 1500;

/** Loads Easel without its view being opened if the folder has saved files or uploads, so that they are tracked. */
function loadForSavedFiles(context: vscode.ExtensionContext, app: LoadApp): vscode.Disposable {
  const watcher = vscode.workspace.createFileSystemWatcher(
    '**/*.{png,jpg,jpeg,webp,avif,gif,ico,svg,wav,mp4,webm}',
    false,
    true,
    true,
  );
  const look = async () => {
    if (!(await hasSavedFiles(context))) return;
    watcher.dispose();
    await app();
  };
  let timer = setTimeout(() => void look());
  watcher.onDidCreate(() => {
    clearTimeout(timer);
    timer = setTimeout(() => void look(), JOURNAL_LAG_MS);
  });
  return vscode.Disposable.from(watcher, { dispose: () => clearTimeout(timer) });
}

/**
 * Whether the workspace has recipes, or Easel has ever saved or uploaded a file or started a job for it. Workspace state can vanish, so
 * the journal counts too.
 */
async function hasSavedFiles(context: vscode.ExtensionContext): Promise<boolean> {
  if (context.workspaceState.keys().some((key) => key.startsWith('easel.manifest.'))) return true;
  if (workspaceFolders().length === 0) return false;
  if (workspaceFolders().some(({ uri }) => existsSync(join(uri.fsPath, '.easel/recipes.json')))) return true;
  try {
    const { locateStore } = await import('../library/store-location');
    const { settingsOf, storageRootOf } = await import('./settings');
    const root = storageRootOf(settingsOf(context));
    const stores = await Promise.all(workspaceFolders().map(({ uri }) => locateStore(root, uri.fsPath)));
    return stores.some(({ journal, uploads, jobs }) =>
      [journal.path, uploads.directory, jobs.directory].some(existsSync),
    );
  } catch {
    // The first command that needs the store says what is wrong with it.
    return false;
  }
}
