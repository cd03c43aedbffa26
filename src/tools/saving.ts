/** How a tool saves the picture that it has made: as a record first, and then as the file. */
import { posix } from 'node:path';
import { t } from '@vscode/l10n';
import { explain } from '../base/errors';
import { sha256, sha256InSlices } from '../base/hash';
import { oneLine } from '../base/text';
import { formatBytes } from '../base/units';
import { typeNamedBy, UNKNOWN_TYPE } from '../imaging/media-types';
import { type IncomingMedia, notKept, type RecordedFile, saveFailure } from '../library/intake';
import { Dependencies } from '../library/dependencies';
import { isAsset, Lineage, madeFrom, parentsOf } from '../library/lineage';
import { measuresOf } from '../library/media-facts';
import { outgoingFile, positionNotices } from '../library/outgoing';
import type { MediaPart, MediaRecord } from '../log/media';
import { askingAbout } from './files/sensitive';
import { type Target, writeTarget } from './files/writing';
import { type Call, keepSources, type Source } from './media-source';
import type { ApprovalRequest, LoggedCall, Result, ToolContext, ToolEffects } from './tool';

/** What is known of a file before it is made. */
export interface Planned {
  /** Without one, the file gets a free name in the media folder. */
  target: Target | undefined;
  sources: Source[];
  /** For the approval: "a converted copy of logo.png". */
  what: string;
  /** Bytes of no known type could be a script or a setting, and are no more free to write than text is. */
  isUnknown?: boolean;
}

interface Picture {
  item: Omit<IncomingMedia, 'origin' | 'madeBy'>;
  call: Call;
  /** For the model and the user. */
  notices: string[];
}

export interface Saved {
  outcome: 'created' | 'replaced' | 'unchanged' | 'failed';
  path?: string;
  isPositionRemoved?: boolean;
}

/** Undefined where nobody need be asked. `size` is the new file's, once that is known. */
export function approvalToSave(
  { target, what, isUnknown }: Planned,
  size?: number,
): ApprovalRequest | undefined {
  if (!target || !(target.content || isUnknown)) return undefined;
  const { relative, content, risk } = target;
  const path = oneLine(relative, 300);
  const file = size === undefined ? what : `${what}, ${formatBytes(size)}`;
  return {
    title: `${content ? 'Replace' : 'Create'} ${path}`,
    detail: content
      ? `Replace ${path}, ${formatBytes(content.length)}, with ${file}. This can be undone.`
      : `Write ${file}, to ${path}. It is not a known kind of media.`,
    format: 'text',
    effect: 'writes',
    subject: { path: relative, hash: content && sha256(content) },
    ...askingAbout(risk),
  };
}

/** One question for all the files of a set that are there already. `replaced` are those that it names. */
export function approvalToSaveSet(
  targets: Target[],
  what: string,
  replaced = targets.filter(({ content }) => content),
): ApprovalRequest | undefined {
  const [first] = replaced;
  if (!first) return undefined;
  const lines = replaced.map(
    ({ relative, content }) => `${oneLine(relative, 300)}, ${formatBytes(content?.length ?? 0)}`,
  );
  return {
    title: `Replace ${replaced.length === 1 ? oneLine(first.relative, 300) : `${replaced.length} files`} with ${what}`,
    detail: ['These files are replaced. This can be undone.', ...lines].join('\n'),
    format: 'text',
    subject: Object.fromEntries(
      targets.map(({ relative, content }) => [relative, content && sha256(content)]),
    ),
    ...askingAbout(replaced.find(({ risk }) => risk)?.risk),
  };
}

/**
 * Saves several pictures of one source, after one question. A failure ends it, and the result still has the files
 * that were written, so that they can be undone.
 */
export async function saveSet<Facts>(
  context: ToolContext,
  effects: ToolEffects,
  { source, what }: { source: Source; what: string },
  pictures: (Picture & { target: Target; facts: Facts })[],
): Promise<Result<{ files: (Saved & Facts)[]; problem?: string }>> {
  const targetsOf = (some: typeof pictures) => some.map(({ target }) => target);
  const differing = pictures.filter(
    ({ target, item }) => target.content && !target.content.equals(fileFor(target, item, [source]).bytes),
  );
  const approval = approvalToSaveSet(targetsOf(pictures), what, targetsOf(differing));
  if (approval) await effects.approve(approval);

  const approved = { ...effects, approve: () => Promise.resolve() };
  const results: Result<Saved & Facts>[] = [];
  let [known, error]: [Source, unknown] = [source, undefined];
  try {
    for (const picture of pictures) {
      const result = await savePicture(
        context,
        approved,
        { ...picture, sources: [known], what },
        picture.facts,
      );
      results.push(result);
      if (result.isError) break;
      // The source gets one record, with the first file.
      const kept = result.sources?.[0]?.part;
      if (kept?.type === 'media') known = { ...source, record: kept.media, lender: undefined };
    }
  } catch (cause) {
    if (!results.some(({ changes }) => changes)) throw cause;
    error = cause;
  }
  return {
    facts: {
      files: results.map(({ facts }) => facts),
      problem: error === undefined ? undefined : explain(error, context.diagnostics),
    },
    made: results.flatMap(({ made = [] }) => made),
    sources: results.find(({ sources }) => sources?.length)?.sources,
    replaced: results.flatMap(({ replaced = [] }) => replaced),
    changes: results.flatMap(({ changes = [] }) => changes),
    notices: [...new Set(results.flatMap(({ notices = [] }) => notices))],
    isError: error !== undefined || results.some(({ isError }) => isError),
    error,
  };
}

/** `facts` are the tool's own, to which this adds what became of the file. */
export async function savePicture<Facts>(
  context: ToolContext,
  effects: ToolEffects,
  picture: Planned & Picture,
  facts: Facts,
): Promise<Result<Saved & Facts>> {
  const { target } = picture;
  const result = await (target
    ? saveAt(target, context, effects, picture)
    : saveInMediaFolder(context, effects, picture));
  return { ...result, facts: { ...result.facts, ...facts }, isError: result.facts.outcome === 'failed' };
}

async function saveInMediaFolder(
  context: ToolContext,
  effects: ToolEffects,
  picture: Planned & Picture,
): Promise<Result<Saved>> {
  const { madeBy, sources } = await keepSources(context, effects, picture.call, picture.sources);
  const { part, notices } = await effects.keep({
    ...picture.item,
    madeBy,
    origin: 'tool',
    toWorkspace: true,
  });
  if (part.type === 'unsaved') return { facts: { outcome: 'failed' }, sources, made: [part] };
  const facts = { outcome: 'created', path: part.media.path } as const;
  return { facts, sources, made: [part], notices: [...picture.notices, ...notices] };
}

async function saveAt(
  target: Target,
  context: ToolContext,
  effects: ToolEffects,
  picture: Planned & Picture,
): Promise<Result<Saved>> {
  const { item, call } = picture;
  const path = target.relative;
  const file = fileFor(target, item, picture.sources);
  const facts = { path, isPositionRemoved: file.hadPosition };
  const canStay = await effects.canStay?.(target, file.bytes, context.dependencies ?? new Dependencies());
  if (canStay ?? target.content?.equals(file.bytes))
    return { facts: { outcome: 'unchanged', ...facts }, notices: await renewRecipe(context, path, picture) };
  const approval = approvalToSave(picture, item.bytes.length);
  if (approval) await effects.approve(approval);

  const earlier = await keepReplaced(context, effects, target);
  // A file that is converted in place needs no second record.
  const withRecords = picture.sources.map((source) =>
    source.hash === earlier?.media.hash ? { ...source, record: source.record ?? earlier.media } : source,
  );
  const { madeBy, sources } = await keepSources(context, effects, call, withRecords);
  const replaced = earlier?.isNew && !parentsOf({ madeBy }).includes(earlier.media.id) ? [earlier.media] : [];
  const { part } = await effects.keep({
    ...item,
    name: posix.basename(path),
    madeBy,
    origin: 'tool',
    toWorkspace: false,
  });
  if (part.type === 'unsaved') return { facts: { outcome: 'failed' }, sources, replaced, made: [part] };

  const hash = await context.store.strippedCopies.note(file, part.media);
  const change = await writeTarget(context, target, file.bytes);
  const { recipe, created = [], ...saved } = await recorded(context, effects, { ...part.media, path }, hash);
  return {
    facts: { outcome: target.content ? 'replaced' : 'created', ...facts },
    made: [saved.part],
    sources,
    replaced,
    changes: [{ ...change, recipe, created: [...(change.created ?? []), ...created] }],
    notices: [
      ...picture.notices,
      ...positionNotices(file, path),
      ...(earlier && !effects.canStay
        ? [`What was at ${oneLine(path, 300)} is kept as ${earlier.media.id}. Save that id to have it back.`]
        : []),
      ...saved.notices,
    ],
  };
}

/** A file that stays gets no new record, but what it is made from may have changed. Resolves to the notices. */
async function renewRecipe(
  context: ToolContext,
  path: string,
  { item, call, sources }: Planned & Picture,
): Promise<string[]> {
  if (sources.some((source) => source.path === path)) return [];
  const made = { ...call, sources: sources.map(({ record, place }) => ({ id: record?.id, path: place })) };
  const madeBy = context.dependencies?.addTo(made) ?? made;
  const file = { ...item, path, madeBy, origin: 'tool', hash: await sha256InSlices(item.bytes) } as const;
  const lineage = () => new Lineage([...context.media(), ...sources.flatMap(({ record }) => record ?? [])]);
  return (await context.library.recipes.record(file, lineage)).notices;
}

function fileFor({ relative }: Target, item: Picture['item'], sources: Source[]) {
  const name = sources.find(({ bytes }) => bytes === item.bytes)?.label ?? relative;
  return outgoingFile(item.bytes, { name, mimeType: typeNamedBy(relative) ?? UNKNOWN_TYPE });
}

/** A file with secrets gets no id, by which a model could ask for it. Undo still has it. */
async function keepReplaced(
  context: ToolContext,
  { keep }: ToolEffects,
  { relative, content, risk }: Target,
): Promise<{ media: MediaRecord; isNew: boolean } | undefined> {
  if (!content?.length || risk === 'secrets') return undefined;
  const known = await lastingRecordOf(context, content);
  if (known) return { media: known, isNew: false };
  const madeBy = madeFrom('replace-file', [], { path: relative });
  const { part } = await keep({
    bytes: content,
    name: posix.basename(relative),
    madeBy,
    origin: 'tool',
    toWorkspace: false,
  });
  if (part.type === 'media') return { media: part.media, isNew: true };
  throw notKept(relative, part.failure.reason);
}

/** A record by which these bytes stay within reach. A screenshot's will not do, since cleanup offers to remove it. */
async function lastingRecordOf(context: ToolContext, bytes: Uint8Array): Promise<MediaRecord | undefined> {
  const { store, library } = context;
  const hash = await store.strippedCopies.pictureIn(await sha256InSlices(bytes));
  const isSame = (media: MediaRecord) => media.hash === hash;
  const lastingAmong = async (records: MediaRecord[]) => {
    const asset = records.filter(isSame).find(isAsset);
    return asset && (await store.originals.read(asset)) && asset;
  };
  // Looking at the session's own first saves reading every log.
  const own = await lastingAmong(context.media());
  if (own) return own;
  const all = (await library.mediaIndex.items()).map(({ media }) => media);
  // A new record would lose the mark of an excluded picture.
  return library.mediaIndex.excludedHashes().has(hash) ? all.find(isSame) : lastingAmong(all);
}

/** The file is written by now, so a failure here must not lose the change that undoes it. */
async function recorded(
  context: ToolContext,
  { recordFile }: ToolEffects,
  media: MediaRecord & { path: string },
  fileHash: string,
): Promise<RecordedFile & { part: MediaPart }> {
  try {
    return { part: { type: 'media', media }, ...(await recordFile({ ...media, hash: fileHash })) };
  } catch (error) {
    context.diagnostics(`Could not record ${media.path}`, error);
    const isKnown = (await context.fileOf(media)) !== undefined;
    const failure = isKnown ? {} : { failure: saveFailure('not-recorded', 'workspace', media) };
    return { part: { type: 'media', media, ...failure }, notices: [] };
  }
}

/** `picture` says what the file is, and continues "Saved". */
export function reportSaved(
  { facts: { outcome, path = '' }, notices = [] }: Result<Saved>,
  picture: string,
): string {
  if (outcome === 'failed') return '';
  const opening = {
    created: 'Saved',
    replaced: 'Replaced the file with',
    unchanged: `${oneLine(path, 300)} already holds exactly this. It is`,
  };
  return [`${opening[outcome]} ${picture}`, ...notices].join('\n');
}

export function labelOfSaving({ text, isDone, made }: LoggedCall): string {
  if (made) return savedLabel(made);
  return isDone ? t('{0} was up to date', text('path')) : t('Save {0}', text('path') || t('a picture'));
}

export function savedLabel(media: MediaRecord): string {
  return t('Saved {0}', [oneLine(media.path ?? media.name, 200), ...measuresOf(media)].join(', '));
}
