import type { Model } from '../providers/model';
import { generateImage } from './media/generate-image';
import { listMedia } from './media/list-media';
import { saveMedia } from './media/save-media';
import { viewMedia } from './media/view-media';
import type { Tool } from './tool';
import { editFile } from './workspace/edit-file';
import { listFiles } from './workspace/list-files';
import { readFile } from './workspace/read-file';
import { runCommand } from './workspace/run-command';
import { searchFiles } from './workspace/search-files';
import { writeFile } from './workspace/write-file';

export interface BuiltInOptions {
  /** Throws an `EaselError` or a `ProviderError` that says what to set. */
  imageModel: () => Promise<Model>;
  hasFolder: boolean;
}

/** Always in the same order, since providers cache by prefix and the tool list is part of it. */
export function builtInTools({ imageModel, hasFolder }: BuiltInOptions): Tool[] {
  const anywhere = [generateImage(imageModel), viewMedia, listMedia];
  const inFolder = [saveMedia, readFile, listFiles, searchFiles, editFile, writeFile, runCommand];
  return hasFolder ? [...anywhere, ...inFolder] : anywhere;
}
