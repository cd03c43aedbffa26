import { EaselError } from '../base/errors';
import type { MediaRecord } from '../log/media';
import { saveMedia } from '../tools/save-media';
import { type Caller, messagesOf, runOperation } from '../turn/operation';
import { logAddedMedia } from './add-media';
import { releaseLeftovers } from './recovery';
import { effectsOf } from './run-turn';
import type { Session } from './session';

/**
 * Save As, inside the folder: `save_media` by hand, logged between turns. `path` is where the user said, and agreed
 * to replace what is there. Undefined when the store cannot take the copy.
 */
export function saveCopy(
  session: Session,
  source: MediaRecord,
  path: string,
  signal = new AbortController().signal,
): Promise<{ copy?: MediaRecord; notices: string[] } | undefined> {
  const approve: Caller['approve'] = (_tool, { subject, title }) =>
    subject?.path === path
      ? Promise.resolve(undefined)
      : Promise.reject(new EaselError(`${title}: that is not the file that you chose.`));
  return session.change(async (state) => {
    const { project, log, unsaved } = state;
    // Trust guards against what a repository asks for, and this is the user's own doing.
    const context = {
      ...project.contextByHand(() => log.history, signal),
      trusted: true,
    };
    const effects = effectsOf(state, project.newMeter());
    const outcome = await runOperation(saveMedia, { source: source.id, path }, { context, effects, approve });
    const { made: [part] = [], replaced = [], notices = [] } = outcome;
    for (const media of replaced) await logAddedMedia(state, { type: 'media', media });
    if (part?.type === 'media') await logAddedMedia(state, part);
    await releaseLeftovers(state);
    if (part?.type === 'unsaved') return void unsaved.delete(part.id);
    if (outcome.isError) throw new EaselError(messagesOf(outcome).join(' '));
    return { copy: part?.type === 'media' ? part.media : undefined, notices };
  });
}
