import { posix } from 'node:path';
import * as vscode from 'vscode';
import { EaselError } from '../../base/errors';
import { oneLine } from '../../base/text';
import { formatBytes } from '../../base/units';
import { parentsOf } from '../../library/lineage';
import { namedIn, stepsOfRecipe } from '../../library/recipe';
import type { MediaRecord, Step } from '../../log/media';
import type { MediaRef } from '../../webview/viewer-protocol';
import { type MediaIndexes, refOf } from '../media/media-indexes';
import type { MediaTarget, MediaTargets } from '../media/targets';
import type { SavedFiles } from './saved-files';

interface Details extends Pick<MediaRecord, 'name' | 'size' | 'prompt' | 'revisedPrompt' | 'model'> {
  time?: number;
  parentNames?: string[];
  steps?: Step[];
  /** It comes from the folder's recipes, and not from Easel's own records. */
  isRecipe?: boolean;
  ref?: MediaRef;
}

export interface DetailSources {
  targets: MediaTargets;
  savedFiles: SavedFiles;
  mediaIndexes: MediaIndexes;
}

export async function showDetails(sources: DetailSources, argument: unknown): Promise<void> {
  const details = await (argument instanceof vscode.Uri
    ? ofFile(sources, argument)
    : fromSession(await sources.targets.from(argument), sources.mediaIndexes));
  const { name, prompt, revisedPrompt, model, time, size, parentNames, steps = [], isRecipe, ref } = details;
  const lines = [
    prompt && vscode.l10n.t('Prompt: {0}', oneLine(prompt, 1500)),
    revisedPrompt && vscode.l10n.t('Revised prompt: {0}', oneLine(revisedPrompt, 1500)),
    model && vscode.l10n.t('Model: {0}', oneLine(model, 200)),
    time && vscode.l10n.t('Time: {0}', new Date(time).toLocaleString(vscode.env.language)),
    vscode.l10n.t('Size: {0}', formatBytes(size)),
    parentNames?.length && vscode.l10n.t('Made from: {0}', oneLine(parentNames.join(', '), 1000)),
    ...steps.slice(-12).map((step, index) => `${index + 1}. ${describeStep(step, prompt)}`),
    isRecipe
      ? vscode.l10n.t('This is what .easel/recipes.json says of it.')
      : !ref && vscode.l10n.t('It is no longer in any session.'),
  ];
  const show = vscode.l10n.t('Show in Session');
  const copy = vscode.l10n.t('Copy Prompt');
  const choice = await vscode.window.showInformationMessage(
    oneLine(name, 200),
    { modal: true, detail: lines.filter(Boolean).join('\n') },
    ...(ref ? [show] : []),
    ...(prompt ? [copy] : []),
  );
  if (choice === show) await vscode.commands.executeCommand('easel.showInSession', ref);
  if (choice === copy) await vscode.env.clipboard.writeText(prompt ?? '');
}

function describeStep({ tool, ...given }: Step, shownPrompt: string | undefined): string {
  const settings = Object.entries(given)
    .filter(([name, value]) => value !== undefined && value !== shownPrompt && name !== 'sources')
    .map(([name, value]) => `${name} ${typeof value === 'string' ? value : JSON.stringify(value)}`);
  return oneLine(`${tool}: ${settings.join(', ')}`, 300);
}

async function fromSession({ session, media }: MediaTarget, mediaIndexes: MediaIndexes): Promise<Details> {
  const { history, project } = session;
  const file = await project.library.fileOf(media);
  return {
    ...media,
    name: file ? posix.basename(file.relative) : media.name,
    time: (await mediaIndexes.items()).find((item) => item.media.id === media.id)?.at,
    parentNames: parentsOf(media).map((id) => history.record(id)?.name ?? id),
    steps: (await project.library.mediaIndex.lineage()).stepsOf(media),
    ref: { sessionId: session.id, mediaId: media.id },
  };
}

async function ofFile(
  { targets, savedFiles, mediaIndexes }: DetailSources,
  uri: vscode.Uri,
): Promise<Details> {
  const place = await savedFiles.placeOf(uri);
  const content = await place?.library.contentOf(place.path);
  // After a pull, one of Easel's files may be a teammate's picture.
  const recipe = !content || content.isEdited ? await ofRecipe(savedFiles, uri) : undefined;
  if (recipe) return recipe;
  if (!content)
    throw new EaselError(vscode.l10n.t('Easel did not save this file, and the folder has no recipe for it.'));
  const { row, made } = content;
  const name = posix.basename(row.path);
  const item = (await mediaIndexes.items()).find(({ media }) => media.id === (made ?? row).mediaId);
  if (item) return { ...(await fromSession(await targets.open(refOf(item)), mediaIndexes)), name };
  // A file that has outlived its session still has its prompt.
  return {
    name,
    size: (made ?? row).size,
    time: made?.at ?? row.time,
    prompt: made?.prompt,
    model: made?.model,
  };
}

async function ofRecipe(savedFiles: SavedFiles, uri: vscode.Uri): Promise<Details | undefined> {
  const place = await savedFiles.placeInFolder(uri);
  if (!place) return undefined;
  const { recipes } = await place.library.recipes.read();
  const file = await place.library.recipes.hashes.of(place.path);
  if (typeof file === 'string') return undefined;
  // It may have been renamed since.
  const path = [place.path, ...recipes.keys()].find((each) => recipes.get(each)?.hash === file.hash);
  const recipe = recipes.get(path ?? '');
  if (path === undefined || !recipe) return undefined;
  return {
    name: posix.basename(uri.path),
    size: file.bytes,
    prompt: recipe.prompt,
    model: recipe.model,
    parentNames: namedIn(recipe).pictures,
    steps: stepsOfRecipe(recipes, path),
    isRecipe: true,
  };
}
