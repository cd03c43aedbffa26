import assert from 'node:assert/strict';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { EaselError } from '../../../src/base/errors';
import { endProcessTree } from '../../../src/base/processes';
import { Browser } from '../../../src/browser/browser';
import { usualBrowsers } from '../../../src/browser/find';
import { capturePage } from '../../../src/tools/capture-page';
import { Declined } from '../../../src/tools/tool';
import { animatedGif, decode, jpeg, pixelAt, png, withExif } from '../../support/images';
import { startSite } from '../../support/site';
import { mediaOf, testBrowser, TestToolContext, textOf } from '../../support/tool-context';

const RED = [255, 0, 0, 255];
const GREEN = [0, 255, 0, 255];
const BLUE = [0, 0, 255, 255];
const page = (body: string, style = '') =>
  `<!doctype html><style>body{margin:0}${style}</style><body>${body}`;
const LIMITS = { loadMs: 30_000, elementMs: 30_000, settleMs: 30_000, totalMs: 60_000, stepsMs: 60_000 };

describe('capture_page', () => {
  let context: TestToolContext;
  let sites = [];
  const site = async (pages?) => sites[sites.push(await startSite(pages)) - 1];

  /** Only the limit that a test is about is short, so that a busy machine fails none. */
  async function capture(input, limits = {}) {
    const result = await context.call(capturePage({ ...LIMITS, ...limits }), {
      viewport: '200x100',
      ...input,
    });
    const [media] = mediaOf(result);
    const pixels = media && decode(await context.store.originals.read(media));
    return { ...result, text: textOf(result), media, pixels };
  }

  function captureFile(html: string, input = {}, limits = {}) {
    context.write('index.html', html);
    return capture({ url: 'index.html', ...input }, limits);
  }

  beforeEach(() => (context = new TestToolContext()));
  afterEach(async () => {
    await Promise.all(sites.map((each) => each.close()));
    sites = [];
  });
  after(() => testBrowser.close());

  describe('takes the picture', () => {
    it('of a file with its styles and modules, without asking, and shows it to the model', async () => {
      context.write(
        'my site/#1 é.html',
        '<link rel=stylesheet href="/a.css"><title>Café</title><script type=module src="b.js"></script>',
      );
      context.write('my site/a.css', '.on{background:#00f}');
      context.write('my site/b.js', 'document.documentElement.className="on"');
      const { pixels, parts, text, isError } = await capture({ url: 'my site/#1 é.html' });
      assert.deepEqual([pixels.width, pixels.height, pixelAt(pixels, 5, 5)], [200, 100, BLUE]);
      assert.match(text, /"Café".*viewport 200x100\.\nNo console errors or failed requests\.$/);
      assert.deepEqual([parts.at(-1).look, isError, context.approvals], [true, false, []]);
    });

    it('of a file however it is named', async () => {
      const absolute = context.write(
        'site/index.html',
        page('<script>document.title=location.search</script>'),
      );
      for (const url of [absolute, pathToFileURL(absolute).href, 'site', '.\\site\\index.html']) {
        assert.match((await capture({ url })).text, /^Captured site\/index\.html,/);
      }
      assert.match((await capture({ url: 'site/index.html?tab=2' })).text, /\("\?tab=2"\)/);
    });

    it('of the full page or one element, dark and at a scale', async () => {
      const html = page(
        '<div style="height:300px"></div><p></p>',
        'p{margin:0 10px;width:40px;height:20px;background:red}@media(prefers-color-scheme:dark){p{background:blue}}',
      );
      assert.match((await captureFile(html)).text, /The page is 320 pixels high/);
      const full = await captureFile(html, { fullPage: true });
      assert.deepEqual(
        [full.pixels.width, full.pixels.height, pixelAt(full.pixels, 15, 310)],
        [200, 320, RED],
      );
      const { pixels, text } = await captureFile(html, { selector: 'p', colorScheme: 'dark', scale: 2 });
      assert.deepEqual(
        [pixels.width, pixels.height, pixelAt(pixels, 0, 0), pixelAt(pixels, 79, 39)],
        [80, 40, BLUE, BLUE],
      );
      assert.match(text, /at x 10, y 300/);
    });

    it('once late and lazy pictures are there, and what waitFor names', async () => {
      const red = png({ width: 8, height: 8, color: RED });
      const { origin } = await site({
        '/': page(
          `<div style="height:3000px"></div><img loading=lazy src="/late.png" style="display:block;height:50px">`,
        ),
        '/late.png': (_, response) => setTimeout(() => response.end(red), 300),
        '/wait': page(
          `<script>setTimeout(() => document.body.innerHTML = '<p></p>', 400)</script>`,
          'p{margin:0;height:9px;background:blue}',
        ),
      });
      assert.deepEqual(pixelAt((await capture({ url: origin, fullPage: true })).pixels, 20, 3020), RED);
      assert.deepEqual(pixelAt((await capture({ url: `${origin}/wait`, waitFor: 'p' })).pixels, 5, 5), BLUE);
    });

    it('with the same pixels each time, whatever moves', async () => {
      context.write('a.gif', animatedGif({ width: 20, height: 20 }));
      const html = page(
        `<p></p><i></i><input autofocus><img src="a.gif"><svg width=30 height=30><circle r=9><animate attributeName=cx to=30 dur=1s repeatCount=indefinite /></circle></svg>`,
        `p{margin:0;height:20px;background:red;animation:end 100s forwards}@keyframes end{to{background:lime}}
         i{display:block;width:20px;height:20px;background:blue;animation:spin 1s infinite}@keyframes spin{to{rotate:1turn}}`,
      );
      const first = await captureFile(html);
      const second = await captureFile(html, { waitFor: 330 });
      assert.deepEqual(pixelAt(first.pixels, 5, 5), GREEN);
      assert.equal(second.media.hash, first.media.hash);
      assert.match(second.text, new RegExp(`same as in ${first.media.id}`));
    });

    it('with nothing kept from the capture before', async () => {
      const { origin } = await site({
        '/': `<script>document.title = 'had:' + document.cookie + localStorage.length; document.cookie = 'a=1'; localStorage.a = 1; alert(1)</script>`,
      });
      await capture({ url: origin });
      assert.match((await capture({ url: origin })).text, /"had:0"/);
    });
  });

  describe('reports', () => {
    it('console errors and failed requests, beside the picture', async () => {
      const { text, media, isError } = await captureFile(
        page(
          `<img src="gone.png">\n<script>console.log('chatter'); console.error('bad state'); missing()</script>`,
        ),
      );
      assert.match(
        text,
        /Console errors:\n- bad state \(index\.html:2\)\n- Uncaught ReferenceError: missing is not defined \(index\.html:2\)/,
      );
      assert.match(text, /Failed requests:\n- HTTP 404 gone\.png/);
      assert.ok(media && !isError && !text.includes('chatter'));
    });

    it('a picture for which the server sent a page', async () => {
      const { origin } = await site({ '/': page('<img src="/logo.png">'), '/logo.png': page('') });
      assert.match(
        (await capture({ url: origin })).text,
        /Failed requests:\n- not a picture: http.*\/logo\.png$/,
      );
    });

    it('a refused connection, a 404 and a redirect in a circle', async () => {
      const { origin, close } = await site({
        '/loop': (_, response) => response.writeHead(302, { location: '/loop' }).end(),
      });
      const missing = await capture({ url: `${origin}/nope` });
      assert.deepEqual([missing.isError, /answered 404 Not Found/.test(missing.text)], [true, true]);
      assert.match((await capture({ url: `${origin}/loop` })).text, /redirects in a circle/);
      await close();
      const refused = await capture({ url: origin.replace('http://', '') });
      assert.deepEqual([refused.isError, refused.media], [true, undefined]);
      assert.match(refused.text, /connection was refused\. Is the server running/);
    });

    it('a selector that is missing, hidden or malformed', async () => {
      const textFor = async (selector) =>
        (await captureFile(page('<p hidden>a</p>'), { selector }, { elementMs: 100 })).text;
      assert.match(await textFor('.card'), /Nothing matches "\.card"/);
      assert.match(await textFor('p'), /"p" is still hidden/);
      assert.match(await textFor('p[['), /not a valid CSS selector/);
    });

    it('a page that never loads or never yields, and goes on working', async () => {
      const { origin } = await site({ '/never': () => {}, '/': page('<img src="/never">') });
      assert.match(
        (await capture({ url: `${origin}/never` }, { loadMs: 300 })).text,
        /did not load within 0\.3 s/,
      );
      const slow = await capture({ url: origin }, { settleMs: 300 });
      assert.ok(slow.media && slow.text.includes(`Still loading:\n- ${origin}/never`), slow.text);
      await assert.rejects(
        captureFile('<script>for(;;);</script>', {}, { totalMs: 500 }),
        /did not respond within/,
      );
      assert.ok((await captureFile(page('a'))).media);
    });

    it('Stop at once', async () => {
      const { origin } = await site({ '/': () => context.stop() });
      await assert.rejects(capture({ url: origin }), /Stopped by the user/);
    });

    it('arguments that cannot be used, before anything is asked', async () => {
      context.write('notes.txt', 'a');
      const cases = [
        [{ url: 'example.com' }, /Start a web address with https/],
        [{ url: 'gone.html' }, /gone\.html does not exist\.$/],
        [{ url: 'notes.txt' }, /not an HTML file/],
        [{ url: 'data:text/html,a' }, /neither an http/],
        [{ url: 'http://a:b@localhost/' }, /holds a login/],
        [{ url: 'localhost:3000', viewport: '9000x9000', scale: 4 }, /is over/],
        [{ url: 'localhost:3000', waitFor: '60s' }, /at most 10000/],
      ];
      for (const [input, message] of cases)
        await assert.rejects(capturePage().prepare(input, context), message);
      context.trusted = false;
      await assert.rejects(capturePage().prepare({ url: 'localhost:3000' }, context), /not trusted/);
    });

    it('how to get a browser', async () => {
      const failure = (path) => {
        context.browser = new Browser({
          path: () => path,
          env: { PATH: context.root },
          diagnostics: () => {},
        });
        return captureFile('a');
      };
      if (process.platform === 'linux')
        await assert.rejects(failure(''), /No browser was found\. Install Chrome/);
      await assert.rejects(failure(join(context.root, 'chrome')), /easel\.browserPath is .* not a program/);
      await assert.rejects(failure(`"${process.execPath}"`), /did not start\. It must be Chrome/);
      assert.ok(
        usualBrowsers({ PROGRAMFILES: 'C:\\P' }, 'win32').includes(
          'C:\\P\\Microsoft\\Edge\\Application\\msedge.exe',
        ),
      );
    });
  });

  describe('keeps to consent:', () => {
    it('it asks once for each origin, and loads nothing before', async () => {
      const [one, other] = [await site({ '/': 'a', '/b': 'b' }), await site({ '/': 'c' })];
      context.decline = true;
      await assert.rejects(capture({ url: one.origin }), /declined/);
      assert.deepEqual(one.requests, []);
      context.decline = false;
      for (const url of [one.origin, `${one.origin}/b`, other.origin]) await capture({ url });
      assert.deepEqual(
        context.approvals.map(({ title, alwaysAsk }) => alwaysAsk && title),
        [one, one, other].map(({ origin }) => `Open pages of ${origin}`),
      );
    });

    it('a redirect or a frame reaches another origin only once that is allowed', async () => {
      const other = await site({ '/': page('', 'body{background:blue}') });
      const { origin } = await site({
        '/go': (_, response) => response.writeHead(302, { location: other.origin }).end(),
        '/frame': page(`<iframe src="${other.origin}"></iframe>`),
      });
      context.whileAsking = ({ title }) => title.includes(other.origin) && Promise.reject(new Declined());
      assert.match((await capture({ url: `${origin}/go` })).text, /origin that the user has not allowed/);
      await capture({ url: `${origin}/frame` });
      assert.deepEqual([other.requests, context.approvals.length], [[], 2]);

      context = new TestToolContext();
      assert.deepEqual(pixelAt((await capture({ url: `${origin}/go` })).pixels, 5, 5), BLUE);
    });

    it('it remembers only what the user answered', async () => {
      const { origin } = await site();
      const html = page(`<img src="${origin}/a.png">`);
      context.whileAsking = () => Promise.reject(new EaselError('Nobody can be asked.'));
      assert.match((await captureFile(html)).text, /has not allowed/);
      context.whileAsking = () => {
        context.stop();
        throw new Declined();
      };
      await assert.rejects(captureFile(html), /Stopped/);
      assert.deepEqual([[...context.origins], context.approvals.length], [[], 2]);

      context = new TestToolContext();
      context.whileAsking = () => Promise.reject(new Declined());
      await captureFile(html);
      assert.deepEqual([...context.origins], [[origin, false]]);
    });

    it("a file's page sends nothing to an origin that was refused", async () => {
      const { origin, requests } = await site();
      context.decline = true;
      context.write('worker.js', `fetch('${origin}/worker')`);
      await captureFile(
        page(`<img src="${origin}/img"><script>
          fetch('${origin}/fetch'); navigator.sendBeacon('${origin}/beacon'); new Worker('worker.js');
          open('${origin}/popup'); new WebSocket('${origin.replace('http', 'ws')}/socket')</script>`),
        { waitFor: 300 },
      );
      assert.deepEqual([requests, context.approvals.length], [[], 1]);
    });

    it('a page shows no secret, nothing outside the folder and nothing excluded', async () => {
      const outside = join(context.root, 'outside.html');
      writeFileSync(outside, page('', 'body{background:red}'));
      symlinkSync(outside, join(context.folder, 'link.html'));
      context.write('.env', 'KEY=hunter2');
      context.write('.git/config', 'hunter2');
      const excluded = png({ width: 8, height: 8, color: RED });
      context.write('private.png', excluded);
      context.excluded.add((await context.add(excluded)).hash);
      const { text, pixels } = await captureFile(
        page(
          `<iframe src="link.html"></iframe><iframe src="${pathToFileURL(outside)}"></iframe><img src="private.png" width=40 height=40>
           <script>for (const path of ['.env', '.git/config', '..%2Foutside.html']) fetch(path).then((r) => r.text()).then(console.error)</script>`,
          'iframe{width:40px;height:40px;border:0}',
        ),
      );
      assert.doesNotMatch(text, /hunter2|background/);
      for (const why of [
        /\.env usually holds secrets/,
        /inside \.git/,
        /link out of the folder/,
        /excluded by the user/,
      ])
        assert.match(text, why);
      for (const x of [20, 60, 110]) assert.notDeepEqual(pixelAt(pixels, x, 30), RED);
      for (const url of [outside, pathToFileURL(outside).href, '../outside.html', 'link.html'])
        await assert.rejects(capture({ url }), /refused/);
    });

    it('a page shows no excluded photo whose file has lost its position', async () => {
      const photo = withExif(jpeg({ width: 8, height: 8, color: RED }), { gps: true });
      const { hash, path } = await context.add(photo, { origin: 'generated', path: 'photo.jpg' });
      assert.notDeepEqual(context.read(path), photo);
      context.excluded.add(hash);
      assert.match((await captureFile(page(`<img src="${path}">`))).text, /excluded by the user/);
    });

    it('a server of the folder is not asked for a secret', async () => {
      const { origin, requests } = await site({
        '/': page('<iframe src="/%2Eenv"></iframe>'),
        '/settings/secrets': 'a',
      });
      await assert.rejects(capture({ url: `${origin}/.env` }), /usually holds secrets/);
      await capture({ url: origin });
      await capture({ url: `${origin}/settings/secrets` });
      assert.deepEqual(
        requests.filter((path) => path !== '/favicon.ico'),
        ['/', '/settings/secrets'],
      );
    });
  });

  it('keeps one browser between captures, and starts another if that has gone', async () => {
    const visit = { route: async () => 'block' as const, signal: context.signal, limitMs: 60_000 };
    const browserProcess = () => testBrowser.visit(visit, async (tab) => tab.browser().process());
    const first = await browserProcess();
    assert.equal(await browserProcess(), first);
    await endProcessTree(first.pid);
    const second = await browserProcess();
    await testBrowser.close();
    assert.ok(second !== first && (second.exitCode ?? second.signalCode) !== null);
  });
});
