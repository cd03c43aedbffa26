/** From a finished job's links to saved media. Each step can be cut off, and is then done again with no second copy. */
import { open, readFile } from 'node:fs/promises';
import { makePrivateDirectory, PRIVATE_FILE, readRange, replaceFile } from '../base/durable';
import { EaselError } from '../base/errors';
import type { HeldLock } from '../base/lock';
import { plural } from '../base/units';
import type { Imaging } from '../imaging/image-worker';
import { kindOf } from '../imaging/media-types';
import { sniff } from '../imaging/sniff';
import { withoutFrames } from '../imaging/video/without-frames';
import type { IncomingMedia } from '../library/intake';
import { type Ending, isResultOf, type Job, resultId } from '../library/job-files';
import type { Library } from '../library/library';
import { parentsOf } from '../library/lineage';
import type { Store } from '../library/store';
import type { MediaRecord } from '../log/media';
import { editedPartOf, Generation, NOT_PASTED_BACK } from './generation';

/** As much as tells one kind of file from another. */
const HEAD_BYTES = 65_536;
const CUT_SHORT = 'The clip is cut short or damaged, and came so each time. It was kept as it came.';

interface Writing {
  lock: HeldLock;
  /** A damaged clip is then kept, as the best that the provider has. */
  isLastTry: boolean;
}

/** Streams one of a job's files into the store, whole or not at all. Resolves to what the user should know of it. */
export async function writeDownload(
  store: Store,
  path: string,
  chunks: AsyncIterable<Uint8Array> | Uint8Array[],
  { lock, isLastTry }: Writing,
): Promise<string[]> {
  await makePrivateDirectory(store.jobs.directory);
  return store.temporaryFiles.in(store.jobs.directory, async (temporary) => {
    const file = await open(temporary, 'wx', PRIVATE_FILE);
    try {
      for await (const chunk of chunks) await file.appendFile(chunk);
      await file.datasync();
    } finally {
      await file.close();
    }
    const { mimeType } = await sniff(await readRange(temporary, 0, HEAD_BYTES));
    if (kindOf(mimeType) === 'other')
      throw new EaselError('Its link gave something that is no clip or picture.');
    const isCutShort = (await withoutFrames(temporary))?.isCutShort;
    if (isCutShort && !isLastTry) throw new EaselError('The clip came cut short.');
    lock.assertHeld();
    await replaceFile(temporary, path);
    return isCutShort ? [CUT_SHORT] : [];
  });
}

/** Gives each downloaded file its original and its workspace file. Rejects if one of them could go nowhere. */
export async function keepResults(
  library: Library,
  imaging: Imaging,
  job: Job,
  files: number,
): Promise<Pick<Ending, 'parts' | 'notices'>> {
  const { store, intake, manifest, mediaIndex, diagnostics } = library;
  const { sessionId, model, prompt, madeBy, path, pasteBack } = job;
  const held = await store.held.heldBy(sessionId);
  const isResumed = held.some((media) => isResultOf(job, media));
  await manifest.catchUp();
  const keep = (item: IncomingMedia) =>
    intake.keep(sessionId, { ...item, isResumed, toWorkspace: item.toWorkspace ?? job.toWorkspace });
  const source = pasteBack && (await mediaIndex.lineage(held)).recordOf(parentsOf(job)[0]);
  const part = await editedPartOf(store.originals, source, pasteBack);
  const generation = new Generation(
    { imaging, diagnostics, keep },
    { ...job, profile: { ref: model }, part },
  );

  const parts: Ending['parts'] = [];
  const notices = pasteBack && !part ? [NOT_PASTED_BACK] : [];
  for (let index = 0; index < files; index++) {
    const [file, id] = [store.jobs.downloadPath(job, index), resultId(job, index)];
    const clip = await withoutFrames(file);
    const kept = clip
      ? await keep({ id, origin: 'generated', prompt, model, madeBy, path, file, bytes: clip.bytes })
      : await generation.keep({ type: 'media', bytes: await readFile(file) }, { id });
    if (!kept || kept.part.type === 'link') continue;
    if (kept.part.type === 'unsaved' && kept.part.path === undefined)
      throw new EaselError(kept.part.failure.message);
    parts.push(kept.part);
    notices.push(
      ...kept.notices,
      ...(clip && kept.part.type === 'media' ? surprisesIn(kept.part.media, job) : []),
    );
  }
  return { parts, notices };
}

/** Models work in whole blocks and groups of frames, so a little more or less is as ordered. */
const SLACK = { pixels: 32, seconds: 0.6 };

function surprisesIn({ width, height, durationMs }: MediaRecord, { size, seconds }: Job): string[] {
  const notices: string[] = [];
  if (
    size &&
    width &&
    height &&
    Math.max(Math.abs(width - size.width), Math.abs(height - size.height)) > SLACK.pixels
  )
    notices.push(`The clip is ${width}x${height}, although ${size.width}x${size.height} was ordered.`);
  if (seconds && durationMs && Math.abs(durationMs / 1000 - seconds) > SLACK.seconds)
    notices.push(
      `The clip lasts ${plural(Math.round(durationMs / 100) / 10, 'second')}, although ${seconds} were ordered.`,
    );
  return notices;
}
