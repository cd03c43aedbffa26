/** A recipe comes from a repository, so it gets only what the user names for this build. */
import { EaselError } from '../base/errors';
import { stringsOf } from '../base/json';
import { type Recipe, spelledPlainly } from '../library/recipe';
import { variablesIn } from '../providers/credentials';
import { FOLDER_ORIGIN } from '../tools/pages/address';
import type { ConsentRequest } from '../turn/operation';

export interface Grants {
  origins: string[];
  /** Browser profiles, which hold sign-ins. */
  profiles: string[];
  /** Environment variables: NAME, or NAME=ORIGIN for one that may be typed only there. The folder's pages are ".". */
  variables: string[];
  /** Files of cookies, by their paths in the folder. */
  storageStates: string[];
}

export const NO_GRANTS: Grants = { origins: [], profiles: [], variables: [], storageStates: [] };

const KINDS = Object.keys(NO_GRANTS) as (keyof Grants)[];

function grantsBy(list: (kind: keyof Grants) => string[]): Grants {
  return Object.fromEntries(KINDS.map((kind) => [kind, [...new Set(list(kind))]])) as Record<
    keyof Grants,
    string[]
  >;
}

export const allOf = (grants: Grants[]): Grants => grantsBy((kind) => grants.flatMap((each) => each[kind]));

/** The recipe needs these, and the user has not named them. */
export class NotGranted extends EaselError {
  constructor(readonly needs: Grants) {
    super(`The user has not allowed ${KINDS.flatMap((kind) => needs[kind]).join(', ')}.`);
  }
}

/** Undefined if all that is wanted is granted. */
export function lacking(wanted: Partial<Grants>, granted: Grants): Grants | undefined {
  const covers = (kind: keyof Grants, name: string) => (grant: string) =>
    grant === name ||
    (kind === 'variables' && (grant.startsWith(`${name}=`) || name.startsWith(`${grant}=`)));
  const needs = grantsBy((kind) =>
    (wanted[kind] ?? []).filter((name) => !granted[kind].some(covers(kind, name))),
  );
  return KINDS.some((kind) => needs[kind].length > 0) ? needs : undefined;
}

export function assertGranted(wanted: Partial<Grants>, granted: Grants): void {
  const needs = lacking(wanted, granted);
  if (needs) throw new NotGranted(needs);
}

/** What the input of a capture names of the user's. Knowing it beforehand lets them be asked once. */
export function usedBy({ input }: Recipe): Partial<Grants> {
  return {
    profiles: [...stringsOf(input.profile)],
    storageStates: [...stringsOf(input.storageState)].map(spelledPlainly),
    variables: variablesIn(JSON.stringify(input)),
  };
}

/** What a call asks for while it runs. */
export function wantedBy({ origins = [], uses = [] }: ConsentRequest): Grants {
  const of = (wanted: string) => uses.filter(({ kind }) => kind === wanted);
  return {
    origins: [...origins, ...uses.map(({ origin }) => origin)].filter((origin) => origin !== FOLDER_ORIGIN),
    profiles: of('profile').map(({ name }) => name),
    variables: of('variable').map(({ name, origin }) => `${name}=${origin === FOLDER_ORIGIN ? '.' : origin}`),
    storageStates: of('storageState').map(({ name }) => name),
  };
}

/** For what no user can grant a recipe. Whether its own file may be replaced is settled apart from this. */
export function objectionTo({ effect, risk, title }: ConsentRequest): EaselError | undefined {
  const isAllowed = effect === 'reaches' || (effect === 'writes' && !risk);
  return isAllowed ? undefined : new EaselError(`${title}: no recipe may do that.`);
}
