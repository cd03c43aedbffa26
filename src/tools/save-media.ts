import { posix } from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { oneLine } from '../base/text';
import { plural } from '../base/units';
import { describeFile, factsOf, type FileFacts, lossesOf } from '../generation/file-facts';
import { MAX_ITEM_BYTES } from '../imaging/limits';
import { UNKNOWN_TYPE } from '../imaging/media-types';
import { type CheckedConversion, checkConversion, conversionOptions, runConversion } from './conversion';
import { locateGiven } from './files/reading';
import { openTarget, type Target } from './files/writing';
import { sourceArgument } from './media-arguments';
import { openSource, openSourceFor, type Source } from './media-source';
import { pathArgument } from './path-arguments';
import { describeMarkup, type Markup, markupFor } from './preset-markup';
import { assertPresetFits, type FileSet, planSet, type PresetInput, presetOptions } from './presets';
import {
  approvalToSave,
  approvalToSaveSet,
  labelOfSaving,
  reportSaved,
  type Saved,
  savePicture,
  saveSet,
} from './saving';
import { defineTool, folderOf, type PreparedCall, type Result, type ToolContext } from './tool';

const inputSchema = z.object({
  source: sourceArgument.describe('A media id or a path.'),
  path: pathArgument().min(1).describe('With name and extension. With a preset, a folder.'),
  ...conversionOptions,
  ...presetOptions,
});
export type SaveInput = z.infer<typeof inputSchema>;
type Convert = typeof runConversion;

interface OneFile extends Saved {
  file: FileFacts;
  isConverted: boolean;
  remarks: string[];
}

interface SetOfFiles extends Partial<Markup> {
  files: OneFile[];
  remarks: string[];
  /** Why the rest of the set was not written. */
  problem?: string;
}

/** Export has converted its files for their preview, and hands those in. */
export const saveMediaWith = (convert: Convert) =>
  defineTool<typeof inputSchema, OneFile | SetOfFiles>({
    name: 'save_media',
    title: 'Save Image',
    effect: 'writes',
    isIdempotent: true,
    needsFolder: true,
    offeredTo: 'everyone',
    summary:
      'Save a picture or clip at a path: as it is, sized, cut and converted, or as a set of icons or widths.',
    icon: 'save',
    command: {
      name: 'save',
      arguments: ['source', 'path'],
      example: 'logo.png public --preset icons --remove-background --trim',
      doing: 'Saving',
    },
    description:
      'Save media at exactly this path: the same bytes, or changed at no cost by the options, in their order. An .ico ' +
      'holds 16, 32 and 48 px. A video can become a still, a GIF or a silent clip. Replacing a file needs approval.',
    input: inputSchema,
    async prepare(input, context) {
      const plan = await planFiles(context, input, convert);
      const { set, files } = plan;
      return set
        ? prepareSet(context, { ...plan, set }, convert)
        : prepareFile(context, files[0] as PlannedFile, convert);
    },
    report: (result) =>
      'files' in result.facts
        ? reportSet({ ...result, facts: result.facts })
        : reportFile({ ...result, facts: result.facts }),
    label(call) {
      if (!call.input.preset || !call.made) return labelOfSaving(call);
      const folder = oneLine(posix.dirname(call.made.path ?? ''), 200);
      return call.input.preset === 'icons'
        ? t('Saved icons in {0}', `${folder}/`)
        : t('Saved responsive widths in {0}', `${folder}/`);
    },
  });

export const saveMedia = saveMediaWith(runConversion);

interface PlannedFile {
  target: Target;
  checked: CheckedConversion;
  /** The arguments that make this file alone. */
  call: PresetInput;
}

interface Plan {
  source: Source;
  files: PlannedFile[];
  set?: Omit<FileSet, 'files'> & Pick<PresetInput, 'preset'>;
}

/** The files that a call would write. Throws for all that rules one out. Only a preset looks at pixels. */
export async function planFiles(
  context: ToolContext,
  { source: named, ...input }: SaveInput,
  convert: Convert,
): Promise<Plan> {
  assertPresetFits(input);
  const { preset } = input;
  const isWithheld = input.redact !== undefined;
  if (!preset) {
    const target = await openTarget(context, input.path, MAX_ITEM_BYTES);
    const call = { ...input, path: target.relative };
    const check = async (byPath: boolean) =>
      checkConversion(
        { ...(await openSourceFor(context, named, target.relative, { byPath })), isWithheld },
        call,
      );
    const first = await check(true);
    // A copy is searched for a position, which may lie among the frames.
    const checked = first.isExact && first.source.clip ? await check(false) : first;
    return { source: checked.source, files: [{ target, call, checked }] };
  }
  const { relative: path } = await locateGiven(folderOf(context), input.path, { anyCase: false });
  // An SVG that is an icon can load nothing, so it is saved with its links embedded.
  const source = { ...(await openSource(context, named, { byPath: true })), isWithheld };
  const { files: wanted, ...set } = await planSet({ context, source, convert }, { ...input, path });
  const files = [];
  for (const { input: steps, call } of wanted) {
    const target = await openTarget(context, steps.path, MAX_ITEM_BYTES);
    files.push({ target, call, checked: checkConversion(source, steps) });
  }
  return { source, files, set: { ...set, preset } };
}

async function makePicture(context: ToolContext, { target, checked, call }: PlannedFile, convert: Convert) {
  const { file, full, remarks } = await convert(context, checked);
  const { prompt, revisedPrompt, model } = checked.source.record ?? {};
  return {
    target,
    item: { bytes: file.bytes, prompt, revisedPrompt, model },
    call: { operation: 'save_media', input: { ...call }, sources: full && [full] },
    notices: lossesOf(file, oneLine(target.relative, 300)),
    facts: { file: factsOf(file), isConverted: file.bytes !== checked.source.bytes, remarks },
  };
}

function prepareFile(context: ToolContext, file: PlannedFile, convert: Convert): PreparedCall<OneFile> {
  const { target, checked } = file;
  const { source, isExact } = checked;
  const planned = {
    target,
    sources: [source],
    what: isExact ? source.label : `a converted copy of ${source.label}`,
    isUnknown: source.info.mimeType === UNKNOWN_TYPE,
  };
  return {
    mayAsk: isExact && target.content?.equals(source.bytes) ? undefined : approvalToSave(planned),
    async run(effects) {
      const picture = await makePicture(context, file, convert);
      return savePicture(context, effects, { ...planned, ...picture }, picture.facts);
    },
  };
}

function prepareSet(
  context: ToolContext,
  { source, files, set: { what, preset, remarks } }: Required<Plan>,
  convert: Convert,
): PreparedCall<SetOfFiles> {
  const targets = files.map(({ target }) => target);
  return {
    mayAsk: approvalToSaveSet(targets, what),
    async run(effects) {
      const pictures = [];
      for (const file of files) pictures.push(await makePicture(context, file, convert));
      const result = await saveSet(context, effects, { source, what }, pictures);
      const written = pictures.map(({ target, facts }) => ({ ...facts.file, path: target.relative }));
      // What is said of only some files is about the options that the preset gave them.
      const [first = [], ...others] = pictures.flatMap(({ facts }) =>
        facts.isConverted ? [facts.remarks] : [],
      );
      const common = first.filter((remark) => others.every((each) => each.includes(remark)));
      const markup = result.isError ? {} : markupFor(preset, written);
      return { ...result, facts: { ...result.facts, ...markup, remarks: [...remarks, ...common] } };
    },
  };
}

function reportFile(result: Result<OneFile>): string {
  const { file, isConverted, isPositionRemoved, remarks } = result.facts;
  const unconverted = isPositionRemoved ? 'a copy without its position.' : 'the exact bytes.';
  return reportSaved(
    result,
    [isConverted ? 'a converted copy.' : unconverted, describeFile(file), ...remarks].join(' '),
  );
}

function reportSet({ facts, notices = [] }: Result<SetOfFiles>): string {
  const { files, remarks, problem, html } = facts;
  const saved = files.filter(({ outcome }) => outcome !== 'failed');
  const lines = saved.map(
    ({ path = '', outcome, file }) =>
      `${oneLine(path, 300)} (${outcome}): ${describeFile({ ...file, closeness: undefined })}`,
  );
  return [
    html === undefined ? `Only ${plural(saved.length, 'file')} of the set could be saved.` : 'Saved the set.',
    ...lines,
    ...(problem ? [problem] : []),
    ...remarks,
    ...notices,
    ...(html === undefined ? [] : describeMarkup({ ...facts, html })),
  ].join('\n');
}
