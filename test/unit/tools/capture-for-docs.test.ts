import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { isAsset } from '../../../src/library/lineage';
import { capturePage } from '../../../src/tools/capture-page';
import { consentNeeded, type ConsentRequest, consentTo } from '../../../src/turn/operation';
import { magick } from '../../support/judges';
import { startSite } from '../../support/site';
import { mediaOf, testBrowser, TestToolContext, textOf } from '../../support/tool-context';

const LIMITS = { loadMs: 30_000, elementMs: 30_000, settleMs: 30_000, totalMs: 120_000, stepsMs: 120_000 };
const SECRET = 'marlowe@example.com';
/** Only what must be covered is green, and only what must stay is blue. */
const page = (body: string, style = '') =>
  `<!doctype html><style>body{margin:8px;font:bold 16px sans-serif}.s{color:#0f0}i{display:block;width:20px;height:20px;background:#00f}${style}</style><body>${body}`;
const secret = (style = '') => `<span class=s style="${style}">${SECRET}</span>`;

/** The pixels of each kind in all frames, as ImageMagick decodes them. */
function coloursIn(file: Uint8Array, ...crop: string[]) {
  const rgb = magick(['-', '-coalesce', ...crop, '-depth', '8', 'rgb:-'], file);
  const found = { green: 0, blue: 0, block: 0, mark: 0, black: 0 };
  for (let at = 0; at < rgb.length; at += 3) {
    const [r, g, b] = [rgb[at], rgb[at + 1], rgb[at + 2]];
    if (g - Math.max(r, b) > 30) found.green++;
    else if (b - Math.max(r, g) > 200) found.blue++;
    else if (r - g > 120) found.mark++;
    else if (r + g + b < 90) found.black++;
    else if (r === 75 && g === 82) found.block++;
  }
  return found;
}

describe('capture_page for docs', () => {
  let context: TestToolContext;
  let sites = [];
  const site = async (pages) => sites[sites.push(await startSite(pages)) - 1];

  async function capture(html: string, input: object, limits = {}) {
    context.write('index.html', html);
    const tool = capturePage({ ...LIMITS, ...limits });
    const result = await context.call(tool, { url: 'index.html', viewport: '400x300', ...input });
    const media = mediaOf(result).at(-1);
    return { ...result, text: textOf(result), file: media && (await context.store.originals.read(media)) };
  }
  const stored = ({ directory } = context.store.originals) =>
    existsSync(directory) ? readdirSync(directory).map((name) => readFileSync(join(directory, name))) : [];
  function assertCovered(what?: string) {
    // A capture's map of elements is stored beside it.
    const isPicture = (file: Buffer) => /^(.PNG|GIF8|RIFF)/.test(file.toString('latin1', 0, 4));
    for (const map of stored().filter((file) => !isPicture(file)))
      assert.doesNotMatch(String(gunzipSync(map)), /marlowe/i, what);
    const pictures = stored().filter(isPicture);
    assert.notEqual(pictures.length, 0);
    for (const { green, block } of pictures.map((file) => coloursIn(file)))
      assert.deepEqual([green, block > 0], [0, true], what);
  }

  beforeEach(() => (context = new TestToolContext()));
  afterEach(async () => {
    await Promise.all(sites.map((each) => each.close()));
    sites = [];
  });
  after(() => testBrowser.close());

  describe('redacts', () => {
    it('text that wraps, overflows, leaves its element or resists, by selector and by its words', async () => {
      const html = page(
        `<p style="width:90px;word-break:break-all">${secret()}</p>
        <div class=s style="width:20px;height:2px;white-space:nowrap;mask:none!important">${SECRET}</div><br>
        <div class=s><b style="position:fixed;right:0;bottom:0">${SECRET}</b></div>
        <div><span class=s style="display:contents">${SECRET}</span></div>
        <div class="s drawn">${SECRET}</div>
        <p class=s>mar<b>lowe@</b><wbr>example.com and <b>${SECRET}</b></p>
        <input class=s value="${SECRET}"><select class=s><option>${SECRET}</select>
        <p id=host></p><i></i>
        <script>host.attachShadow({ mode: 'closed' }).innerHTML = '${secret('color:#0f0')}'</script>`,
        '.drawn{width:0;text-shadow:170px -40px #0f0}.drawn::after{content:"more"}',
      );
      for (const target of ['.s', `text=${SECRET.toUpperCase()}`]) {
        const { file } = await capture(html, { redact: [target], viewport: '400x400' });
        assertCovered(target);
        assert.equal(coloursIn(file).blue, 400);
      }
    });

    it('in frames of any origin, also scaled and turned, and nothing that has scrolled out of sight', async () => {
      const inner = page(secret('mask:none!important') + '<i style=margin-top:4px></i>');
      const other = await site({ '/': inner });
      const frame = (source: string, style: string) =>
        `<iframe src="${source}" width=200 height=60 style="position:absolute;${style}"></iframe>`;
      const { origin } = await site({
        '/inner': inner,
        '/': page(
          frame(other.origin.replace('127.0.0.1', 'localhost'), 'padding:9px;top:0') +
            frame('/inner', 'top:100px;scale:.5') +
            frame('/inner', 'top:190px;rotate:20deg') +
            `<div style="position:absolute;left:260px;height:20px;overflow:auto"><i></i>${secret()}</div>` +
            '<i style="position:absolute;left:260px;top:30px"></i>',
        ),
      });
      const { file } = await capture('', { url: origin, redact: ['.s'] });
      assertCovered();
      assert.ok(coloursIn(file).blue > 3 * 400 + 60);
    });

    it('only in the frame that a target names', async () => {
      context.write('inner.html', page('<i></i>'));
      const html = page(
        '<iframe id=a src=inner.html width=90></iframe><iframe src=inner.html width=90></iframe><i></i>',
      );
      const { file } = await capture(html, { redact: ['#a >>> i'] });
      assert.equal(coloursIn(file).blue, 2 * 400);
    });

    it('however the picture is framed', async () => {
      const stubborn = 'mask:none!important;';
      const html = page(
        `${secret(stubborn + 'position:fixed;right:0;bottom:0')}<div style="height:900px"></div><p id=end>${secret(stubborn)}</p>`,
      );
      const framings = [
        { fullPage: true, scale: 1.5 },
        { selector: '#end' },
        { steps: [{ scrollTo: '#end' }] },
        { device: 'phone', scale: 1, fullPage: true },
        { colorScheme: ['light', 'dark'], device: 'phone', scale: 1, steps: [{ scrollTo: '#end' }] },
      ];
      for (const framing of framings) {
        await capture(html, { redact: ['.s'], ...framing });
        assertCovered(JSON.stringify(framing));
      }
    });

    it('a match that moves and is replaced on every paint', async () => {
      const script = `let n = 0; (function draw() {
        box.innerHTML = '${secret('position:absolute;top:NNpx')}'.replace('NN', (n += 37) % 280); requestAnimationFrame(draw) })()`;
      await capture(
        page(`<div id=box></div><script>${script}</script>`),
        { redact: ['.s'] },
        { settleMs: 100 },
      );
      assertCovered();
    });

    it('the picture of a failed step, and the words wherever the page repeats them', async () => {
      const html = page(
        `<title>Inbox of ${SECRET}</title><button class=s>Sign out ${SECRET}</button><button>Settings</button>
        <img hidden src="avatar.png?of=${encodeURIComponent(SECRET)}"><script>console.error('No quota for Marlowe')</script>`,
      );
      for (const failing of [{ steps: [{ click: '#none' }] }, { mark: [{ target: '#none' }] }]) {
        const { text, facts, isError } = await capture(
          html,
          { redact: ['.s'], path: 'a.png', ...failing },
          { elementMs: 100 },
        );
        assert.match(text, /Settings[^]*Nothing was written at a\.png[^]*Inbox of ███[^]*No quota for ███/);
        assert.doesNotMatch(text + JSON.stringify(facts), /marlowe/i);
        assert.deepEqual([isError, existsSync(join(context.folder, 'a.png'))], [true, false]);
        assertCovered();
      }
    });

    it('or keeps nothing, if a target matches nothing', async () => {
      const html = page(`<title>${SECRET}</title>${secret()}<i></i>`);
      const { text, isError } = await capture(html, { redact: ['i', '.mail'], path: 'a.png' }).catch(
        ({ message }) => ({ text: message, isError: true }),
      );
      assert.deepEqual(
        [text, isError],
        ['To redact, nothing matches ".mail", so no picture was kept.', true],
      );
      assert.deepEqual([stored(), existsSync(join(context.folder, 'a.png'))], [[], false]);
    });
  });

  describe('marks', () => {
    const html = page('<i style="position:absolute;left:100px;top:700px"></i>', 'body{height:900px}');

    it('a target where the picture shows it, and writes the file', async () => {
      await capture(html, { mark: [{ target: 'i' }], fullPage: true, scale: 2, path: 'docs/a.png' });
      const file = context.read('docs/a.png');
      const [all, near] = [coloursIn(file), coloursIn(file, '-crop', '160x160+140+1340')];
      assert.deepEqual([all.blue, all.mark > 1500], [1600, true]);
      assert.equal(near.mark, all.mark);
    });

    it('and asks once for a server and the file that it replaces, where it can only ask beforehand', async () => {
      const { origin } = await site({ '/': page('<i></i>') });
      context.write('a.png', 'old');
      const [tool, input] = [capturePage(LIMITS), { url: origin, viewport: '90x90', path: 'a.png' }];
      const question = await consentNeeded(tool, input, context);
      assert.match(question.detail, /Replace a\.png/);
      const result = await context.call(tool, input);
      const approve = consentTo([question]);
      for (const request of context.approvals) await approve(tool.name, request as ConsentRequest);
      assert.deepEqual(
        context.approvals.map(({ effect }) => effect),
        ['reaches', 'writes'],
      );
      assert.deepEqual([coloursIn(context.read('a.png')).blue, isAsset(mediaOf(result).at(-1))], [400, true]);
    });

    it('or says that it is out of sight', async () => {
      const { text, isError } = await capture(html, { mark: ['i'] });
      assert.match(text, /The mark "i" is outside the picture/);
      assert.equal(isError, true);
    });
  });

  describe('records', function () {
    this.timeout(300_000);
    const html = page(
      `<button style="margin:40px;color:#888;border:0" onclick="menu.innerHTML = '<b class=s>${SECRET}</b>'">Open</button><p id=menu></p>
      <div style="height:500px;background:linear-gradient(#fff,#888)"></div><p>${secret()}</p><i></i>`,
    );
    const walk = { record: true, redact: ['.s'], steps: [{ click: 'text=Open' }, { scrollTo: 'i' }] };
    const delaysOf = (file: Uint8Array) =>
      String(magick(['-', '-format', '%T ', 'info:'], file))
        .trim()
        .split(' ')
        .map(Number);

    for (const path of ['a.gif', 'a.webp']) {
      it(`${path} with a pointer and pauses, redacted in each frame`, async () => {
        const { text, parts } = await capture(html, { ...walk, path });
        const file = context.read(path);
        assertCovered();
        const delays = delaysOf(file);
        const seconds = delays.reduce((sum, delay) => sum + delay) / 100;
        assert.match(text, new RegExp(`Saved a recording of ${seconds.toFixed(1)} s: 400x300`));
        assert.deepEqual(
          [delays.filter((delay) => delay >= 100).length >= 3, parts.at(-1).look],
          [true, true],
        );
        const frame = (index: number) =>
          magick(['-', '-coalesce', '-delete', `0-${index - 1}`, '-delete', '1--1', 'png:-'], file);
        const atButton = (index: number) => coloursIn(frame(index), '-crop', '60x40+48+48').black;
        // The pointer rests on the button before it presses.
        assert.deepEqual([atButton(1), atButton(delays.indexOf(28)) > 40], [0, true]);
        assert.equal(coloursIn(frame(delays.length - 1)).blue, 400);
      });
    }

    it('within maxBytes, or keeps the last picture and says why not', async () => {
      const { file } = await capture(html, walk);
      const maxBytes = Math.round(file.length * 0.6);
      const { text } = await capture(html, { ...walk, maxBytes, path: 'a.gif' });
      assert.match(text, /To keep to maxBytes it has fewer colours/);
      assert.ok(context.read('a.gif').length <= maxBytes);
      const refused = await capture(html, { ...walk, maxBytes: 100, path: 'b.gif' });
      assert.match(refused.text, /The recording does not fit in 100 bytes[^]*Nothing was written at b\.gif/);
      assert.deepEqual([refused.isError, coloursIn(refused.file).blue], [true, 400]);
    });

    it('nothing that cannot be written, before any step runs', async () => {
      await assert.rejects(capture(html, { ...walk, path: 'a.png' }), /must end in one of: \.gif, \.webp/);
      await assert.rejects(capture(html, { ...walk, fullPage: true }), /A recording shows one window/);
    });
  });
});
