import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import { withTimeLimit } from '../base/waiting';
import { editedPartOf, Generation, NOT_PASTED_BACK } from '../generation/generation';
import type { IncomingMedia } from '../library/intake';
import { parentsOf } from '../library/lineage';
import type { Entry } from '../log/entries';
import type { LinkPart } from '../log/media';
import { undeletedEntries } from '../log/turns';
import { noticeEntries } from '../turn/notices';
import type { Session } from './session';

const LONGEST_DOWNLOAD_MS = 120_000;

/** Fetches a picture whose link failed when it came, and adds it to the session. Does nothing once that is done. */
export function retryDownload(session: Session, id: string): Promise<void> {
  return session.runJob('', undefined, async (stop, state) => {
    const { log, project, writer } = state;
    const link = undeletedEntries(log.history)
      .flatMap(linksIn)
      .find((part) => part.id === id);
    if (!link || log.history.record(id)) return;

    const { registry, imaging, diagnostics } = project.services;
    const model = await registry.model(link.model);
    const signal = withTimeLimit(stop, LONGEST_DOWNLOAD_MS);
    const bytes = await model.download?.(link.url, signal).catch((error: unknown) => {
      if (!stop.aborted) throw error;
    });
    if (stop.aborted) return;
    if (!bytes)
      throw new EaselError(`${oneLine(link.model, 200)} no longer has a provider that gives links.`);

    const keep = (item: IncomingMedia) => project.library.intake.keep(state.id, item);
    const source = log.history.record(parentsOf(link)[0] ?? '');
    const part = await editedPartOf(project.store.originals, source, link.pasteBack);
    const generation = new Generation(
      { imaging, diagnostics, keep },
      { ...link, profile: model.profile, part },
    );
    const kept = await generation.keep({ type: 'media', bytes, revisedPrompt: link.revisedPrompt }, { id });
    if (kept?.part.type !== 'media') throw new EaselError(kept?.part.failure.message);
    const lost = link.pasteBack && !part ? NOT_PASTED_BACK : undefined;
    await writer.record({ type: 'added', part: kept.part }, ...noticeEntries([lost, ...kept.notices]));
  });
}

function linksIn(entry: Entry): LinkPart[] {
  const parts = entry.type === 'tool-result' ? entry.parts : entry.type === 'reply' ? [entry.part] : [];
  return parts.filter((part) => part.type === 'link');
}
