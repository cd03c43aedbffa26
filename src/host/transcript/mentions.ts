import { posix } from 'node:path';
import * as vscode from 'vscode';
import type { Project } from '../../agent/project';
import { elideBase64 } from '../../context/base64';
import type { Mention } from '../../protocol';
import type { PromptContext } from '../../session/entries';
import { oneLine } from '../../text/clip';
import { EaselError } from '../../text/errors';
import {
  FileProblem,
  locate,
  MAX_TEXT_FILE_BYTES,
  readIfExists,
  textIn,
} from '../../tools/workspace/files/reading';
import { folderUri, realPathOf } from '../folders';
import { bounded } from './bounds';

const MAX_PROBLEMS = 200;
const SEVERITIES = ['error', 'warning', 'info'];

/** The text that goes to the model for each mention. Rejects, naming it, for a file that cannot be read. */
export function contextOf(project: Project, mentions: Mention[]): Promise<PromptContext[]> {
  return Promise.all(
    mentions.map(async (mention) => ({
      label: oneLine(mention.label, 300),
      text: forModel(await textOf(project, mention)),
    })),
  );
}

export function forModel(whole: string): string {
  const { text, clipped } = bounded(elideBase64(whole));
  return clipped ? `${text.slice(0, text.lastIndexOf('\n') + 1 || -100)}[The rest is left out.]` : text;
}

async function textOf({ store: { folder } }: Project, mention: Mention): Promise<string> {
  if (mention.kind === 'selection') return mention.text;
  if (mention.kind === 'problems') {
    const problems = problemsIn(folder);
    const more = problems.length > MAX_PROBLEMS ? [`and ${problems.length - MAX_PROBLEMS} more`] : [];
    return [...problems.slice(0, MAX_PROBLEMS), ...more].join('\n') || 'There are none.';
  }
  if (folder === undefined) throw new EaselError(vscode.l10n.t('No folder is open.'));
  const file = await locate(folder, mention.label);
  // What the user sees is what they mean, saved or not.
  const unsaved = vscode.workspace.textDocuments.find(
    ({ isDirty, uri }) => isDirty && realPathOf(uri) === file.absolute,
  );
  if (unsaved) return unsaved.getText();
  const bytes = await readIfExists(file, MAX_TEXT_FILE_BYTES);
  if (!bytes) throw new FileProblem(mention.label, 'does not exist');
  return (await textIn(file, bytes)).text;
}

/** The lines of the Problems list that are about the folder's files, errors first. */
export function problemsIn(folder: string | undefined): string[] {
  if (folder === undefined) return [];
  const root = folderUri(folder).path;
  return vscode.languages
    .getDiagnostics()
    .filter(([uri]) => uri.scheme === 'file' && uri.path.startsWith(`${root}/`))
    .flatMap(([uri, list]) => list.map((problem) => ({ path: posix.relative(root, uri.path), problem })))
    .filter(({ problem }) => problem.severity !== vscode.DiagnosticSeverity.Hint)
    .sort((a, b) => a.problem.severity - b.problem.severity)
    .map(({ path, problem: { range, severity, message } }) => {
      const place = `${path}:${range.start.line + 1}:${range.start.character + 1}`;
      return `${place} ${SEVERITIES[severity] ?? ''}: ${oneLine(message.slice(0, 1000), 500)}`;
    });
}
