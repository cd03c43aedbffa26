import type { ManifestRow } from '../manifest';
import type { StoredFile } from './stored-files';
import type { Work } from './work';

/** Why an item starts unticked. */
export type Caution =
  | { why: 'edited' | 'tracked' | 'git-unknown' | 'unverified' | 'maybe-a-copy' | 'pinned' }
  | { why: 'named'; source: string };

export interface Release {
  sessionId: string;
  mediaId: string;
}

export interface Listed {
  /** What the user knows it by. */
  label: string;
  /** What removing it moves to the trash. */
  bytes: number;
  cautions: Caution[];
  /** The sessions that must let go of it first. */
  releases: Release[];
}

export type StoredItem = Listed & StoredFile & { kind: 'original' | 'payload' };
export type FileItem = Listed & { kind: 'file'; row: ManifestRow; stamp: string };
/** A screenshot whose original stays, because something else holds it. */
export type SharedItem = Listed & { kind: 'shared' };
export type Item = StoredItem | FileItem | SharedItem;

export interface PlanOptions extends Work {
  /** The text of editors with unsaved changes, by relative path. */
  unsaved?: ReadonlyMap<string, string>;
}

export const isTicked = (item: Item): boolean => item.cautions.length === 0;

export function listed(label: string): Omit<Listed, 'bytes'> {
  return { label, cautions: [], releases: [] };
}
