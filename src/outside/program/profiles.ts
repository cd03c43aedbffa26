/** `easel sign-in` and `easel profiles`. */
import { createInterface } from 'node:readline';
import { EaselError } from '../../base/errors';
import { profileName } from '../../library/profiles';
import { siteAddress } from '../../tools/pages/address';
import { defaultProfileName, leftOutNote, profileFacts, signInByHand } from '../../tools/pages/profiles';
import { type Command, EXIT } from './commands';

const signIn: Command = {
  name: 'sign-in',
  summary: 'Open a browser for you to sign in to a site, and keep that in a profile for captures.',
  positionals: ['url'],
  parameters: {
    url: { type: 'string' },
    profile: { type: 'string', description: "The profile to make or add to. Default: the site's host." },
  },
  example: 'easel sign-in localhost:3000 --profile admin',
  async run(values, { tools, place, signal }) {
    const url = siteAddress(String(values.url));
    const name = profileName(typeof values.profile === 'string' ? values.profile : defaultProfileName(url));
    const { store, services } = await tools.project(place);
    const done = new AbortController();
    const lines = createInterface({ input: process.stdin }).once('line', () => done.abort());
    const onOpen = () =>
      console.error('Sign in, then close the window or press Enter. Ctrl+C keeps nothing.');
    const request = { url, name, done: done.signal, signal, onOpen };
    const profile = await signInByHand(store, services.browser, request).finally(() => lines.close());
    if (!profile) throw new EaselError('The site stored nothing in the browser, so no profile was kept.');
    const kept = `The profile "${name}" has what ${profile.sites.join(', ')} stored. Give it as --profile, or name it to your agent.`;
    const messages = [kept, ...leftOutNote(profile.leftOut)];
    return { status: EXIT.done, lines: [name], messages, media: [], facts: { profile } };
  },
};

const profiles: Command = {
  name: 'profiles',
  summary: "List the project's profiles with their sites, or delete one.",
  positionals: [],
  parameters: { delete: { type: 'string', description: 'Delete this profile for good.' } },
  example: 'easel profiles --delete admin',
  async run(values, { tools, place }) {
    const { store } = await tools.project(place);
    if (typeof values.delete === 'string') {
      const name = profileName(values.delete);
      if (!(await store.profiles.delete(name)))
        throw new EaselError(`There is no profile "${name}". easel profiles lists them.`);
      const message = `Deleted the profile "${name}". Its sites were not told, so their sessions last until they expire.`;
      return { status: EXIT.done, lines: [], messages: [message], media: [] };
    }
    const all = (await store.profiles.all()).map(profileFacts);
    return {
      status: EXIT.done,
      lines: all.map(({ name, usedAt, sites }) => [name, usedAt.slice(0, 10), sites.join(' ')].join('\t')),
      messages: all.length > 0 ? [] : ['This project has no profiles. easel sign-in URL makes one.'],
      media: [],
      facts: { profiles: all },
    };
  },
};

export const PROFILE_COMMANDS = [signIn, profiles];
