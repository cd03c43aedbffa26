import { t } from '@vscode/l10n';
import { filesIn, type Scope, scopeSchema } from './files/scope';
import { ResultLines, withNotes } from './result-text';
import { asText, defineTool, type ToolContext, type Result } from './tool';

const MAX_FILES = 1000;

export const listFiles = defineTool({
  name: 'list_files',
  title: 'List Files',
  effect: 'reads',
  offeredTo: 'easel',
  needsFolder: true,
  description: 'List files recursively. Skips what .gitignore ignores, unless `path` names it.',
  input: scopeSchema,
  prepare: (input, context) => ({ run: () => list(input, context) }),
  report: asText,
  label: ({ text, isDone }) => {
    const where = `${text('path')} ${text('glob')}`.trim() || t('the folder');
    return isDone ? t('Listed {0}', where) : t('List {0}', where);
  },
});

async function list(scope: Scope, context: ToolContext): Promise<Result<string>> {
  const { files, notes } = await filesIn(context, scope);
  const result = new ResultLines(MAX_FILES);
  const more = !files.every(({ relative }) => result.add(relative));
  return {
    facts: withNotes(result.lines.sort().join('\n') || 'No files found.', [
      more && `These are the ${result.lines.length} shallowest files. Narrow the path or glob for the rest.`,
      ...notes,
    ]),
  };
}
