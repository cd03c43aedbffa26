/** Sign In to a Site… and Manage Sign-In Profiles…. */
import { hostname } from 'node:os';
import * as vscode from 'vscode';
import { EaselError, messageOf } from '../base/errors';
import { oneLine } from '../base/text';
import { assertDisplay } from '../browser/sign-in-window';
import { profileName } from '../library/profiles';
import type { Project } from '../sessions/project';
import { siteAddress } from '../tools/pages/address';
import { defaultProfileName, type ProfileFacts, profileFacts, signInByHand } from '../tools/pages/profiles';
import { ask, orCancel, pick, plainText, section, tell, warn } from './user-actions';

export async function signInToSite({ store, services }: Project, profile?: string): Promise<void> {
  if (!services.isTrusted())
    throw new EaselError(vscode.l10n.t('This workspace is not trusted, so Easel starts no browser in it.'));
  assertDisplay(process.env);
  const title = vscode.l10n.t('Sign In to a Site');
  const url = await askFor(siteAddress, {
    title,
    prompt: vscode.l10n.t('The address to open in a browser'),
    placeHolder: 'localhost:3000',
  });
  const name =
    profile ??
    (await askFor(profileName, {
      title,
      prompt: vscode.l10n.t('The profile that keeps the sign-in. One that exists is added to'),
      value: defaultProfileName(url),
    }));

  const stop = new AbortController();
  const progress = {
    title: vscode.env.remoteName
      ? vscode.l10n.t('Sign in with the browser that opens on {0}, then close its window.', hostname())
      : vscode.l10n.t('Sign in with the browser that opens, then close its window.'),
    location: vscode.ProgressLocation.Notification,
    cancellable: true,
  };
  const kept = await vscode.window
    .withProgress(progress, (_, token) => {
      token.onCancellationRequested(() => stop.abort());
      return signInByHand(store, services.browser, { url, name, signal: stop.signal });
    })
    .then(undefined, (error: unknown) => {
      throw stop.signal.aborted ? new vscode.CancellationError() : error;
    });
  if (!kept) {
    warn(vscode.l10n.t('The site stored nothing in the browser, so no profile was kept.'));
    return;
  }
  tell([
    vscode.l10n.t('Kept the sign-in. Ask your agent to capture the page with the profile “{0}”.', name),
    kept.leftOut.length > 0 &&
      vscode.l10n.t(
        'These databases are too large, or hold files or keys, and were not kept: {0}.',
        kept.leftOut.join(', '),
      ),
  ]);
}

/** `read` throws what is wrong with the text. */
async function askFor<T>(read: (text: string) => T, options: vscode.InputBoxOptions): Promise<T> {
  const validateInput = (text: string) => {
    try {
      read(text);
      return undefined;
    } catch (error) {
      return plainText(messageOf(error));
    }
  };
  return read(
    orCancel(await vscode.window.showInputBox({ ...options, validateInput, ignoreFocusOut: true })),
  );
}

type Row = vscode.QuickPickItem & { run?: () => Promise<void> };

export async function manageProfiles(project: Project): Promise<void> {
  const profiles = (await project.store.profiles.all()).map(profileFacts);
  const rows: Row[] = [
    ...profiles.map((profile) => ({
      label: profile.name,
      description: vscode.l10n.t(
        'used {0}',
        new Date(profile.usedAt).toLocaleDateString(vscode.env.language),
      ),
      detail: sitesLine(profile),
      iconPath: new vscode.ThemeIcon('account'),
      run: () => manageProfile(project, profile),
    })),
    ...section('', [
      {
        label: vscode.l10n.t('Sign In to a Site…'),
        iconPath: new vscode.ThemeIcon('add'),
        run: () => signInToSite(project),
      },
    ]),
  ];
  const picked = await pick(rows, {
    title: vscode.l10n.t('Sign-In Profiles'),
    placeHolder:
      profiles.length > 0
        ? vscode.l10n.t('Search by name or site')
        : vscode.l10n.t('This folder has no profiles yet'),
    matchOnDetail: true,
  });
  await picked.run?.();
}

const sitesLine = ({ sites }: ProfileFacts) =>
  plainText(oneLine(sites.join(', '), 500)) || vscode.l10n.t('Signed in nowhere');

async function manageProfile(project: Project, profile: ProfileFacts): Promise<void> {
  const { name } = profile;
  const remove = async () => {
    const question = vscode.l10n.t('Delete the profile “{0}” for good?', name);
    const detail = vscode.l10n.t(
      'Its cookies and storage are deleted. Its sites are not told, so their sessions last until they expire. Pictures that were captured with it stay.',
    );
    orCancel(await ask(question, detail, vscode.l10n.t('Delete')));
    await project.store.profiles.delete(name);
    tell(vscode.l10n.t('Deleted the profile “{0}”.', name));
  };
  const actions = [
    {
      label: vscode.l10n.t('Sign In…'),
      iconPath: new vscode.ThemeIcon('sign-in'),
      run: () => signInToSite(project, name),
    },
    { label: vscode.l10n.t('Delete…'), iconPath: new vscode.ThemeIcon('trash'), run: remove },
  ];
  await (await pick(actions, { title: name, placeHolder: sitesLine(profile) })).run();
}
