/** Reads the file that Playwright's `storageState` writes. No message quotes a value of it. */
import { getNodeValue } from 'jsonc-parser';
import * as z from 'zod';
import { decodeUnicode } from '../../base/encoding';
import { FileProblem } from '../../base/errors';
import { describeIssues, isObject } from '../../base/json';
import { lineAt, parseJsonc } from '../../base/jsonc';
import { oneLine } from '../../base/text';
import { hasExpired, type StorageState, storageStateSchema } from '../../browser/storage-state';
import { locateGiven, readIfExists } from '../files/reading';
import { MAX_FILE_BYTES } from './address';

export interface StateFile {
  /** From the top of the folder. */
  path: string;
  state: StorageState;
  /** What of it is not used. */
  notes: string[];
}

const some = z.array(z.unknown()).min(1);
const withPasskeys = z.object({ credentials: some });
const withFiles = z.object({ opfs: some });

export async function readStateFile(folder: string, given: string): Promise<StateFile> {
  const file = await locateGiven(folder, given);
  const bytes = await readIfExists(file, MAX_FILE_BYTES);
  if (!bytes) throw new FileProblem(given, 'does not exist');
  const text = decodeUnicode(bytes);
  const { root, problems } = parseJsonc(text);
  const [problem] = problems;
  if (problem)
    throw new FileProblem(given, `is not JSON: ${problem.cause} on line ${lineAt(text, problem.offset)}`);
  const json: unknown = root && getNodeValue(root);
  const notState = "is not a file of Playwright's storageState";
  if (!isObject(json) || !('cookies' in json || 'origins' in json))
    throw new FileProblem(given, `${notState}, which has "cookies" and "origins"`);
  const { data: state, error } = storageStateSchema.safeParse(json);
  if (error) throw new FileProblem(given, `${notState}: ${oneLine(describeIssues(error), 400)}`);

  const path = oneLine(file.relative, 300);
  const expired = state.cookies.filter(hasExpired).map(({ name }) => name);
  const hasFiles = [json.origins].flat().some((site) => withFiles.safeParse(site).success);
  const notes = [
    expired.length > 0 && `These cookies of ${path} have expired: ${oneLine(expired.join(', '), 300)}.`,
    withPasskeys.safeParse(json).success && `The passkeys in ${path} are not used.`,
    hasFiles && `The sites' own files (opfs) in ${path} are not used.`,
  ];
  return { path: file.relative, state, notes: notes.filter((note) => note !== false) };
}
