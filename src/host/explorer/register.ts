import * as vscode from 'vscode';
import type { LazyApp } from '../app';
import { lazyTree } from '../lazy-tree';
import type { MediaNode } from './media-tree';

const DRAGGED_MEDIA = 'application/vnd.easel.media';

export function registerExplorer(context: vscode.ExtensionContext, app: LazyApp): vscode.Disposable {
  // Saved files are followed and badged without Easel's view being opened, but only where there are any.
  const startup = setTimeout(() => {
    void import('./startup').then(async ({ hasSavedFiles }) => (await hasSavedFiles(context)) && app());
  });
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
  const dropProvider: vscode.DocumentDropEditProvider = {
    async provideDocumentDropEdits(document, _position, transfer) {
      const dragged = await transfer.get(DRAGGED_MEDIA)?.asString();
      return dragged ? (await import('./insert-link')).dropEdit(await app(), document, dragged) : undefined;
    },
  };
  return vscode.Disposable.from(
    { dispose: () => clearTimeout(startup) },
    lazyTree<MediaNode>(
      'easel.media',
      async () => new (await import('./media-tree')).MediaTree(await app()),
      {
        dragAndDropController,
        canSelectMany: true,
        showCollapseAll: true,
      },
    ),
    vscode.languages.registerDocumentDropEditProvider('*', dropProvider, { dropMimeTypes: [DRAGGED_MEDIA] }),
  );
}
