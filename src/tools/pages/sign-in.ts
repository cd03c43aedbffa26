import type { Page } from 'puppeteer-core';
import * as z from 'zod';
import { oneLine } from '../../base/text';
import { atMost } from '../../base/waiting';
import { BrowserStorage } from '../../browser/browser-storage';
import { holdsFor, SIGNED_OUT, sitesOf, type StorageState, withChanges } from '../../browser/storage-state';
import { profileName } from '../../library/profiles';
import { pathArgument } from '../path-arguments';
import { folderOf, type OriginUse, type ToolContext } from '../tool';
import { leftOutNote } from './profiles';
import { readStateFile, type StateFile } from './state-file';

export const SIGN_IN_ARGUMENTS = {
  profile: z
    .string()
    .optional()
    .describe('Any name: keeps the sign-in for later calls. A fill of "${env:NAME}" types a secret.'),
  storageState: pathArgument().optional().describe("Playwright's file."),
};

/** A page that hangs after its picture must not cost the result. */
const READ_MS = 10_000;

/** The cookies and storage that a call's pages start with, and what becomes of them. With no arguments there are none. */
export class SignIn {
  /** For the caller, on why a page may be signed out. */
  readonly notes = new Set<string>();
  /** What the next page starts with. */
  private state = SIGNED_OUT;
  private existed = false;
  /** For the open page. `before` is what the profile had of it. */
  private open: { storage: BrowserStorage; before: StorageState } | undefined;

  private constructor(
    private readonly context: Pick<ToolContext, 'store' | 'origins'>,
    private readonly profile: string | undefined,
    private readonly file: StateFile | undefined,
  ) {}

  /** Checks the arguments. It writes nothing. */
  static async prepare(
    { profile, storageState }: z.infer<z.ZodObject<typeof SIGN_IN_ARGUMENTS>>,
    context: ToolContext,
  ): Promise<SignIn> {
    const name = profile === undefined ? undefined : profileName(profile);
    const file =
      storageState === undefined ? undefined : await readStateFile(folderOf(context), storageState);
    const signIn = new SignIn(context, name, file);
    await signIn.read();
    return signIn;
  }

  get isGiven(): boolean {
    return this.profile !== undefined || this.file !== undefined;
  }

  /** On the origins that the call names, and on those that a page could lead to without a question. */
  usesOn(named: string[]): OriginUse[] {
    const allowed = [...this.context.origins].flatMap(([origin, isAllowed]) => (isAllowed ? origin : []));
    return [...new Set([...named, ...allowed.filter(this.holdsFor)])].flatMap(this.useOn);
  }

  /** On origins that the open page turns out to want. */
  usesOnFurther(origins: string[]): OriginUse[] {
    return origins.filter(this.holdsFor).flatMap(this.useOn);
  }

  /** Just before the first page. Another process may have used the profile while the user was being asked. */
  async start({ origin, hostname }: URL): Promise<void> {
    await this.read();
    for (const note of this.file?.notes ?? []) this.notes.add(note);
    if (this.holdsFor(origin)) return;
    const others = (await this.context.store.profiles.all()).filter((each) => holdsFor(each, origin));
    const sites = oneLine(sitesOf(this.state).join(', '), 200);
    const source = this.file ? oneLine(this.file.path, 300) : `The profile "${this.profile}"`;
    if (this.isGiven)
      this.notes.add(
        `${source} had nothing for ${hostname}${sites && `, only for ${sites}`}, so the page started signed out.`,
      );
    if (others.length > 0)
      this.notes.add(
        `Profiles that may be signed in there: ${others.map(({ name }) => `"${name}"`).join(', ')}.`,
      );
  }

  /** `page` is new. */
  async enter(page: Page): Promise<BrowserStorage> {
    const storage = new BrowserStorage(page);
    await storage.restore(this.state);
    // All of a file is new to the profile.
    this.open = { storage, before: this.file ? SIGNED_OUT : storage.state };
    return storage;
  }

  /** The work on the page is done. It may go elsewhere now. */
  async leave(page: Page): Promise<void> {
    const storage = this.open?.storage;
    if (storage) await atMost(READ_MS, this.isGiven ? storage.readAll(page) : storage.readCookies());
  }

  /** Also after a failure or Stop, since the site may have replaced a token by then. */
  async keep(): Promise<void> {
    const { open, profile } = this;
    this.open = undefined;
    if (!open || !this.isGiven) return;
    const { before, storage } = open;
    this.state = storage.state;
    if (profile === undefined) return;
    const kept = await this.context.store.profiles.keep(profile, {
      before,
      after: this.state,
      existed: this.existed,
    });
    this.existed ||= kept !== undefined;
    for (const note of leftOutNote(storage.leftOut)) this.notes.add(note);
  }

  private async read(): Promise<void> {
    const saved =
      this.profile === undefined ? undefined : await this.context.store.profiles.find(this.profile);
    this.existed = saved !== undefined;
    this.state = withChanges(saved ?? SIGNED_OUT, SIGNED_OUT, this.file?.state ?? SIGNED_OUT);
  }

  private readonly holdsFor = (origin: string): boolean => holdsFor(this.state, origin);

  private readonly useOn = (origin: string): OriginUse[] => [
    ...(this.profile === undefined ? [] : [{ kind: 'profile', name: this.profile, origin } as const]),
    ...(this.file ? [{ kind: 'storageState', name: this.file.path, origin } as const] : []),
  ];
}
