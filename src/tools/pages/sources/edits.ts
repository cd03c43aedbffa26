/** Turns the edits of logged fixes into a call of `edit_file`, for the file as it is now. */
import { sliceWhole } from '../../../base/text';
import type { SourceEdit } from '../../../log/match';
import type { SourceFile } from './source-file';

type EditState = 'open' | 'applied' | 'changed';

export function stateOf(file: SourceFile, edit: SourceEdit): EditState {
  const offset = file.offsetOf(edit);
  const isThere = (text: string) => file.text.startsWith(text, offset);
  // An addition leaves its line as it was, and may follow others: a rule in the file, or a declaration in its rule.
  const { head, body } = ruleIn(edit) ?? { body: edit.newText };
  const rest = file.text.slice(offset);
  const blocks = head === undefined ? [rest] : rest.split(head).slice(1);
  if (edit.oldText === '' && blocks.some((block) => block.split('}', 1)[0]?.includes(body))) return 'applied';
  const isAsItWas = file.edit({ offset, text: edit.oldText }, '').linesHash === edit.linesHash;
  if (isAsItWas && isThere(edit.oldText)) return 'open';
  return edit.oldText !== '' && isThere(edit.newText) && !isThere(edit.oldText) ? 'applied' : 'changed';
}

/** The parts of an edit that adds a rule. */
function ruleIn({ oldText, newText }: SourceEdit) {
  const [, head, body = ''] = /^(.*\{)(.*?)\s*\}$/s.exec(oldText === '' ? newText : '') ?? [];
  return head === undefined ? undefined : { head, body };
}

/** New rules for one selector become one. */
function withRulesJoined(edits: SourceEdit[]): SourceEdit[] {
  const joined: SourceEdit[] = [];
  for (const edit of edits) {
    const rule = ruleIn(edit);
    const same =
      rule && joined.find((other) => other.line === edit.line && ruleIn(other)?.head === rule.head);
    if (same) same.newText = same.newText.replace(/\s*\}$/, (end) => rule.body + end);
    else joined.push({ ...edit });
  }
  return joined;
}

/** Whether both change the same text. Additions at one place do not: they follow one another. */
export function overlap(file: SourceFile, one: SourceEdit, other: SourceEdit): boolean {
  const [start, otherStart] = [file.offsetOf(one), file.offsetOf(other)];
  return start < otherStart + other.oldText.length && otherStart < start + one.oldText.length;
}

const MIN_CONTEXT = 8;

/** From the end of the file to its start, each with enough text around it to occur once. */
export function replacementsFor(
  file: SourceFile,
  edits: SourceEdit[],
): { oldText: string; newText: string }[] {
  let { text } = file;
  return withRulesJoined(edits)
    .toSorted((a, b) => file.offsetOf(a) - file.offsetOf(b))
    .reverse()
    .map((edit) => {
      const start = file.offsetOf(edit);
      const end = start + edit.oldText.length;
      for (let reach = MIN_CONTEXT; ; reach *= 2) {
        const before = sliceWhole(text, start - reach, start);
        const after = sliceWhole(text, end, end + reach);
        const oldText = before + edit.oldText + after;
        if (text.indexOf(oldText) !== text.lastIndexOf(oldText)) continue;
        text = text.slice(0, start) + edit.newText + text.slice(end);
        return { oldText, newText: before + edit.newText + after };
      }
    });
}
