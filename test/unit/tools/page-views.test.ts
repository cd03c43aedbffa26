import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../../../scripts/checkout.mjs';
import { capturePage } from '../../../src/tools/capture-page';
import { animatedGif, decode, pixelAt, png } from '../../support/images';
import { startSite } from '../../support/site';
import { mediaOf, testBrowser, TestToolContext, textOf } from '../../support/tool-context';

const LIMITS = { loadMs: 30_000, elementMs: 30_000, settleMs: 30_000, totalMs: 90_000, stepsMs: 60_000 };
const [RED, GREEN, BLUE, BLACK] = [
  [255, 0, 0, 255],
  [0, 255, 0, 255],
  [0, 0, 255, 255],
  [0, 0, 0, 255],
];
const FITS =
  '<!doctype html><meta name=viewport content="width=device-width,initial-scale=1"><body style="margin:0">';
/** Red on a phone, green on a tablet, blue on a desktop, and black in the dark. */
const COLOURS = `<style>html{background:blue} @media(width<900px){html{background:lime}} @media(width<500px){html{background:red}}
  @media(prefers-color-scheme:dark){html{background:black}}</style>`;

describe('the views of a capture', function () {
  this.timeout(180_000);
  let context: TestToolContext;
  let site;

  async function capture(input, limits = {}) {
    const result = await context.call(capturePage({ ...LIMITS, ...limits }), { url: site.origin, ...input });
    assert.equal(result.isError, false, textOf(result));
    const [media, ...others] = mediaOf(result);
    assert.deepEqual(others, []);
    const pixels = decode(await context.store.originals.read(media));
    const colours = result.facts.sheet.map(({ cell }) =>
      pixelAt(pixels, cell.x + cell.width - 3, cell.y + cell.height - 3),
    );
    return { ...result, text: textOf(result), media, pixels, colours };
  }

  beforeEach(() => (context = new TestToolContext()));
  afterEach(() => site.close());
  after(() => testBrowser.close());

  it('a phone has its scale, user agent and touch, and is tapped where it has been panned to', async () => {
    const agents = [];
    site = await startSite({
      '/': (request, response) => {
        agents.push(request.headers['user-agent']);
        response.setHeader('content-type', 'text/html')
          .end(`${FITS}<div style="width:900px;padding-top:1500px;text-align:right">
          <button onclick="document.title = [event.pointerType, matchMedia('(hover: none)').matches, screen.width]">Go</button></div>`);
      },
    });
    const { pixels, text } = await capture({ device: 'phone', steps: ['click text=Go'] });
    assert.deepEqual([pixels.width, pixels.height], [1170, 2532]);
    assert.match(agents.join('\n'), /^Mozilla.*Android.* Mobile Safari\S+$/);
    assert.match(text, /\("touch,true,390"\), phone, viewport 390x844, scale 3\./);
  });

  it('a phone shrinks a page that has no viewport tag', async () => {
    site = await startSite({
      '/': `<!doctype html><body style="margin:0"><p onclick="this.style.background = 'blue'" style="margin:3000px 0 0 490px;height:490px">a`,
    });
    const { pixels, text } = await capture({ device: 'phone', scale: 1, steps: ['click p'], fullPage: true });
    assert.match(text, /laid out 980 pixels wide and shrunk/);
    assert.deepEqual(
      [pixels.width, Math.round(pixels.height / 10), pixelAt(pixels, 380, 1380)],
      [390, 139, BLUE],
    );
    assert.notDeepEqual(pixelAt(pixels, 190, 1380), BLUE);
  });

  it('several come back as one sheet, which names what sticks out on each', async () => {
    site = await startSite({
      '/': `${FITS}${COLOURS}<main><div style="overflow:auto"><p style="width:2000px">Scrolls by itself</div>
        <div class=prices style="width:500px"><p>Too wide</div><p id=long style="font:20px/1 monospace">${'w'.repeat(36)}</main>`,
    });
    const { text, colours, facts } = await capture({ device: ['phone', 'tablet', 'desktop'] });
    assert.deepEqual(colours, [RED, GREEN, BLUE]);
    assert.deepEqual(
      facts.sheet.map(({ cell }) => cell.width),
      [390, 820, 1280],
    );
    assert.match(
      text,
      /\n- phone 390x844, light: .* Past its edge, in pixels: \.prices by 110, #long by \d+\.\n- tablet[^P]*\n- desktop[^P]*\n/,
    );
  });

  it('the steps run once for all of them', async () => {
    site = await startSite({
      '/': `${FITS}${COLOURS}<button onclick="fetch('/order')">Order</button>`,
      '/order': '',
    });
    const input = {
      device: ['desktop', 'phone'],
      colorScheme: ['light', 'dark'],
      steps: ['click button'],
      fullPage: true,
    };
    const { colours, text } = await capture(input);
    assert.deepEqual(colours, [BLUE, BLACK, RED, BLACK]);
    assert.deepEqual(
      site.requests.filter((path) => path !== '/favicon.ico'),
      ['/', '/order'],
    );
    assert.match(text, /The steps ran once/);
  });

  it('each shows the place that the steps went to', async () => {
    site = await startSite({
      '/': `${FITS}<div style="height:300vw"></div><h2 style="margin:0 0 2000px;height:900px;background:blue">Prices</h2>`,
    });
    const { colours } = await capture({ device: 'phone, desktop', scale: 0.25, steps: ['scrollTo h2'] });
    assert.deepEqual(colours, [BLUE, BLUE]);
  });

  it('shows what a step brings over a WebSocket', async () => {
    site = await startSite({
      '/': `${FITS}<button onclick="socket.send('go')">Go</button><script>
        const socket = new WebSocket('ws://' + location.host);
        socket.onmessage = ({ data }) => (document.documentElement.style.background = data)</script>`,
    });
    site.server.removeAllListeners('upgrade').on('upgrade', ({ headers }, socket) => {
      const key = `${headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
      const accept = `Sec-WebSocket-Accept: ${createHash('sha1').update(key).digest('base64')}`;
      socket.write(`HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n${accept}\r\n\r\n`);
      const say = (word: string) => socket.write(Buffer.from([0x81, word.length, ...Buffer.from(word)]));
      say('red');
      socket.on('error', () => {}).once('data', () => setTimeout(() => (say('blue'), socket.end()), 400));
    });
    const { pixels } = await capture({ viewport: '200x100', steps: ['click button'] });
    assert.deepEqual(pixelAt(pixels, 190, 90), BLUE);
  });

  it('a busy page gives the same pixels each time', async () => {
    const late = (body) => (_, response) => setTimeout(() => response.end(body), Math.random() * 200);
    site = await startSite({
      '/': `<!doctype html><style>@font-face{font-family:late;src:url(/font);font-display:swap} body{font-family:late} i,b{display:inline-block}
          i{animation:spin 1s infinite} @keyframes spin{to{rotate:1turn}} p{transition:30s} .on p{color:red}</style>
        <p>Words<i>spin</i><b id=turned>turn</b><b id=slid>slide</b><input autofocus><progress></progress><img src=/gif><marquee>News</marquee>
        <canvas id=chart width=99 height=30></canvas><span id=host></span><iframe src=/frame></iframe>
        <div style="height:900px"></div><img loading=lazy src=/lazy width=50>
        <script>
          onload = () => (document.body.className = 'on');
          slid.animate({ translate: '50px' }, { duration: 700, iterations: Infinity });
          host.attachShadow({ mode: 'closed' }).innerHTML = '<style>@keyframes a{to{opacity:0}}</style><b style="animation:a 1s infinite">closed';
          const pen = chart.getContext('2d');
          const draw = (time) => { pen.reset(); pen.fillRect((time / 7) % 90, 0, 9, 30); pen.fillRect((performance.now() / 3) % 90, 0, 2, 9); requestAnimationFrame(draw) };
          requestAnimationFrame(draw);
        </script>`,
      '/frame': '<style>@keyframes a{to{background:red}}</style><body style="animation:a 1s infinite">',
      '/font': late(
        readFileSync(join(checkout, 'node_modules/@expo-google-fonts/inter/700Bold/Inter_700Bold.ttf')),
      ),
      '/gif': late(animatedGif({ width: 20, height: 20 })),
      '/lazy': late(png({ width: 8, height: 8, color: RED })),
    });
    const hashes = new Set();
    for (let count = Number(process.env.EASEL_TEST_CAPTURES ?? 3); count > 0; count--)
      hashes.add((await capture({ viewport: '600x600', fullPage: true })).media.hash);
    assert.equal(hashes.size, 1);
  });
});
