import { t } from '@vscode/l10n';
import * as z from 'zod';
import { withLineEndingOf } from '../base/encoding';
import { prepareTextChange } from './files/text-change';
import { asText, defineTool } from './tool';

export const writeFile = defineTool({
  name: 'write_file',
  title: 'Write File',
  effect: 'writes',
  offeredTo: 'easel',
  needsFolder: true,
  description: 'Create a text file, with its directories, or replace all of one. For a part, use edit_file.',
  input: z.object({
    path: z.string().min(1),
    content: z.string(),
  }),
  prepare: ({ path, content }, context) =>
    prepareTextChange(context, path, (current) =>
      current === undefined ? content : withLineEndingOf(current, content),
    ),
  report: asText,
  label: ({ text, isDone }) => (isDone ? t('Wrote {0}', text('path')) : t('Write {0}', text('path'))),
});
