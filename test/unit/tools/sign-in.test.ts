import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { chromium } from 'playwright-core';
import { findChromium } from '../../../scripts/editor/find-chromium';
import { Secrets } from '../../../src/browser/secrets';
import { SIGNED_OUT } from '../../../src/browser/storage-state';
import { Store } from '../../../src/library/store';
import { capturePage } from '../../../src/tools/capture-page';
import { readFile } from '../../../src/tools/read-file';
import { searchFiles } from '../../../src/tools/search-files';
import { Declined } from '../../../src/tools/tool';
import { Approvals, Consent } from '../../../src/turn/approvals';
import { startSite } from '../../support/site';
import { mediaOf, testBrowser, TestToolContext, textOf } from '../../support/tool-context';

const LIMITS = { loadMs: 30_000, elementMs: 30_000, settleMs: 30_000, totalMs: 90_000, stepsMs: 90_000 };
const PASSWORD = 'pä55 w&rd/"+x';
const SID = 'f3a9c1d07be24a58916d';

/** Stores one value of each kind that IndexedDB takes, as Firebase stores its user. */
const WRITE = `
  localStorage.user = 'ada'; sessionStorage.tab = 'one';
  const opening = indexedDB.open('auth', 3);
  opening.onupgradeneeded = () => {
    const shared = { n: 1 };
    const users = opening.result.createObjectStore('users', { keyPath: 'id' });
    users.createIndex('byName', 'name');
    users.put({ id: 1, name: 'ada' });
    users.put({ id: 2, name: 'bo', at: new Date(5), key: Uint8Array.of(1, 2), map: new Map([['a', shared]]), shared, no: undefined, nil: null, nan: NaN });
    opening.result.createObjectStore('other').put('x', [1, new Date(7)]);
  };
  opening.onsuccess = () => document.body.append(document.createElement('hr'));`;

/** Puts into the title all that the browser has. */
const READ = `(async () => {
  const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const found = [localStorage.user, sessionStorage.tab];
  for (const { name, version } of await indexedDB.databases()) {
    const db = await done(indexedDB.open(name));
    const bo = await done(db.transaction('users').objectStore('users').index('byName').get('bo'));
    const other = await done(db.transaction('other').objectStore('other').get([1, new Date(7)]));
    found.push(version, bo.at.getTime(), bo.key.join('+'), bo.map.get('a') === bo.shared, 'no' in bo, String(bo.nil), bo.nan, other);
  }
  document.title += ' ' + found.join();
  document.body.append(document.createElement('hr'));
})()`;
const IN_DATABASE = '3,5,1+2,true,true,null,NaN,x';

const html = (response, body: string, headers = {}) =>
  response.writeHead(200, { 'content-type': 'text/html; charset=utf-8', ...headers }).end(body);

describe('signing in to a page', () => {
  let context: TestToolContext;
  let app: Awaited<ReturnType<typeof startSite>>;
  let other: typeof app;
  /** What the server was sent from a form. */
  let posted: string[];

  const FORM = `<meta charset=utf-8><form method=post action=/in><input name=p type=password><button>Go</button></form>`;
  before(async () => {
    const signIn = async (request, response) => {
      posted.push(new URLSearchParams(await text(request)).get('p'));
      const cookies = [`sid=${SID}; HttpOnly`, 'theme=dark; Max-Age=9999; SameSite=Strict'];
      html(response, `<body><script>${WRITE}</script>`, { 'set-cookie': cookies });
    };
    const who = ({ headers: { cookie = '' } }, response) => {
      const names = cookie.replace(SID, 'ok').split('; ').sort().join('&');
      html(response, `<title>${names}</title><body><script>${READ}</script>`);
    };
    other = await startSite({ '/': FORM, '/in': signIn, '/who': who, '/blank': '<body>' });
    app = await startSite({
      '/': FORM,
      '/in': signIn,
      '/who': who,
      '/out': (_, response) =>
        html(
          response,
          '<script>localStorage.clear(); sessionStorage.clear(); indexedDB.deleteDatabase("auth")</script>',
          {
            'set-cookie': ['sid=; Max-Age=0'],
          },
        ),
      '/framed': `<iframe src="${other.origin}/"></iframe>`,
      '/away': (_, response) => response.writeHead(302, { location: `${other.origin}/who` }).end(),
      '/debug': ({ headers: { cookie = `sid=${'•'.repeat(SID.length)}` } }, response) => {
        const sid = /sid=[^;]+/.exec(cookie)[0];
        html(response, `<title>${sid}</title><p>${sid}</p><script>console.error("${sid}")</script>`);
      },
      '/echo': `<meta charset=utf-8><input><p>Hello <b></b><i></i></p><script>
        document.querySelector('input').oninput = ({ target: { value } }) => {
          document.title = value.toUpperCase();
          history.replaceState(0, '', '?' + new URLSearchParams({ q: value }));
          document.querySelector('b').textContent = value.slice(0, 3);
          document.querySelector('i').textContent = value.slice(3);
          console.error(JSON.stringify({ value }), btoa('me:' + unescape(encodeURIComponent(value))));
          fetch('/missing/' + encodeURIComponent(value));
          document.body.append(Object.assign(document.createElement('button'), { hidden: !window.list, textContent: 'x'.repeat(68) + value }));
        };</script><a href="#" onclick="window.list = 1; return false">List</a>`,
      '/code': `${'<input maxlength=1 oninput="this.nextElementSibling.focus()">'.repeat(3)}<button
        onclick="fetch('/in', { method: 'POST', body: 'p=' + [...document.querySelectorAll('input')].map((each) => each.value) })">Go</button>`,
    });
  });
  after(() => Promise.all([app.close(), other.close(), testBrowser.close()]));
  beforeEach(() => {
    context = new TestToolContext();
    posted = [];
    process.env.EASEL_TEST_SECRET = PASSWORD;
  });
  afterEach(() => delete process.env.EASEL_TEST_SECRET);

  const FILL = { fill: 'input', text: '${env:EASEL_TEST_SECRET}' };
  const STEPS = [FILL, { click: 'button' }, { waitFor: 'hr' }];
  const capture = (path: string, input = {}, limits = {}) =>
    context.call(capturePage({ ...LIMITS, ...limits }), {
      url: app.origin + path,
      viewport: '300x120',
      ...input,
    });
  const who = async (input = {}, path = '/who') =>
    (await capture(path, { waitFor: 'hr', ...input })).facts.picture.title;
  const asked = () =>
    context.approvals
      .splice(0)
      .map(({ uses = [] }) =>
        uses.flatMap((use) => (use.kind === 'input' ? [] : Object.values(use).join(' '))),
      );

  it('keeps cookies and storage in a profile and nowhere else, until the site signs out', async () => {
    const first = await capture('/', { profile: 'Work', steps: STEPS });
    assert.match(
      textOf(first),
      /The profile "work" had nothing for 127\.0\.0\.1, so the page started signed out/,
    );
    assert.deepEqual(posted, [PASSWORD]);
    assert.deepEqual(asked(), [[`profile work ${app.origin}`, `variable EASEL_TEST_SECRET ${app.origin}`]]);

    app.requests.length = 0;
    assert.equal(await who({ profile: 'work' }), `sid=ok&theme=dark ada,one,${IN_DATABASE}`);
    assert.deepEqual(
      app.requests.filter((path) => path !== '/favicon.ico'),
      ['/who'],
    );
    // The origin is allowed by now, but not signed in.
    assert.deepEqual(asked(), [[`profile work ${app.origin}`]]);

    const signedOut = await capture('/who', { waitFor: 'hr' });
    assert.equal(signedOut.facts.picture.title, ',');
    assert.match(textOf(signedOut), /Profiles that may be signed in there: "work"/);

    const files = readdirSync(context.root, { recursive: true, encoding: 'utf8' }).map((path) =>
      join(context.root, path),
    );
    const having = (secret: string) =>
      files.filter((file) => statSync(file).isFile() && readFileSync(file).includes(secret));
    assert.deepEqual(
      having(SID).map((file) => join(file, '..')),
      [context.store.profiles.directory],
    );
    assert.deepEqual(having('w&rd'), []);

    await capture('/out', { profile: 'work' });
    assert.equal(await who({ profile: 'work' }), 'theme=dark ,');
  });

  it('keeps what an origin stored before the page left it, and asks before the sign-in reaches another', async () => {
    await capture('/', { profile: 'a', steps: [{ goto: other.origin }, ...STEPS, { goto: app.origin }] });
    context.origins.clear();
    context.approvals.length = 0;
    assert.equal(await who({ profile: 'a' }, '/away'), `sid=ok&theme=dark ada,one,${IN_DATABASE}`);
    assert.deepEqual(asked(), [[`profile a ${app.origin}`], [`profile a ${other.origin}`]]);
  });

  it('keeps the changes of two processes, and does not bring a deleted profile back', async () => {
    const cookie = (name, value) => ({
      name,
      value,
      domain: 'a.test',
      path: '/',
      expires: -1,
      httpOnly: false,
      secure: false,
    });
    const state = (...cookies) => ({ cookies, origins: [] });
    const [one, two] = [context.store, new Store(context.store.directory, context.folder)].map(
      (store) => store.profiles,
    );
    const before = state(cookie('token', 'old'), cookie('gone', '1'));
    await one.keep('p', { before: SIGNED_OUT, after: before, existed: false });
    await Promise.all([
      one.keep('p', { before, after: state(cookie('token', 'new')), existed: true }),
      two.keep('p', { before, after: state(...before.cookies, cookie('more', '2')), existed: true }),
    ]);
    assert.deepEqual((await one.find('p')).cookies, [cookie('token', 'new'), cookie('more', '2')]);
    assert.equal(await one.delete('p'), true);
    await two.keep('p', { before, after: state(cookie('token', 'newer')), existed: true });
    assert.deepEqual(await two.all(), []);
  });

  it('takes the file that Playwright writes, and keeps it from read_file and search_files', async () => {
    const browser = await chromium.launch({ executablePath: findChromium() });
    try {
      const page = await browser.newPage();
      await page.goto(app.origin);
      await page.click('button');
      await page.waitForSelector('hr');
      await page.context().storageState({ path: join(context.folder, 'me.json'), indexedDB: true });
    } finally {
      await browser.close();
    }
    const written = context.read('me.json');
    assert.equal(
      await who({ storageState: 'me.json', profile: 'p' }),
      `sid=ok&theme=dark ada,,${IN_DATABASE}`,
    );
    assert.deepEqual(asked(), [[`profile p ${app.origin}`, `storageState me.json ${app.origin}`]]);
    assert.equal(await who({ profile: 'p' }), `sid=ok&theme=dark ada,,${IN_DATABASE}`);
    assert.deepEqual(context.read('me.json'), written);

    context.decline = true;
    await assert.rejects(context.call(readFile, { path: 'me.json' }), /declined/);
    assert.equal(textOf(await context.call(searchFiles, { query: SID.slice(0, 6) })), 'No matches.');
  });

  it("takes Firefox's cookies in UTF-16, names expired ones, and says what is wrong with a file", async () => {
    const cookie = {
      name: 'sid',
      value: SID,
      domain: '127.0.0.1',
      path: '/',
      expires: -1,
      secure: false,
      sameSite: 'None',
    };
    const cookies = [
      cookie,
      { ...cookie, name: 'old', expires: 5 },
      { name: 'by', value: 'hand', url: app.origin },
    ];
    context.write('a.json', Buffer.from(`\uFEFF${JSON.stringify({ cookies })}`, 'utf16le'));
    const result = await capture('/who', { storageState: 'a.json', waitFor: 'hr' });
    assert.equal(result.facts.picture.title, 'by=hand&sid=ok ,');
    assert.match(textOf(result), /These cookies of a\.json have expired: old\./);
    for (const [content, message] of [
      [`{\n"cookies": [{ "value": ${SID} }]}`, /is not JSON: invalid symbol on line 2/],
      ['{ "name": "app" }', /which has "cookies" and "origins"/],
      [
        JSON.stringify({ cookies: [{ name: 'sid', value: SID }] }),
        /"cookies\.0": A cookie needs a domain or a url/,
      ],
      [
        JSON.stringify({ cookies: [{ ...cookie, value: `${SID};\n` }] }),
        /does not take the cookie "sid" of 127/,
      ],
    ] as const) {
      context.write('a.json', content);
      const said = await capture('/who', { storageState: 'a.json' }).then(textOf, String);
      assert.match(said, message);
      assert.ok(!said.includes(SID));
    }
  });

  it('hides a cookie that the page shows, in text and in the picture', async () => {
    const dots = await capture('/debug');
    const shown = await capture('/', { steps: [...STEPS, { goto: '/debug' }] });
    assert.match(textOf(shown), /"sid=\[cookie\]"[^]*- sid=\[cookie\]/);
    assert.equal(mediaOf(shown)[0].hash, mediaOf(dots)[0].hash);
  });

  it('hides a long cookie of JSON and a stored token, but no slug', () => {
    const json = JSON.stringify(Array.from({ length: 1000 }, (_, index) => String(index)));
    const [token, slug] = [`eyJ${SID}.${SID}`, 'ten-things-to-know-about-cookies-in-2030-part-2'];
    const localStorage = [{ name: 'app', value: JSON.stringify({ token, slug }) }];
    const origins = [{ localStorage, sessionStorage: [], indexedDB: [] }];
    const secrets = new Secrets(undefined, '');
    secrets.follow({ state: { cookies: [{ value: json }], origins } } as never);
    assert.deepEqual(secrets.hideIn([`?a=${encodeURIComponent(json)}&b`, `Bearer ${token}`, slug]), [
      '?a=[cookie]&b',
      'Bearer [token]',
      slug,
    ]);
  });

  it('gives nothing of a variable back, however the page repeats it', async () => {
    const results = [];
    for (const value of [PASSWORD, 'MMMWWW$%?\\ é#']) {
      process.env.EASEL_TEST_SECRET = value;
      results.push(await capture('/echo', { steps: [FILL] }));
    }
    assert.equal(mediaOf(results[0])[0].hash, mediaOf(results[1])[0].hash);
    assert.match(
      textOf(results[0]),
      /\("\$\{env:EASEL_TEST_SECRET\}"\)[^]*\{"value":"\$\{env:EASEL_TEST_SECRET\}"\}/,
    );
    assert.match(textOf(results[0]), /HTTP 404 \S+\/missing\/\$\{env:EASEL_TEST_SECRET\}/);
    const failed = await capture(
      '/echo',
      { steps: [{ click: 'a' }, FILL, { click: 'nav' }] },
      { elementMs: 3000 },
    );
    assert.doesNotMatch(JSON.stringify([results, failed]), /55[ +%]|MMMW|cMOkNTUg|TU1NV1dX/i);
  });

  it("asks for the origin of the field's own frame, and types nothing without a yes", async () => {
    context.origins.set(other.origin, true);
    context.whileAsking = ({ uses }) => {
      if (uses[0].origin === other.origin) throw new Declined();
    };
    assert.match(textOf(await capture('/framed', { steps: STEPS })), /Step 1 .* failed\. The user declined/);
    assert.deepEqual(posted, []);
    context.whileAsking = undefined;
    await capture('/framed', { steps: STEPS });
    assert.deepEqual([posted, asked().at(-1)], [[PASSWORD], [`variable EASEL_TEST_SECRET ${other.origin}`]]);
  });

  it('types a code into a box for each digit', async () => {
    process.env.EASEL_TEST_SECRET = '407\n';
    await capture('/code', { steps: [{ ...FILL, fill: 'input:first-child' }, { click: 'button' }] });
    assert.deepEqual(posted, ['4,0,7']);
  });

  it("refuses a provider's key, an unset variable and a bad name before it asks", async () => {
    Object.assign(context, { keyVariables: ['easel_test_secret'] });
    await assert.rejects(capture('/', { steps: [FILL] }), /is for a provider's key/);
    await assert.rejects(
      capture('/', { steps: [{ ...FILL, text: '${env:EASEL_UNSET}' }] }),
      /EASEL_UNSET is not set/,
    );
    await assert.rejects(capture('/', { profile: '../x' }), /is no name for a profile/);
    assert.deepEqual(context.approvals, []);
  });

  it('remembers Allow for Session by name and origin, which no setting replaces', async () => {
    const approvals = new Approvals(
      new Consent(),
      () => ['*'],
      () => {},
    );
    approvals.addPanel();
    const question = (name: string, origin: string) =>
      ({
        title: '',
        detail: '',
        format: 'text',
        toolLabel: '',
        alwaysAsk: true,
        uses: [{ kind: 'variable', name, origin }],
      }) as const;
    const answered = approvals.ask('capture_page', question('A', app.origin), context.signal);
    approvals.answer(approvals.pending.id, 'session');
    await answered;
    const covered = () =>
      [question('A', app.origin), question('B', app.origin), question('A', other.origin)].map((each) =>
        approvals.covers('capture_page', each),
      );
    assert.deepEqual(covered(), [true, false, false]);
    approvals.forget(approvals.remembered);
    assert.deepEqual(covered(), [false, false, false]);
  });
});
