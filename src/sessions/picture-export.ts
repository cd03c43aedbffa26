import { LRUCache } from 'lru-cache';
import { EaselError, FileProblem } from '../base/errors';
import { sha256 } from '../base/hash';
import { assertNotStopped } from '../base/waiting';
import { MAX_ITEM_BYTES } from '../imaging/limits';
import { excludedHashes } from '../library/lineage';
import { outgoingFile } from '../library/outgoing';
import type { MediaPart } from '../log/media';
import { turnsOf } from '../log/turns';
import { type CheckedConversion, type ConversionResult, runConversion } from '../tools/conversion';
import type { SavedFile } from '../tools/conversion-steps';
import { openTarget } from '../tools/files/writing';
import { openSource, type Source } from '../tools/media-source';
import { type Markup, markupFor } from '../tools/preset-markup';
import { planFiles, type SaveInput, saveMedia, saveMediaWith } from '../tools/save-media';
import type { ApprovalRequest, Tool, ToolContext } from '../tools/tool';
import { consentNeeded, type ConsentRequest, consentTo, messagesOf } from '../turn/operation';
import { setMark } from './changes';
import { callFor, type ExportForm } from './export-form';
import type { Project } from './project';
import type { Session } from './session';
import type { Sessions } from './sessions';
import { NO_MODEL, ToolSession } from './tool-session';

export interface PictureExport {
  project: Project;
  /** A media id, or a path in the folder. */
  source: string;
  form: ExportForm;
}

export interface PreviewedFile extends SavedFile {
  path: string;
}

/** The files of an export, made and not yet written. */
export interface Preview {
  project: Project;
  input: SaveInput;
  opened: Source;
  files: PreviewedFile[];
  /** How many files there will be. */
  total: number;
  /** Set where a responsive width was lowered to it. */
  widthLimit?: number;
  /** For a set, once it is complete. */
  markup?: Markup;
  /** What `files` came from, by `keyOf`. */
  results: Map<string, ConversionResult>;
}

/** `promptId` is the turn that Undo takes back, if a file changed. */
export interface Exported {
  session: Session;
  promptId: string | undefined;
  notices: string[];
}

/** A source gets a record with its first file, so what only the record says is left out. */
const keyOf = ({ source, conversion }: CheckedConversion) =>
  JSON.stringify([sha256(source.bytes), { ...conversion, sourceType: undefined }]);

/**
 * Export by hand. Its files are saved by `save_media`, so they get records, recipes and Undo as the agent's do. They are
 * converted once, for the preview, and those bytes are written.
 */
export class PictureExports {
  private readonly session: ToolSession;
  /** Typing another name, or one more width, converts nothing again. */
  private readonly recent = new LRUCache<string, ConversionResult>({
    maxSize: 64_000_000,
    sizeCalculation: ({ file }) => file.bytes.length,
    ttl: 300_000,
    ttlAutopurge: true,
  });

  constructor(sessions: Sessions) {
    this.session = new ToolSession(sessions, { key: 'exportSession', title: 'Exports', caller: NO_MODEL });
  }

  /** Throws for all that would keep a file from being written. `onProgress` is called before each conversion. */
  async preview(
    { project, source, form }: PictureExport,
    signal: AbortSignal,
    onProgress?: (soFar: Preview) => void,
  ): Promise<Preview> {
    const context = await this.context(project, signal);
    const opened = await openSource(context, source);
    const results: Preview['results'] = new Map();
    const convert = async (_context: ToolContext, checked: CheckedConversion) => {
      const result = await this.convert(context, checked);
      results.set(keyOf(checked), result);
      return result;
    };
    const input = { source, ...(await callFor(form, { context, source: opened, convert })) };
    const { files, set } = await planFiles(context, input, convert);
    const { widthLimit } = set ?? {};
    const preview: Preview = { project, input, opened, files: [], total: files.length, widthLimit, results };
    for (const { target, checked } of files) {
      onProgress?.(preview);
      const { file } = await convert(context, checked);
      const { mimeType = opened.info.mimeType } = file;
      const { bytes } = outgoingFile(file.bytes, { name: opened.label, mimeType });
      preview.files.push({ ...file, bytes, path: target.relative });
    }
    return { ...preview, markup: set && markupFor(set.preset, preview.files) };
  }

  /**
   * `confirm` is asked once, about all the files that would be replaced. Rejects if the source is no longer as
   * previewed.
   */
  async save(
    { project, input, opened, files, results }: Preview,
    confirm: (question: ApprovalRequest) => Promise<void>,
    signal: AbortSignal,
  ): Promise<Exported> {
    const outdated = () =>
      new FileProblem(opened.label, 'has changed since the preview. Look at the new one, and export again');
    const tool = saveMediaWith((_, checked) => {
      const result = results.get(keyOf(checked));
      return result ? Promise.resolve(forSource(result, checked.source)) : Promise.reject(outdated());
    });
    const context = await this.context(project, signal);
    let replaces = false;
    for (const { path, bytes } of files) {
      const { content } = await openTarget(context, path, MAX_ITEM_BYTES);
      replaces ||= content?.equals(bytes) === false;
    }
    const question = replaces ? await consentNeeded(tool, input, context) : undefined;
    if (question) await confirm(question);
    if (Buffer.compare((await openSource(context, input.source)).bytes, opened.bytes) !== 0) throw outdated();
    return this.run(project, { name: opened.name, tool, input, question }, signal);
  }

  /** A clip has no preview, since converting it can take minutes. */
  async saveClip(
    { project, name, input }: { project: Project; name: string; input: SaveInput },
    confirm: (question: ApprovalRequest) => Promise<void>,
    signal: AbortSignal,
  ): Promise<Exported> {
    const question = await consentNeeded(saveMedia, input, await this.context(project, signal));
    if (question) await confirm(question);
    return this.run(project, { name, tool: saveMedia, input, question }, signal);
  }

  private async run(
    project: Project,
    {
      name,
      tool,
      input,
      question,
    }: { name: string; tool: Tool; input: SaveInput; question?: ConsentRequest },
    signal: AbortSignal,
  ): Promise<Exported> {
    const {
      session,
      entries,
      outcomes: [outcome],
    } = await this.session.run(project, {
      text: `Export ${name}`,
      tool,
      inputs: [input],
      approve: consentTo(question ? [question] : []),
      context: { byHand: true },
      signal,
    });
    await carryExclusions(
      session,
      outcome.parts.filter((part) => part.type === 'media'),
    );
    if (outcome.isError) throw new EaselError(messagesOf(outcome).join(' '));
    assertNotStopped(signal);
    const turn = turnsOf(session.history.branch).findLast((each) =>
      each.entries.some((entry) => entries.includes(entry)),
    );
    const { changes = [], notices = [] } = outcome;
    return { session, promptId: changes.length > 0 ? turn?.prompt.id : undefined, notices };
  }

  private async context(project: Project, signal: AbortSignal): Promise<ToolContext> {
    return { ...(await this.session.context(project, signal)), byHand: true };
  }

  private async convert(context: ToolContext, checked: CheckedConversion): Promise<ConversionResult> {
    const key = `${keyOf(checked)} ${checked.source.record?.id ?? ''}`;
    const result = this.recent.get(key) ?? (await runConversion(context, checked));
    this.recent.set(key, result);
    return result;
  }
}

/** A file that was not converted is known by being its source's very bytes. */
function forSource(result: ConversionResult, { bytes }: Source): ConversionResult {
  return Buffer.compare(result.file.bytes, bytes) === 0
    ? { ...result, file: { ...result.file, bytes } }
    : result;
}

/** Other sessions ask the media index. This one now has the picture as its own, so it needs the mark itself. */
async function carryExclusions(session: Session, parts: MediaPart[]): Promise<void> {
  const { mediaIndex } = session.project.library;
  await mediaIndex.items();
  const excluded = mediaIndex.excludedHashes();
  for (const { media } of parts)
    if (excluded.has(media.hash) && !excludedHashes(session.history).has(media.hash))
      await setMark(session, media.id, 'excluded');
}
