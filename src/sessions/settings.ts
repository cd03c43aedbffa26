/** What each setting may hold, and its default: for the editor's settings and the program's config.json alike. */
import * as z from 'zod';
import { DEFAULT_MEDIA_FOLDER } from '../library/workspace-file';
import { DEFAULT_BUDGET } from '../request/budget';
import type { Settings } from './project';

const optionalText = z
  .string()
  .trim()
  .transform((text) => text || undefined)
  .optional();

/** "5", "$0.30", "0,30 USD". A comma before three digits may be either mark, so that is not read. */
const WRITTEN_NUMBER = /^(?:US\$|USD|\$)?\s*(\d*\.\d+|\d+(?:,\d{1,2})?)\s*(?:USD|\$)?$/i;

/** Also takes a number in quotes. Null and blank text count as not set. */
const lenientNumber = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => {
    if (typeof value !== 'string') return value ?? undefined;
    const digits = WRITTEN_NUMBER.exec(value.trim())?.[1];
    return digits ? Number(digits.replace(',', '.')) : value.trim() || undefined;
  }, schema);

/** Checked entry by entry where they are used, so that one bad entry does not take the others with it. */
const entries = z.unknown().optional();

const SCHEMAS = {
  model: optionalText,
  imageModel: optionalText,
  videoModel: optionalText,
  mediaFolder: z.string().default(DEFAULT_MEDIA_FOLDER),
  saveToWorkspace: z.enum(['generated', 'all']).default('generated'),
  recipes: z.boolean().default(false),
  'budget.images': lenientNumber(z.int().min(1).default(DEFAULT_BUDGET.images)),
  'budget.megabytes': lenientNumber(
    z
      .number()
      .min(0.1)
      .default(DEFAULT_BUDGET.bytes / 1e6),
  ),
  'tools.autoApprove': z.array(z.string()).default([]),
  'tools.stepLimit': lenientNumber(z.int().min(1).default(50)),
  'spending.dailyLimit': lenientNumber(z.number().nonnegative().optional()),
  browserPath: optionalText,
  uploadOnce: z.boolean().default(false),
  storageLocation: z.string().default(''),
  requestTimeout: lenientNumber(z.number().positive().max(86_400).default(300)),
  providers: entries,
  mcpServers: entries,
  agents: entries,
};

export type SettingName = keyof typeof SCHEMAS;
export const SETTING_NAMES = Object.keys(SCHEMAS) as SettingName[];

/** With the default in place of one of these, Easel could spend more than its user meant, or with another provider. */
const BOUND_SPENDING: SettingName[] = [
  'spending.dailyLimit',
  'tools.stepLimit',
  'budget.images',
  'budget.megabytes',
  'model',
  'imageModel',
  'videoModel',
];

export interface ReadSetting {
  <Name extends SettingName>(name: Name): z.output<(typeof SCHEMAS)[Name]>;
  problemWith(name: SettingName): string | undefined;
}

/** `written` gives whatever the user wrote. A value that cannot be used is read as the default. */
export function settingReader(written: (name: SettingName) => unknown): ReadSetting {
  const read = (name: SettingName): unknown =>
    SCHEMAS[name].safeParse(written(name)).data ?? SCHEMAS[name].parse(undefined);
  const problemWith = (name: SettingName) => problemWithSetting(name, written(name) ?? undefined);
  return Object.assign(read, { problemWith }) as ReadSetting;
}

export function problemWithSetting(name: SettingName, value: unknown): string | undefined {
  const issue = SCHEMAS[name].safeParse(value).error?.issues[0];
  return issue && `${name} cannot be used (${issue.message})`;
}

/** Why a setting that bounds spending cannot be used, if one cannot. */
export function spendingProblem(read: ReadSetting): string | undefined {
  const problem = BOUND_SPENDING.map((name) => read.problemWith(name)).find(Boolean);
  return problem && `the setting easel.${problem}`;
}

export function sessionSettings(read: ReadSetting): Settings {
  return {
    model: read('model'),
    imageModel: read('imageModel'),
    videoModel: read('videoModel'),
    mediaFolder: read('mediaFolder'),
    saveToWorkspace: read('saveToWorkspace'),
    recipes: read('recipes'),
    budget: { images: read('budget.images'), bytes: read('budget.megabytes') * 1e6 },
    autoApprove: read('tools.autoApprove'),
    stepLimit: read('tools.stepLimit'),
    browserPath: read('browserPath'),
    uploadOnce: read('uploadOnce'),
  };
}
