import { t } from '@vscode/l10n';
import * as z from 'zod';
import { withLineEndingOf } from '../base/encoding';
import { EaselError, FileProblem } from '../base/errors';
import { withLineFeeds } from '../base/text';
import { base64Spans, markersIn } from '../imaging/base64';
import { prepareTextChange } from './files/text-change';
import { asText, defineTool } from './tool';

const editSchema = z.object({
  oldText: z.string().min(1).describe('Must occur once. No line numbers.'),
  newText: z.string(),
});

export const editFile = defineTool({
  name: 'edit_file',
  title: 'Edit File',
  effect: 'writes',
  offeredTo: 'easel',
  needsFolder: true,
  description: 'Replace exact pieces of a text file. Edits apply in order, all or none.',
  input: z.object({
    path: z.string().min(1),
    edits: z.array(editSchema).min(1).max(100),
  }),
  prepare({ path, edits }, context) {
    const change = (current: string | undefined) => {
      if (current === undefined) throw new FileProblem(path, 'does not exist. Make it with write_file');
      let text = current;
      for (const [index, { oldText, newText }] of edits.entries()) {
        const { start, end } = findOnce(text, oldText, `Nothing was changed: oldText of edit ${index + 1}`);
        text =
          text.slice(0, start) + withEndingsKept(text.slice(start, end), newText, current) + text.slice(end);
      }
      return text;
    };
    return prepareTextChange(context, path, change, { anyCase: true });
  },
  report: asText,
  label: ({ text, isDone }) => (isDone ? t('Edited {0}', text('path')) : t('Edit {0}', text('path'))),
});

/** A replacement with as many lines keeps each one's ending, which matters in a file that mixes them. */
function withEndingsKept(old: string, replacement: string, file: string): string {
  const endings = old.match(/\r\n?|\n/g) ?? [];
  const lines = withLineFeeds(replacement).split('\n');
  if (lines.length !== endings.length + 1) return withLineEndingOf(file, replacement);
  return lines.map((line, index) => line + (endings[index] ?? '')).join('');
}

/** Any line ending matches any other, since the model is shown line feeds only. */
function findOnce(text: string, oldText: string, subject: string): { start: number; end: number } {
  const [shown, wanted] = [withLineFeeds(text), withLineFeeds(oldText)];
  const [at, again] = occurrences(shown, wanted);
  if (at === undefined) {
    const advice =
      markersIn(wanted).length > 0
        ? 'The file has the data where you see a "base64 left out" marker, so match the text beside it.'
        : 'It must match exactly, white space included. Read the file again.';
    throw new EaselError(`${subject} is not in the file. ${advice}`);
  }
  if (again !== undefined) {
    const lineOf = (offset: number) => shown.slice(0, offset).split('\n').length;
    throw new EaselError(
      `${subject} occurs more than once, first on lines ${lineOf(at)} and ${lineOf(again)}. Add text around it.`,
    );
  }
  const start = advance(text, 0, at);
  return { start, end: advance(text, start, wanted.length) };
}

/** Skips matches inside base64. Any short word occurs there by chance, and the model never saw that text. */
function* occurrences(text: string, wanted: string): Generator<number> {
  const hidden = base64Spans(text);
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + 1)) {
    if (!hidden.some(({ start, end }) => start <= at && at + wanted.length <= end)) yield at;
  }
}

/** The offset `characters` after `from`, where CRLF counts as one. */
function advance(text: string, from: number, characters: number): number {
  let offset = from;
  for (let count = 0; count < characters; count++) offset += text.startsWith('\r\n', offset) ? 2 : 1;
  return offset;
}
