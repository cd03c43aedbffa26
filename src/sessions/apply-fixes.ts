import { isDeepStrictEqual } from 'node:util';
import { oneLine } from '../base/text';
import type { Match, SourceEdit } from '../log/match';
import { editFile } from '../tools/edit-file';
import { overlap, replacementsFor, stateOf } from '../tools/pages/sources/edits';
import { ProjectFiles } from '../tools/pages/sources/project-files';
import { assertAvailable } from './availability';
import type { Session } from './session';
import { NO_MODEL, runCalls } from './tool-session';

type Fix = Match['fixes'][number];

/**
 * Makes a match's fixes as a turn of `edit_file` calls, one for each file. So they are approved and undone as any edits
 * are, and the model learns of them. `tell` gets why each of the others is left out, before the first approval.
 */
export async function applyFixes(
  session: Session,
  { fixes }: Match,
  tell: (leftOut: string[]) => void,
): Promise<void> {
  const { store, services } = session.project;
  const files = new ProjectFiles({ store, codec: services.codec });
  const leftOut: string[] = [];
  const leave = ({ number, file, edit }: Fix, why: string) =>
    leftOut.push(`Fix ${number}${file && edit ? `, at ${oneLine(file, 200)}:${edit.line}` : ''}: ${why}.`);

  const inputs = [];
  for (const path of new Set(fixes.map(({ file }) => file))) {
    const file = path === undefined ? undefined : await files.read(path);
    const edits: SourceEdit[] = [];
    for (const fix of fixes.filter((each) => each.file === path)) {
      const { edit } = fix;
      const state = file && edit && stateOf(file, edit);
      if (!edit) leave(fix, 'Easel has no edit for it, so make it by hand');
      else if (!file) leave(fix, 'the file is gone or cannot be read');
      else if (state === 'applied') leave(fix, 'it has been made already');
      else if (state === 'changed') leave(fix, 'the line has changed since the match');
      // One line of a component may be found through each element that it makes.
      else if (edits.some((other) => isDeepStrictEqual(other, edit))) continue;
      else if (edits.some((other) => overlap(file, other, edit)))
        leave(fix, 'another fix changes the same text');
      else edits.push(edit);
    }
    if (file && edits.length > 0) inputs.push({ path: file.path, edits: replacementsFor(file, edits) });
  }

  assertAvailable(session, 'applyFixes');
  if (leftOut.length > 0) tell(leftOut);
  if (inputs.length === 0) return;
  const { signal } = new AbortController();
  await runCalls(session, NO_MODEL, { text: 'Apply the fixes', tool: editFile, inputs, signal });
}
