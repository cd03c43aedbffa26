import { existsSync } from 'node:fs';
import { mkdir, stat } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { copyAtomically } from '../base/durable';
import { unlessMissing } from '../base/errors';
import { resolveGivenPath } from './given-path';
import { candidateNames, type FileName, nameForType, salvageName, slugOf } from './naming';
import type { TemporaryFiles } from './temporary-files';
import {
  isPortableName,
  PathRefused,
  resolveInFolder,
  splitRelativePath,
  type WorkspacePath,
} from './workspace-paths';

export const DEFAULT_MEDIA_FOLDER = 'generated-media';

/** What a workspace file could be named after, best first. */
interface NameSources {
  /** From the user or the model, inside the folder. A directory is completed with a name. */
  path?: string;
  /** From the provider, or the file that the bytes came from. */
  name?: string;
  prompt?: string;
  mimeType: string;
}

export interface Destination extends FileName {
  /** Relative to the folder, and known to stay inside it. */
  directory: string;
  /** Each way in which this differs from what was asked for. */
  notices: string[];
}

/** Throws `PathRefused` only when not even the default media folder can be used. */
export async function chooseDestination(
  folder: string,
  mediaFolder: string,
  sources: NameSources,
): Promise<Destination> {
  const notices: string[] = [];
  const path = sources.path?.trim();
  let place: { directory?: string; name?: string } = {};
  if (path) {
    try {
      place = await placeAt(folder, path);
    } catch (error) {
      if (!(error instanceof PathRefused)) throw error;
      notices.push(`The path that was asked for ${error.why}, so the media folder was used.`);
      place = { name: salvageName(path) };
    }
  }
  if (place.name === undefined && sources.name && salvageName(sources.name) !== sources.name) {
    notices.push('The name that came with the file is not safe, so another was used.');
  }
  const directory = place.directory ?? (await mediaDirectory(folder, mediaFolder, notices));
  const { wrongExtension, ...name } = fileNameFor({ ...sources, name: place.name ?? sources.name });
  if (wrongExtension) {
    notices.push(
      `The file is ${sources.mimeType}, so its name ends in ${name.extension}, not ${wrongExtension}.`,
    );
  }
  return { directory, ...name, notices };
}

export function fileNameFor({ name, prompt, mimeType }: NameSources): ReturnType<typeof nameForType> {
  const given = name === undefined ? undefined : salvageName(name);
  return nameForType(given ?? slugOf(prompt ?? ''), mimeType);
}

/** Throws `PathRefused` for a path that `chooseDestination` would pass over. */
export async function assertPathUsable(folder: string, path: string): Promise<void> {
  await placeAt(folder, path.trim());
}

async function placeAt(folder: string, path: string): Promise<{ directory: string; name?: string }> {
  const whole = await resolveGivenPath(folder, path);
  if (/[\\/]$/.test(path) || (await unlessMissing(stat(whole.absolute)))?.isDirectory()) {
    return { directory: whole.relative };
  }
  const names = splitRelativePath(whole.named);
  const name = names.pop() ?? '';
  if (!isPortableName(name)) throw new PathRefused(path, 'has a name that Windows refuses');
  if (name.startsWith('.')) throw new PathRefused(path, 'names a hidden file');
  return { directory: (await resolveInFolder(folder, posix.join(...names))).relative, name };
}

async function mediaDirectory(folder: string, setting: string, notices: string[]): Promise<string> {
  try {
    return (await resolveInFolder(folder, setting.trim() || DEFAULT_MEDIA_FOLDER)).relative;
  } catch (error) {
    if (!(error instanceof PathRefused)) throw error;
    const fallback = await resolveInFolder(folder, DEFAULT_MEDIA_FOLDER);
    notices.push(`The setting easel.mediaFolder ${error.why}, so ${DEFAULT_MEDIA_FOLDER} was used.`);
    return fallback.relative;
  }
}

/**
 * Writes `source`, a path or bytes, into the workspace under the first free name, whole or not at all. Resolves to its
 * relative path, or to undefined when every name is taken.
 */
export async function createWorkspaceFile(
  { folder, temporaryFiles }: { folder: string; temporaryFiles: TemporaryFiles },
  destination: Destination,
  source: string | Uint8Array,
): Promise<string | undefined> {
  // Without this look, mkdir would bring back a project folder that was deleted or renamed.
  await stat(folder);
  const directory = join(folder, destination.directory);
  await mkdir(directory, { recursive: true });
  const name = await temporaryFiles.in(directory, (temporary) =>
    copyAtomically(source, temporary, candidateNames(destination)),
  );
  return name && posix.join(destination.directory, name);
}

/** Makes the directories that a file needs. Resolves to those that were missing, relative to the folder. */
export async function makeDirectoriesFor({ relative, absolute }: WorkspacePath): Promise<string[]> {
  const missing: string[] = [];
  for (let up = '..'; !existsSync(join(absolute, up)); up += '/..') missing.push(posix.join(relative, up));
  await mkdir(dirname(absolute), { recursive: true });
  return missing;
}
