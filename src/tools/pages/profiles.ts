/** What the editor and the program do with profiles by hand. */
import type { Browser } from '../../browser/browser';
import type { SignInWindow } from '../../browser/sign-in-window';
import { SIGNED_OUT, sitesOf } from '../../browser/storage-state';
import type { Profile } from '../../library/profiles';
import type { Store } from '../../library/store';

/** All of a profile that may be shown or logged. */
export function profileFacts(profile: Profile) {
  return { name: profile.name, sites: sitesOf(profile), usedAt: new Date(profile.usedAt).toISOString() };
}

export type ProfileFacts = ReturnType<typeof profileFacts>;

/** The name that a site's profile gets unless the user chooses one. */
export const defaultProfileName = ({ host }: URL): string => host.replace(/^www\.|^\[:*|\]/g, '');

export function leftOutNote(databases: string[]): string[] {
  if (databases.length === 0) return [];
  return [
    `The profile does not keep these databases, which are too large or hold files or keys: ${databases.join(', ')}.`,
  ];
}

/** Shows a browser with the profile, and keeps what the user does there. Undefined if the site stored nothing. */
export async function signInByHand(
  { profiles }: Store,
  browser: Browser,
  { name, ...window }: Omit<SignInWindow, 'state'> & { name: string },
): Promise<(ProfileFacts & { leftOut: string[] }) | undefined> {
  const { showSignInWindow } = await import('../../browser/sign-in-window');
  const existing = await profiles.find(name);
  const { before, storage } = await showSignInWindow(browser.options, {
    ...window,
    state: existing ?? SIGNED_OUT,
  });
  const profile = await profiles.keep(name, { before, after: storage.state, existed: Boolean(existing) });
  return profile && { ...profileFacts(profile), leftOut: storage.leftOut };
}
