import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, existsSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { findOnPath } from '../../../scripts/editor/programs';
import { listenOnChannels } from '../../support/channels';
import { decode, pixelAt } from '../../support/images';
import { useProgram } from '../../support/program';
import { PRIVATE_KEY } from '../../support/secrets';
import { startSite } from '../../support/site';

const COLOURS = {
  red: [255, 0, 0],
  lime: [0, 255, 0],
  blue: [0, 0, 255],
  yellow: [255, 255, 0],
  black: [0, 0, 0],
  gray: [128, 128, 128],
  white: [255, 255, 255],
};
const BANDS = ['red', 'lime', 'blue', 'yellow'];

const page = (style: string, body: string, script = '') =>
  `<!doctype html><style>body{margin:0}section{height:150px}${style}</style><body>${body}<script>${script}</script>`;
const SECTIONS = BANDS.map((name) => `<section id=${name} style="background:${name}"></section>`).join('');
const ALL_SECTIONS = BANDS.map((name) => `${name} 150`).join(', ');

/** The colours down one column of a picture, each with its height. */
function column(bytes: Buffer, x = 200): string {
  const pixels = decode(bytes);
  const runs: [name: string, height: number][] = [];
  for (let y = 0; y < pixels.height; y++) {
    const rgb = pixelAt(pixels, x, y).slice(0, 3).join();
    const name = Object.keys(COLOURS).find((each) => COLOURS[each].join() === rgb) ?? rgb;
    if (runs.at(-1)?.[0] === name) runs.at(-1)[1]++;
    else runs.push([name, 1]);
  }
  return runs.map((run) => run.join(' ')).join(', ');
}

describe('pages, in the program that ships', function () {
  this.timeout(180_000);
  const program = useProgram();
  let servers = [];
  const started = async (server) => servers[servers.push(await server) - 1];
  afterEach(async () => {
    for (const server of servers) await server.close();
    servers = [];
  });

  async function capture(url: string, input = {}) {
    const result = await program.call('capture_page', { url, viewport: '300x200', ...input });
    return { ...result, column: (x?: number) => column(result.pictures[0], x) };
  }

  function show(html: string, input = {}, fragment = '') {
    program.write('index.html', html);
    return capture(`index.html${fragment}`, input);
  }

  it('shows a page as it has settled for a visitor', async () => {
    const mouse = page(
      'html{background:red}@media(hover:hover) and (any-hover:hover) and (pointer:fine){html{background:lime}}' +
        '@media(hover:none) and (pointer:coarse){html{background:blue}}',
      '',
    );
    assert.equal((await show(mouse)).column(), 'lime 200');
    assert.equal((await show(mouse, { viewport: '390x844' })).column(), 'blue 844');

    const fading = page(
      `section{height:40px;opacity:0}svg{display:block}@keyframes in{to{opacity:1}}@keyframes slide{10%,40%{opacity:1}}
       @media(prefers-reduced-motion:no-preference){#red{animation:in 9s 9s forwards}#lime{transition:9s}.on #lime{opacity:1}
       #blue{animation:slide 9s infinite}#yellow{opacity:1;transition:9s;@starting-style{opacity:0}}}`,
      `${SECTIONS}<svg height=40><rect height=40><animate attributeName=width values="0;300" dur=9s fill=freeze /></rect></svg>`,
      `setTimeout(() => (document.body.className = 'on'), 400)`,
    );
    assert.equal((await show(fading)).column(), 'red 40, lime 40, blue 40, yellow 40, black 40');

    const smooth = 'html{scroll-behavior:smooth}';
    assert.equal((await show(page(smooth, SECTIONS), {}, '#blue')).column(), 'blue 150, yellow 50');
    const late = page(smooth, '', `setTimeout(() => (document.body.innerHTML = '${SECTIONS}'), 200)`);
    assert.equal((await show(late, {}, '#blue')).column(), 'blue 150, yellow 50');
  });

  it('shows each part of a full page as a visitor sees it on reaching it', async () => {
    const each = `for (const each of document.querySelectorAll('section'))`;
    const reveal = 'section{opacity:0;transition:9s}.on{opacity:1}';
    const rows = `document.body.innerHTML = ${JSON.stringify(BANDS)}.flatMap((name) => Array(5).fill(name)).map((name, row) =>
      row * 30 + 30 > scrollY && row * 30 < scrollY + innerHeight ? '<p style="top:' + row * 30 + 'px;background:' + name + '">a</p>' : '').join('')`;
    for (const [kind, html] of Object.entries({
      observed: page(
        reveal,
        SECTIONS,
        `${each} new IntersectionObserver(([{ isIntersecting }]) => each.classList.toggle('on', isIntersecting), { threshold: 0.5 }).observe(each)`,
      ),
      listening: page(
        '',
        SECTIONS,
        `(onscroll = () => { ${each} each.style.opacity = +(Math.abs(each.getBoundingClientRect().top) < 160) })()`,
      ),
      timeline: page(
        'section{animation:in linear both;animation-timeline:view();animation-range:entry 0% entry 30%}@keyframes in{from{opacity:0}}',
        SECTIONS,
      ),
      virtual: page(
        'body{height:600px}p{position:absolute;margin:0;width:100%;height:30px}',
        '',
        `(onscroll = onresize = () => ${rows})()`,
      ),
      drawer: page(
        'div{position:fixed;top:100%;width:100%;height:90px;background:gray}',
        `${SECTIONS}<div></div>`,
      ),
    })) {
      assert.equal((await show(html, { fullPage: true })).column(), ALL_SECTIONS, kind);
    }
    const skipped = page(
      'section{content-visibility:auto;contain-intrinsic-size:auto 50px;height:auto}p{margin:0;height:150px}',
      BANDS.map((name) => `<section><p style="background:${name}"></p></section>`).join(''),
    );
    assert.equal((await show(skipped, { fullPage: true, viewport: '300x60' })).column(), ALL_SECTIONS);
    for (const html of [
      page('div{position:fixed;inset:0;background:black}', '<div></div><p style="margin:0;height:600px">'),
      page('body{height:600px;background:linear-gradient(black,black) fixed}', ''),
    ]) {
      assert.equal((await show(html, { fullPage: true })).column(), 'black 600');
    }
  });

  it('opens up the main area of an application, and names what is still cut', async () => {
    const common =
      'header,footer{height:10vh;background:black}nav{width:50px;background:gray}main,nav{overflow:auto}';
    const body = `<header></header><nav id=menu><p style="margin:0;height:900px"></nav><main>${SECTIONS}</main><footer></footer>`;
    const grid = 'body{display:grid;height:100vh}header,footer{grid-column:1/3}';
    for (const layout of [
      `${grid}body{grid-template:auto 1fr auto/50px 1fr;overflow:hidden}section{height:calc(100% - 10px)}`,
      `${grid}body{grid-template:10vh 80vh 10vh/50px 1fr}section{height:75vh}`,
      'body>*{position:fixed}header{inset:0 0 auto}footer{inset:auto 0 0}nav{top:20px;height:80vh}main{inset:20px 0 20px 50px}',
    ]) {
      const { column, text } = await show(page(common + layout, body), { fullPage: true });
      assert.equal(column(), `black 20, ${ALL_SECTIONS}, black 20`, layout);
      assert.equal(column(25), 'black 20, gray 600, black 20', layout);
      assert.match(text, /Still cut.*\n- nav#menu has 300 more pixels of height\n[^-]/);
    }
    const plain = page('main{height:100vh;overflow:auto}', `<main>${SECTIONS}</main>`);
    assert.match((await show(plain)).text, /main has 400 more pixels of height\. fullPage shows all/);
    assert.equal((await show(plain, { selector: 'main', fullPage: true })).column(), ALL_SECTIONS);
  });

  it('shows a whole element, with nothing that scrolling put over it', async () => {
    const bars =
      'header,footer{width:100%;height:40px;background:black}header{top:0}footer{position:fixed;bottom:0}';
    const body = `<header></header><p style="height:500px"></p><div>${SECTIONS}</div><p style="height:500px"></p><footer></footer>`;
    for (const style of ['header{position:sticky}', 'header{position:fixed}']) {
      assert.equal((await show(page(bars + style, body), { selector: 'div' })).column(), ALL_SECTIONS, style);
    }
    const fitting = await show(page(`${bars}header{position:fixed}`, body), { selector: '#blue' });
    assert.equal(fitting.column(), 'blue 150');
    const inner = page(
      `${bars}header{position:sticky}main{height:100vh;overflow:auto}`,
      `<main>${body}</main>`,
    );
    assert.equal((await show(inner, { selector: 'div' })).column(), ALL_SECTIONS);
  });

  it('names a selector that is missing or hidden', async () => {
    assert.match((await show('<p hidden>a', { waitFor: '.card' })).text, /Nothing matches "\.card"/);
    assert.match((await show('<p hidden>a', { selector: 'p' })).text, /"p" is still hidden/);
  });

  it('serves a built site from its own directory', async () => {
    const linking = (path: string) =>
      `<link rel=stylesheet href="${path}"><script>document.title = location.pathname</script>`;
    program.write('app.css', 'html{background:red}');
    program.write('dist/app.css', 'html{background:lime}');
    program.write('dist/index.html', linking('/app.css'));
    program.write('dist/blog/post/index.html', linking('/app.css'));
    program.write('dist/up.html', linking('../app.css'));
    for (const [url, colour, text] of [
      ['dist', 'lime 200', /^Captured dist\/index\.html \("\/"\)/],
      ['dist/index.html', 'lime 200', /\("\/"\)/],
      ['dist/blog/post', 'lime 200', /\("\/blog\/post\/"\)/],
      ['dist/up.html', 'red 200', /^Captured dist\/up\.html/],
    ] as const) {
      const result = await capture(url);
      assert.equal(result.column(), colour, url);
      assert.match(result.text, text);
    }
  });

  it('keeps ignored data and secrets from a page, and lets an ignored build have its own', async () => {
    program.write('.gitignore', 'notes.txt\n/data.json\nprivate/\ndist\nout/*\n*.csv\n!open.csv\n');
    program.write('.git/info/exclude', 'local.yaml');
    program.write('src/.gitignore', '*.log');
    const kept = [
      'notes.txt',
      'data.json',
      'private/a.json',
      'a.csv',
      'local.yaml',
      'src/a.log',
      '.mcp.json',
      'app.db',
    ];
    const open = ['open.csv', 'public.json', 'private/app.js', 'private/a.woff2'];
    const built = ['a.json', 'a.wasm', 'a.woff2', 'page.txt'];
    for (const path of [...kept, ...open]) program.write(path, 'a');
    program.write('deploy.js', `export default \`${PRIVATE_KEY}\``);
    program.write('store', 'SQLite format 3\0');
    symlinkSync(program.path('notes.txt'), program.path('link.css'));
    kept.push('deploy.js', 'store', 'link.css');

    const reading = (paths: string[]) => `<script>Promise.all(${JSON.stringify(paths)}.map((path) =>
      fetch(path).then(({ ok }) => (ok ? path : []), () => []))).then((read) => (document.title = read.flat()))</script>`;
    const readBy = async (url: string) => /\("(.*)"\)/.exec((await capture(url)).text)?.[1].split(',');
    program.write('index.html', reading([...kept, ...open]));
    assert.deepEqual(await readBy('index.html'), open);
    const { text } = await capture('index.html');
    for (const why of [
      /notes\.txt is ignored by Git/,
      /\.mcp\.json is a hidden/,
      /app\.db is a database/,
      /deploy\.js holds a private key/,
    ])
      assert.match(text, why);
    for (const build of ['dist', 'out']) {
      for (const path of [...built, '.mcp.json']) program.write(`${build}/${path}`, 'a');
      program.write(`${build}/index.html`, reading([...built, ...kept.map((path) => `../${path}`)]));
      assert.deepEqual(await readBy(build), built, build);
    }
  });

  it('lets a page from a server connect as in any browser', async () => {
    const { page, reached } = await started(listenOnChannels());
    const channels = ['fetch', 'socket', 'transport', 'worker'];
    const { origin } = await started(
      startSite({
        '/': `${page(channels)}<script>(async () => { while (!(await fetch('/done')).ok); document.body.innerHTML = '<p>a' })()</script>`,
        '/done': (_, response) =>
          setTimeout(() => response.writeHead(reached.size < channels.length ? 503 : 200).end(), 50),
      }),
    );
    await capture(origin, { waitFor: 'p' });
    assert.deepEqual([...reached].sort(), channels);
  });

  it("reaches an allowed origin through the environment's proxy", async () => {
    const asked = [];
    const proxy = createServer().on('connect', ({ url, headers }, socket) => {
      asked.push([url, headers['proxy-authorization']]);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.once('data', () =>
        socket.end('HTTP/1.1 200 OK\r\ncontent-type: text/css\r\n\r\nhtml{background:lime}'),
      );
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    servers.push(proxy);
    program.env.http_proxy = `http://a:b@127.0.0.1:${proxy.address().port}`;
    program.write('index.html', '<link rel=stylesheet href="http://styles.invalid/a.css">');
    await program.run('capture', 'index.html', '--allow-origins', '--path', 'a.png');
    assert.deepEqual(
      [column(program.read('a.png')), asked.map(String)],
      ['lime 800', ['styles.invalid:80,Basic YTpi']],
    );
  });

  for (const name of ['chromium-headless-shell', 'chromium']) {
    describe(`in ${name}`, () => {
      beforeEach(function () {
        const browserPath = findOnPath(name);
        if (!browserPath) this.skip();
        program.configure({ browserPath });
      });

      it('lets a page of the folder reach nothing by any channel, and says so', async () => {
        const { page, ports, reached } = await started(listenOnChannels());
        const { text } = await show(page(), { waitFor: '1000' });
        assert.deepEqual([...reached], []);
        assert.match(text, new RegExp(`:${ports.fetch}/ is from an origin that the user has not allowed`));
        assert.match(text, new RegExp(`connection to 127.0.0.1:${ports.socket}, which the user has not`));
      });

      it('starts no mail program for a page', async function () {
        if (process.platform !== 'linux') this.skip();
        program.write('bin/xdg-email', `#!/bin/sh\ntouch '${program.path('started')}'`);
        chmodSync(program.path('bin/xdg-email'), 0o755);
        program.env.PATH = `${program.path('bin')}:${process.env.PATH}`;
        const { isError } = await show('<iframe src="mailto:a@b.invalid"></iframe>', { waitFor: '300' });
        assert.deepEqual([isError, existsSync(program.path('started'))], [false, false]);
      });

      it('loads from a local server with --allow-origins', async () => {
        const { origin, requests } = await started(
          startSite({
            '/a.css': (_, response) =>
              response.writeHead(200, { 'content-type': 'text/css' }).end('html{background:lime}'),
          }),
        );
        const socket = `new WebSocket('${origin.replace('http', 'ws')}/socket')`;
        program.write('index.html', `<link rel=stylesheet href="${origin}/a.css"><script>${socket}</script>`);
        await program.run('capture', 'index.html', '--allow-origins', '--wait-for', '200', '--path', 'a.png');
        assert.deepEqual([column(program.read('a.png')), requests], ['lime 800', ['/a.css', '/socket']]);
      });
    });
  }
});
