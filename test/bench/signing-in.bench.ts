/** "Sign in, open a menu, screenshot" on code-server's password page, beside `@playwright/mcp`. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCodeServer } from '../../scripts/editor/code-server';
import { quietSettings, writeSettings } from '../../scripts/editor/profile';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { MODELS, startScriptedProvider, text, toolCall } from '../support/provider';
import { send, TestMachine } from '../support/window';
import { pictureIn, type Server, startEasel, startPlaywright, timeOf } from './browser-servers';
import { type Figure, median, sum } from './figure';

const ROUNDS = Number(process.env.EASEL_BENCH_ROUNDS ?? 10);
/** For the editor's server to end the extension host of the round before. */
const PAUSE_MS = 2000;
const [PASSWORD, MENU] = ['input[name=password]', '[aria-label="Application Menu"]'];

type Call = Awaited<ReturnType<Server['call']>>;

export default async function (): Promise<Figure[]> {
  const profile = temporaryFolder().path;
  writeSettings(profile, quietSettings);
  // Each round leaves an extension host of 170 MB, which the server would keep for three hours.
  const env = { PATH: process.env.PATH, HOME: profile, CODE_SERVER_RECONNECTION_GRACE_TIME: '1' };
  const editor = await startCodeServer({ profile, env });
  const url = `${editor.origin}/login`;
  const input = {
    url,
    steps: [{ fill: PASSWORD, text: editor.password }, { press: 'Enter' }, { click: MENU }],
  };
  const [easel, playwright] = [await startEasel(), await startPlaywright()];
  // Playwright gets the selectors too, so it reads no snapshot, and it keeps its cache from round to round.
  const rounds = {
    easel: async () => [await easel.call('capture_page', input)],
    playwright: async () => [
      await playwright.call('browser_navigate', { url }),
      await playwright.call('browser_type', { target: PASSWORD, text: editor.password, submit: true }),
      // Its click does not wait for a target. These words come with the menu, in the status bar.
      await playwright.call('browser_wait_for', { text: 'Layout:' }),
      await playwright.call('browser_click', { target: MENU }),
      await playwright.call('browser_take_screenshot', { type: 'png' }),
    ],
  };
  const times = { easel: [] as number[], playwright: [] as number[] };
  const calls = { easel: [] as Call[][], playwright: [] as Call[][] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const name of ['easel', 'playwright'] as const) {
      times[name].push(await timeOf(async () => calls[name].push(await rounds[name]())));
      const picture = pictureIn(calls[name][round].at(-1));
      if (process.env.EASEL_TEST_SHOTS)
        writeFileSync(join(process.env.EASEL_TEST_SHOTS, `${name}-${round}.png`), picture);
      if (name === 'playwright')
        await playwright.call('browser_navigate', { url: `${editor.origin}/logout` });
      console.log(`  round ${round + 1}, ${name}: ${Math.round(times[name][round])} ms`);
      await sleep(PAUSE_MS);
    }
  }
  await Promise.all([easel.close(), playwright.close()]);
  const inSession = await bytesInSession(input);
  await editor.stop();

  const theirs = { time: median(times.playwright), bytes: bytesResent(playwright, calls.playwright) };
  return [
    { name: 'Easel: one call, median', value: median(times.easel), unit: 'ms', atMost: 0.7 * theirs.time },
    { name: '@playwright/mcp: five calls, median', value: theirs.time, unit: 'ms' },
    { name: 'Easel: the first round', value: times.easel[0], unit: 'ms' },
    { name: '@playwright/mcp: the first round, with nothing cached', value: times.playwright[0], unit: 'ms' },
    {
      name: `Easel, in its own session: sent in ${ROUNDS} rounds`,
      value: inSession / 1000,
      unit: 'kB',
      atMost: theirs.bytes / 5000,
    },
    {
      name: 'easel mcp, in a client that resends its history',
      value: bytesResent(easel, calls.easel) / 1000,
      unit: 'kB',
      atMost: theirs.bytes / 5000,
    },
    { name: '@playwright/mcp, in such a client', value: theirs.bytes / 1000, unit: 'kB' },
  ];
}

/** Counted, not sent: a request for each call and one for each answer, each with the tools and all calls so far. */
function bytesResent({ tools }: Server, rounds: Call[][]): number {
  const specs = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  const history: unknown[] = [specs];
  const request = () => Buffer.byteLength(JSON.stringify(history));
  return sum(rounds.flatMap((calls) => [request(), ...calls.map((call) => (history.push(call), request()))]));
}

/** The bodies that a provider receives from Easel's own loop, with its system prompt and all its tools. */
async function bytesInSession(input: object): Promise<number> {
  const server = await startScriptedProvider();
  const machine = new TestMachine(server);
  const window = await machine.open();
  const session = await window.session(MODELS.responses);
  const { approvals } = session;
  approvals.addPanel();
  const answering = setInterval(
    () => approvals.pending && approvals.answer(approvals.pending.id, 'session'),
    20,
  );
  for (let round = 0; round < ROUNDS; round++) {
    server.reply(toolCall('capture_page', input)).reply(text('The menu is open.'));
    const { entries } = await send(session, 'Sign in, open the menu and look at it.');
    if (entries.some((entry) => 'isError' in entry && entry.isError))
      throw new Error('A capture failed in the session.');
  }
  clearInterval(answering);
  const { requests } = server;
  if (sum(requests.map(({ imageCount }) => imageCount)) < ROUNDS)
    throw new Error('A picture did not reach the model.');
  await window.services.browser.dispose();
  await machine.close();
  return sum(requests.map(({ bytes }) => bytes));
}
