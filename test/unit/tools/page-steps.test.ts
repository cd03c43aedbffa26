import assert from 'node:assert/strict';
import { text as bodyOf } from 'node:stream/consumers';
import { capturePage } from '../../../src/tools/capture-page';
import { Declined } from '../../../src/tools/tool';
import { consentNeeded } from '../../../src/turn/operation';
import { decode, pixelAt } from '../../support/images';
import { startSite } from '../../support/site';
import { mediaOf, testBrowser, TestToolContext, textOf } from '../../support/tool-context';

const LIMITS = { loadMs: 30_000, elementMs: 30_000, settleMs: 30_000, totalMs: 60_000, stepsMs: 120_000 };
const BLUE = [0, 0, 255, 255];
/** A page tells its server what happened to it with `tell(…)`. */
const page = (body: string) =>
  `<!doctype html><meta charset=utf-8><script>function tell(what) { const call = new XMLHttpRequest(); call.open('POST', '/tell', false); call.send(what) }</script><body style="margin:0">${body}`;

describe('the steps of a capture', function () {
  this.timeout(120_000);
  let context: TestToolContext;
  let sites = [];
  let told: string[];

  async function site(pages) {
    const tell = async (request, response) => response.end(String(told.push(await bodyOf(request))));
    return sites[sites.push(await startSite({ ...pages, '/tell': tell })) - 1];
  }

  async function capture(input, limits = {}) {
    const result = await context.call(capturePage({ ...LIMITS, ...limits }), {
      viewport: '400x300',
      ...input,
    });
    const [media] = mediaOf(result);
    const pixels = media && decode(await context.store.originals.read(media));
    return { ...result, text: textOf(result), pixels };
  }

  /** Fails the test if a step fails. */
  async function walk(pages, steps, input = {}) {
    const { origin } = await site(typeof pages === 'string' ? { '/': page(pages) } : pages);
    const result = await capture({ url: origin, steps, ...input });
    assert.equal(result.isError, false, result.text);
    return result;
  }

  beforeEach(() => {
    context = new TestToolContext();
    told = [];
  });
  afterEach(async () => {
    await Promise.all(sites.map((each) => each.close()));
    sites = [];
  });
  after(() => testBrowser.close());

  it('fill in a form by its words, and send it once', async () => {
    const { text } = await walk(
      {
        '/': page(`<h1>Sign up</h1><form method=post action=/join>
          <label>Name: <input name=name value=old></label> <input name=mail placeholder="Your mail">
          <label for=day>Day</label><input id=day name=day type=date> <textarea name=bio aria-label=Bio></textarea>
          <label>Size <select name=size><option value=s>Small<option value=l>Large</select></label>
          <label><input type=checkbox name=news hidden>Send me news</label>
          <div contenteditable oninput="note.value = this.innerText">old</div><input type=hidden id=note name=note>
          <button>Sign up</button></form>`),
        '/join': async (request, response) => {
          told.push(decodeURIComponent(await bodyOf(request)));
          setTimeout(() => response.writeHead(303, { location: '/welcome' }).end(), 200);
        },
        '/welcome': page('<title>Welcome</title>'),
      },
      [
        { fill: 'text=Name', text: 'Zoë' },
        { fill: 'text=your mail', text: 'z@b.c' },
        { fill: 'text=Day', text: '2030-01-02' },
        { fill: 'text=Bio', text: 'a\nb' },
        { select: 'text=Size', text: 'large' },
        { click: 'text=Send me news' },
        { fill: '[contenteditable]', text: 'new' },
        { click: 'text=Sign up' },
      ],
    );
    assert.deepEqual(told, ['name=Zoë&mail=z@b.c&day=2030-01-02&bio=a\r\nb&size=l&news=on&note=new']);
    assert.match(text, /\/welcome \("Welcome"\)/);
  });

  it('wait for a target that is disabled, covered, moving, redrawn, far down or under a bar', async () => {
    await walk(
      `<style>button{display:block} #veil,#bar{position:fixed;inset:0;background:#0008} #bar{inset:100px 0}
         nav:not(:hover) button{display:none} @keyframes pulse{to{scale:1.3}}</style>
       <button id=first onclick="start()">Start</button>
       <button id=late disabled onclick="tell('enabled'); cover()">Late</button>
       <button id=under onclick="tell('uncovered'); slide()" style="animation:pulse .3s infinite">Under</button>
       <button id=slides onclick="tell('at ' + this.style.marginLeft); redraw()">Slides</button>
       <nav>Menu<button onclick="tell('hovered')">Item</button></nav><p id=list></p>
       <div style="height:2000px"></div><button onclick="tell('far')">Far</button><div style="height:2000px"></div>
       <script>
         const start = () => setTimeout(() => (late.disabled = false), 700);
         const add = (id) => document.body.appendChild(Object.assign(document.createElement('div'), { id }));
         const cover = () => { add('veil'); setTimeout(() => veil.remove(), 700) };
         const slide = (x = 0) => { slides.style.marginLeft = x + 'px'; if (x < 200) requestAnimationFrame(() => slide(x + 10)) };
         const redraw = () => (window.timer = setInterval(() => (list.innerHTML = '<button onclick="clearInterval(timer); add(\\'bar\\'); tell(\\'redrawn\\')">Again</button>'), 400));
       </script>`,
      [
        'click #first',
        'click #late',
        'click #under',
        'hover nav',
        'click Item',
        'click #slides',
        'click text=Again',
        'click text=Far',
      ],
    );
    assert.deepEqual(told, ['enabled', 'uncovered', 'hovered', 'at 200px', 'redrawn', 'far']);
  });

  it('keep a click from what slips under the pointer', async () => {
    await walk(
      `<button id=wrong hidden onclick="tell('wrong')" style="position:absolute;inset:0 auto auto 0;width:99px;height:40px">Ad</button>
       <button onclick="tell('right')" onmouseover="this.onmouseover = null; wrong.hidden = false; setTimeout(() => wrong.remove(), 500)">Buy</button>`,
      [{ click: 'text=Buy' }],
    );
    assert.deepEqual(told, ['right']);
  });

  it('reach into shadow roots and frames, also those of another site', async () => {
    const other = await site({
      '/': page(
        `<input oninput="tell(this.value.length > 1 ? this.value : '')"><button onclick="tell('other')">Pay</button>`,
      ),
    });
    await walk(
      {
        '/': page(`<my-button><template shadowrootmode=open><button onclick="tell('shadow')"><slot></slot></button></template>Save</my-button>
          <iframe id=own src=/inner style="padding:20px;scale:.7"></iframe><div style="height:900px"></div>
          <iframe id=card src="${other.origin.replace('127.0.0.1', 'localhost')}"></iframe>`),
        '/inner': page(`<button onclick="tell('own')">Pay</button>`),
      },
      ['click text=Save', 'click #own >>> text=Pay', 'fill input with 42', 'click #card >>> button'],
    );
    assert.deepEqual(told.filter(Boolean), ['shadow', 'own', '42', 'other']);
  });

  it('press keys, scroll, choose from a list that the page draws, and go to another address', async () => {
    const { pixels, text } = await walk(
      {
        '/': page(`<body onkeydown="event.key.length > 1 || tell([event.ctrlKey, event.key])">
          <div role=combobox onclick="options.hidden = false">Fruit</div>
          <ul id=options hidden onclick="tell(event.target.innerText)"><li role=option>Pear tart<li role=option>Pear</ul>`),
        '/long': page(`<p style="position:fixed;inset:0 0 auto;margin:0;height:50px;background:red"></p>
          <h2 style="margin:900px 0;background:blue">Prices</h2>`),
      },
      ['press Ctrl+K', 'select text=Fruit with Pear', 'goto long', 'scrollTo text=Prices'],
    );
    assert.deepEqual([told, pixelAt(pixels, 300, 52)], [['true,k', 'Pear'], BLUE]);
    assert.match(text, /^Captured http.*\/long,/);
  });

  it('go on past dialogs, downloads, file choosers and new tabs, and say so', async () => {
    const { text, pixels } = await walk(
      {
        '/': page(`<script>onbeforeunload = (event) => event.preventDefault()</script>
          <button id=ask onclick="alert('Hello\\n- there'); tell(confirm('Sure?'))">Ask</button>
          <button id=name onclick="tell(prompt('Name?'))">Name</button> <button id=paper onclick="print()">Print</button>
          <a href=/file>Get</a> <a href=/file target=_blank>Fetch</a> <input type=file> <a href=/tab target=_blank>Tab</a>
          <button onclick="open('/closes', '', 'popup')">Pop</button>`),
        '/file': (_, response) =>
          response.writeHead(200, { 'content-disposition': 'attachment; filename=a.csv' }).end('a'),
        '/closes': page(`<button onclick="tell('closed'); window.close()">Close</button>`),
        '/tab': page(
          '<title>Second</title><body style="background:blue"><style>html{background:blue}</style>',
        ),
      },
      [
        { click: '#ask' },
        { click: '#ask', accept: true },
        { click: '#name', accept: true, text: 'Ann' },
        ...[
          '#paper',
          'text=Get',
          'text=Fetch',
          '[type=file]',
          'text=Pop',
          'text=Close',
          'text=Tab',
          '#name',
        ].map((click) => ({ click })),
        { goto: '/' },
        { click: 'text=Tab' },
      ],
    );
    assert.deepEqual(told, ['false', 'true', 'Ann', 'closed', '']);
    assert.deepEqual([pixels.width, pixels.height, pixelAt(pixels, 200, 200)], [400, 300, BLUE]);
    for (const note of [
      /\/tab \("Second"\)/,
      /alert dialog said "Hello - there"/,
      /"Sure\?"\. It was cancelled/,
      /download "a\.csv"/,
      /asked for a file/,
      /new tab/,
    ])
      assert.match(text, note);
  });

  it('fail with what is there to use, and a picture of the page as it stood', async () => {
    const { origin } = await site({
      '/': page(`<button id=go onclick="document.documentElement.style.background = 'blue'">Go "now"</button>
        <p class=a><button onclick="tell('a')">Delete</button><p class=b><button onclick="tell('b')">Delete</button></p>
        <select><option>Red</select><button hidden>Remove</button><button onclick="tell('account')">Remove account</button>
        <p style="position:relative"><a href=#>Terms</a><i id=veil style="position:absolute;inset:0"></i></p>
        <button id=icon><svg width=9 height=9><title>Größe</title></svg></button>`),
    });
    const failure = (...steps) => capture({ url: origin, steps }, { elementMs: 1500 });
    const missing = await failure('click #go', 'click text=Stop', 'click .a button');
    assert.match(missing.text, /^- #icon \(button "Größe"\)$/m);
    assert.match(
      missing.text,
      /Step 2 \(click text=Stop\) failed\. Nothing matches "text=Stop".*\nThe page has:\n- #go \(button "Go \\"now\\""\)\n/,
    );
    assert.match(missing.text, /Step 1 has run/);
    assert.deepEqual([missing.isError, pixelAt(missing.pixels, 300, 250)], [true, BLUE]);
    assert.match(
      (await failure('click text=Delete')).text,
      /matches 2 elements.*\n.*\n- \.a .*button .*\n- \.b .*button /,
    );
    assert.match((await failure('click text=GRÖSSE', 'click text=Terms')).text, /Step 2 .*covered by #veil/);
    assert.match((await failure('select select with Blue')).text, /no option "Blue".*\n.*\n- "Red"/);
    assert.match((await failure('click text=Remove')).text, /"text=Remove" is still hidden/);
    assert.deepEqual(told, []);
  });

  describe('run once', () => {
    async function shop() {
      const bank = await site({ '/': page('<style>html{background:blue}</style>') });
      const { origin } = await site({
        '/': page('<form method=post action=/order><button>Order</button></form>'),
        '/order': (_, response) =>
          response.writeHead(303, { location: bank.origin }).end(String(told.push('order'))),
      });
      return { bank, input: { url: origin, steps: [{ click: 'text=Order' }] } };
    }

    it('when one leads to an origin that the user takes a while to allow', async () => {
      const { bank, input } = await shop();
      const other = await site({ '/': page('') });
      // Meanwhile another session's capture gets its turn.
      const meanwhile = () =>
        new TestToolContext().call(capturePage(LIMITS), { url: other.origin, viewport: '64x64' });
      context.whileAsking = ({ origins }) => origins?.includes(bank.origin) && meanwhile();
      const { pixels } = await capture(input);
      assert.ok(other.requests.includes('/'));
      assert.deepEqual([told, pixelAt(pixels, 5, 200), context.approvals.length], [['order'], BLUE, 2]);
    });

    it('when that origin is refused, which the result names', async () => {
      const { bank, input } = await shop();
      context.whileAsking = ({ origins }) => origins?.includes(bank.origin) && Promise.reject(new Declined());
      const { text, isError } = await capture(input);
      assert.deepEqual([told, bank.requests, isError], [['order'], [], true]);
      assert.match(
        text,
        new RegExp(`Step 1 has run[^]*${bank.origin}/ is from an origin that the user has not allowed`),
      );
    });
  });

  describe('are shown for consent', () => {
    const asked = async (steps) =>
      (await consentNeeded(capturePage(), { url: 'localhost:1/a/b', steps }, context))?.detail;

    it('as they were meant, however they are written', async () => {
      const forms = [
        ['click text=Sign in', 'click text=Sign in'],
        ['[{"click":"#a"}]', 'click #a'],
        [['fill text="Pay with" with a with b'], 'fill text="Pay with" with "a with b"'],
        [[{ action: 'type', selector: '#q', value: 1.5 }], 'fill #q with "1.5"'],
        [[{ type: 'click', text: 'Save' }], 'click text=Save'],
        [[{ fill: { target: '#q', text: 'none' } }], 'fill #q with "none"'],
        [[{ fill: '#q', text: 'a', press: 'return' }], 'fill #q with "a"\n2. press Enter'],
        [[{ click: '#a', hover: '', fill: null, text: '', accept: false }], 'click #a\n'],
        [[{ wait: 500 }, { scroll_to: 'footer' }], 'wait 500 ms\n2. scrollTo footer'],
        [[{ press: 'cmd+shift+p' }, { press: 'Control++' }], 'press Meta+Shift+P\n2. press Control++'],
        [
          [{ navigate: 'c' }, 'go to localhost:2'],
          'goto http://localhost:1/a/c\n2. goto http://localhost:2/',
        ],
        ['click #a and accept', 'click #a, and answer its dialog with OK'],
        [[{ click: '#a\n2. hover #b' }], 'click #a 2. hover #b'],
      ];
      for (const [steps, shown] of forms) {
        const detail = await asked(steps);
        assert.ok(detail.includes(`\n1. ${shown}`), detail);
      }
    });

    it('or refused before anything is opened', async () => {
      const cases = [
        [[{ click: '#a', hover: '#b' }], /Step 1: It has click and hover/],
        [['press Enter', 'press hello'], /Step 2: "hello" is no key/],
        [['fill #q hello'], /is no step\. Write one such as/],
        [[{ drag: '#a' }], /no argument "drag"/],
        [[{ goto: 'javascript:alert(1)' }], /neither an http/],
        [[{ goto: '/.env' }], /usually holds secrets/],
        [Array(31).fill('press a'), /30/],
      ];
      for (const [steps, message] of cases) await assert.rejects(asked(steps), message);
    });

    it('also on an origin that may be looked at', async () => {
      context.origins.set('http://localhost:1', true);
      assert.equal(await asked(['hover nav', 'goto /c']), undefined);
      assert.match(await asked(['click #delete']), /1\. click #delete/);
      assert.match(await asked(['goto localhost:2']), /localhost:2/);
    });
  });
});
