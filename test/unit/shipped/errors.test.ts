/** Minifying renames classes, and bundling copies them. Only the bundle shows whether an error still names its cause. */
import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { svgOf } from '../../support/artwork';
import { bmp, heic, jpeg, mp4, png, psd, wav } from '../../support/images';
import { magick } from '../../support/judges';
import { useProgram } from '../../support/program';
import {
  dropConnection,
  httpError,
  image,
  MODELS,
  refusal,
  type ScriptedProvider,
  stall,
  startScriptedProvider,
  text,
} from '../../support/provider';
import { startSite } from '../../support/site';

type Row = [input: object, message: RegExp];

describe('errors of the program that ships', function () {
  this.timeout(180_000);
  const program = useProgram();
  const picture = png({ width: 64, height: 40 });
  const filesInProject = () => readdirSync(program.folder, { recursive: true }).sort();
  beforeEach(() => program.write('a.png', picture));

  /** Each call fails in its own words, and none leaves a file. `prepare` runs before the call of the same row. */
  async function assertRefused(tool: string, common: object, rows: [...Row, prepare?: () => unknown][]) {
    const before = filesInProject();
    const wrong = [];
    for (const [input, message, prepare] of rows) {
      await prepare?.();
      const { isError, text } = await program.call(tool, { ...common, ...input });
      if (!isError || !message.test(text)) wrong.push({ input, message, text });
    }
    assert.deepEqual(wrong, []);
    assert.deepEqual(filesInProject(), before);
  }

  async function assertExit(status: number, message: RegExp, ...args: string[]) {
    const ended = await program.run(...args);
    assert.match(ended.stderr, message, args.join(' '));
    assert.equal(ended.status, status, args.join(' '));
  }

  it('of the command line', async () => {
    for (const [line, message] of [
      ['paint', /unknown command 'paint'/],
      ['save a.png', /PATH is missing/],
      ['generate a red fox', /"red" is one argument too many/],
      ['save a.png b.png --blur 4', /unknown option '--blur'/],
      ['save a.png b.png --size', /'--size <VALUE>' argument missing/],
      ['save a.png b.png --size 4 --size 5', /--size is given twice/],
      ['save a.png b.png --trim=maybe', /neither true nor false/],
      ['save a.png b.png --crop 1,2', /not X,Y,WIDTH,HEIGHT/],
      ['save a.png b.png --quality 0', /Invalid arguments[^]*at quality/],
      ['list --folder nowhere', /There is no folder "nowhere"/],
      ['compare a.png a.png --max-difference much', /takes a percentage/],
      ['generate fox --path a.png --force --count 2', /cannot go with --count/],
    ] as const) {
      await assertExit(2, message, ...line.split(' '));
    }
    await assertExit(1, /needs --force/, 'save', 'a.png', 'a.png', '--size', '20');
    assert.deepEqual(program.read('a.png'), picture);
  });

  it('of config.json', async () => {
    program.configure({});
    const path = join(program.home, 'config.json');
    const holding = (content: string | Buffer) => () => writeFileSync(path, content);
    await assertRefused('list_media', {}, [
      [{}, /line 2: this is not JSON/, holding('{\n"recipes" true}')],
      [{}, /must be an object of settings/, holding('[]')],
      [{}, /no setting "dailyLimit"/, holding('{"dailyLimit": 5}')],
      [{}, /recipes is set twice/, holding('{"recipes": true, "easel.recipes": false}')],
      [{}, /recipes cannot be used/, holding('{"recipes": "often"}')],
      [{}, /must not hold a key/, holding('{"OPENAI_API_KEY": "dummy"}')],
      [{}, /providers must be an object/, holding('{"providers": []}')],
      [{}, /the provider "work" cannot be used/, holding('{"providers": {"work": {"api": "smoke"}}}')],
      [{}, /not in UTF-8/, holding(Buffer.from('\uFEFF{}', 'utf16le'))],
      [{}, /must be an absolute path/, holding('{"storageLocation": "stores"}')],
      [{}, /cannot be read \(EISDIR\)/, () => (rmSync(path), mkdirSync(path))],
    ]);
  });

  it('of arguments', async () => {
    await assertRefused('save_media', { source: 'a.png', path: 'b.png' }, [
      [{ blur: 4 }, /no argument "blur" here\. The arguments are: source, path, .*maxBytes/],
      [{ crop: { x: 0, y: 0, width: 9, height: 9, unit: '%' } }, /no argument "unit"[^]*at crop/],
      [{ maxBytes: 1, max_bytes: 2 }, /maxBytes is given twice/],
      ...['2x', '@2x', 'x3', '1.5x', '0,5x', '200%'].map((size): Row => [{ size }, /a width, or a factor\?/]),
      ...['big', '16:9', '20000'].map((size): Row => [{ size }, /cannot be used\. Give width and height/]),
      [{ background: 'sky' }, /"sky" is not a colour/],
      [{ background: 'rgb(1 2 3 / 1x)' }, /is not a colour/],
      [{ format: 'webp' }, /format is webp, but the path's extension/],
      [{ source: `data:image/png;base64,${png().toString('base64')}` }, /too long, or hold encoded data/],
    ]);
    const layer = { source: 'a.png', x: 0, y: 0 };
    await assertRefused('compose_media', { path: 'b.png' }, [
      [{ layers: [{ ...layer, opacity: 0.5 }] }, /no argument "opacity"[^]*at layers\[0\]/],
      [{ layers: [{ ...layer, color: 'red' }] }, /no argument "color"/],
      [{ layers: [{ ...layer, text: 'Hi' }] }, /both source and text/],
      [{ grid: { sources: ['a.png'], columns: 1, rows: 2 } }, /no argument "rows"[^]*at grid/],
    ]);

    await assert.rejects(program.call('paint', {}), /There is no tool named paint/);
    const forgiven = { source: 'a.png', path: 'b.png', size: 32, trim: 'false', blur: '', crop: null };
    assert.equal((await program.call('save_media', forgiven)).isError, false);
    assert.equal(magick([program.path('b.png'), '-format', '%wx%h', 'info:']).toString(), '32x20');
  });

  it('of paths', async () => {
    program.write('art/a\u202fb.png', picture);
    program.write('art/a\u00a0b.png', picture);
    program.write('.git/HEAD', '');
    mkdirSync(join(program.home, 'elsewhere'));
    symlinkSync(join(program.home, 'elsewhere'), program.path('out'));
    symlinkSync(program.path('gone'), program.path('broken'));
    await assertRefused('save_media', { source: 'a.png', path: 'b.png' }, [
      [{ path: '../b.png' }, /leads out of the project/],
      [{ path: join(program.home, 'b.png') }, /is absolute and outside/],
      [{ path: '~/b.png' }, /is absolute/],
      [{ path: 'file://server/b.png' }, /not the URL of a local file/],
      [{ path: '.git/b.png' }, /is inside \.git/],
      [{ path: 'out/b.png' }, /follows a link out of the folder/],
      [{ path: 'broken/b.png' }, /follows a broken link/],
      [{ path: 'b\0.png' }, /control character/],
      [{ path: `${'deep er/'.repeat(600)}b.png` }, /is too long/],
      [{ path: 'con.png' }, /a name that Windows refuses/],
      [{ path: 'art/' }, /names a directory/],
      [{ path: 'art' }, /is a directory/],
      [{ path: 'a.png/b.png' }, /a part of its path is a file/],
      [{ path: 'b.txt' }, /the path must end in one of/],
      [{ source: 'art/a b.png' }, /is not exact, and could mean/],
      [{ source: 'nothing.png' }, /neither a media id of this workspace nor a file/],
    ]);
  });

  it('of a file that is read-only', async function () {
    if (process.getuid?.() === 0) this.skip();
    chmodSync(program.path('a.png'), 0o444);
    await assertExit(1, /is read-only/, 'save', 'a.png', 'a.png', '--size', '20', '--force');
  });

  it('of files that are not what their names say', async () => {
    const huge = Buffer.from(picture);
    huge.writeUInt32BE(20_000, 16);
    huge.writeUInt32BE(20_000, 20);
    const files: [content: string | Buffer, message: RegExp][] = [
      ['', /is empty/],
      ['Hello', /is not an image/],
      ['<!doctype html><title>404</title>', /is an HTML page/],
      ['<?xml version="1.0"?><Error/>', /is an XML document/],
      ['{"error": 1}', /is JSON text/],
      ['%PDF-1.7\n', /is a PDF/],
      ['version https://git-lfs.github.com/spec/v1\n', /is a Git LFS pointer/],
      [wav(), /is audio/],
      [picture.subarray(0, -40), /is cut short/],
      [jpeg({ width: 64, height: 40 }).subarray(0, -40), /is cut short/],
      [bmp({ width: 64, height: 40 }).subarray(0, -40), /is cut short/],
      [Buffer.from(picture).fill(0, 60, 90), /is damaged/],
      [heic(), /is damaged/],
      [huge, /over the limit of 100 megapixels/],
      [psd(), /format, which Easel cannot (show|convert)/],
    ];
    files.forEach(([content], index) => program.write(`${index}.png`, content));
    const rows = (name: string) =>
      files.map(([, message], index): Row => [{ [name]: `${index}.png` }, message]);
    await assertRefused('view_media', {}, rows('source'));
    await assertRefused('compare_media', { a: 'a.png' }, rows('b'));
  });

  it('of looking', async () => {
    program.write('broken.ipynb', '{');
    program.write('bare.ipynb', JSON.stringify({ nbformat: 4, metadata: {}, cells: [] }));
    program.write('blink.gif', magick(['-delay', '10', '-size', '40x40', 'xc:red', 'xc:blue', 'gif:-']));
    const crop = { x: 900, y: 0, width: 9, height: 9 };
    await assertRefused('view_media', {}, [
      [{ source: 'a.png', crop }, /is 64x40, and the crop holds none of it/],
      [{ source: 'broken.ipynb' }, /is not a notebook of format 4/],
      [{ source: 'bare.ipynb' }, /has no saved pictures/],
      [{ source: 'bare.ipynb', crop }, /is a notebook\. View it first/],
      [{ source: 'a.png', time: 5 }, /is a still picture/],
      [{ source: 'blink.gif', time: 5 }, /lasts only 0\.2/],
    ]);
  });

  it('of composing', async () => {
    program.write('broken.ttf', 'No font');
    const words = { text: 'Hi', x: 0, y: 0, fontSize: 20 };
    const layers = (more: object) => ({ size: '100x50', layers: [{ ...words, ...more }] });
    await assertRefused('compose_media', { path: 'b.png' }, [
      [{}, /Give layers, a grid, or both/],
      [{ layers: [words] }, /needs a size with width and height/],
      [{ ...layers({}), path: 'b.txt' }, /must end in \.png, \.jpg/],
      [{ ...layers({}), path: 'b.ico' }, /make the ICO from it with save_media/],
      [layers({ font: 'Comic Sans' }), /The font "Comic Sans" is not there/],
      [layers({ font: 'broken.ttf' }), /is not a TTF, OTF, WOFF or WOFF2 file/],
      [layers({ text: '狐' }), /has no glyph for .*狐/],
    ]);
  });

  it('of drawings that are too large', async () => {
    program.write('map.svg', svgOf(90_000, 90_000, '<rect width="9" height="9"/>'));
    await assertRefused('save_media', { source: 'map.svg', path: 'b.png' }, [
      [{}, /too large to draw whole\. Give a size/],
      [{ crop: { x: 0, y: 0, width: 1, height: 1 }, size: '1000' }, /cannot be enlarged that far/],
    ]);
  });

  it('of a video with nothing to play it', async () => {
    program.write('clip.mp4', mp4());
    program.env = { PATH: program.home };
    program.configure({ browserPath: program.path('nothing') });
    await assertRefused('view_media', {}, [
      [{ source: 'clip.mp4' }, /needs ffmpeg, Chrome, Edge or Chromium/],
    ]);
  });

  it('of addresses and pages', async () => {
    const gone = await startSite();
    await gone.close();
    program.write('index.html', '<p>Hello');
    await assertRefused('capture_page', { url: 'index.html' }, [
      [{ url: 'javascript:alert(1)' }, /neither an http or https address nor a file/],
      [{ url: 'http://[' }, /is not a valid address/],
      [{ url: gone.origin.replace('//', '//me:secret@') }, /The address holds a login/],
      [{ url: 'a.png' }, /is not an HTML file/],
      [{ waitFor: '20000' }, /waitFor is at most 10000/],
      [{ selector: 'p[' }, /is not a valid CSS selector/],
      [{ url: gone.origin }, /refused/],
    ]);
  });

  it('of a recipes file, which is left as it is', async () => {
    program.configure({ recipes: true });
    for (const [index, [content, message]] of (
      [
        ['{"version": 99, "assets": {}}', /was written by a newer Easel/],
        ['{"version": 1, "assets": {\n<<<<<<< HEAD\n=======\n>>>>>>> main\n}}', /has a merge conflict/],
        ['{\n"version" 1}', /is not valid JSON, at line 2/],
        ['[]', /needs a "version" and an object of "assets"/],
      ] as const
    ).entries()) {
      program.write('.easel/recipes.json', content);
      const input = { source: 'a.png', path: `${index}.png`, size: 20 + index };
      assert.match((await program.call('save_media', input)).text, message);
      assert.equal(program.read('.easel/recipes.json').toString(), content);
    }
  });

  it('of an original that has left the store', async () => {
    const { media } = JSON.parse((await program.run('save', 'a.png', 'b.webp', '--json')).stdout);
    const stores = join(program.home, 'stores');
    rmSync(join(stores, readdirSync(stores)[0], 'originals'), { recursive: true });
    await assertExit(1, /is missing from Easel's store/, 'save', media[0].id, 'c.webp');
  });

  it('of a page that fails, whose picture replaces no file', async () => {
    const site = await startSite({ '/': (_, response) => response.writeHead(500).end('Broken') });
    try {
      await assertExit(
        1,
        /answered 500[^]*Nothing was written at a\.png/,
        'capture',
        site.origin,
        '--path',
        'a.png',
        '--force',
      );
      await assertExit(1, /404/, 'capture', `${site.origin}/gone`, '--path', 'new.png');
    } finally {
      await site.close();
    }
    assert.deepEqual(program.read('a.png'), picture);
    assert.deepEqual(filesInProject(), ['a.png']);
  });

  describe('of generating', () => {
    let server: ScriptedProvider;
    const configure = (entry: object = {}, more: object = {}) => {
      const providers = {
        ...server.settings,
        'test-responses': { ...server.settings['test-responses'], ...entry },
      };
      program.configure({ providers, imageModel: MODELS.images, ...more });
    };
    beforeEach(async () => {
      server = await startScriptedProvider();
      program.env = { ...server.env, WRONG_KEY: 'wrong', BROKEN_KEY: 'two\nlines' };
      configure();
    });
    afterEach(() => server.close());

    it('before anything is sent', async () => {
      program.write('black.png', magick(['-size', '64x40', 'xc:black', 'png:-']));
      program.write('tall.png', magick(['-size', '40x90', 'xc:white', 'png:-']));
      const [sources, region] = [['a.png'], { x: 0, y: 0, width: 9, height: 9 }];
      const keyFrom = (script: string) => () =>
        configure({ apiKeyCommand: [process.execPath, '-e', script] });
      const model = (abilities: object) => () => configure({ models: { 'gpt-image-2.6-flare': abilities } });
      await assertRefused('generate_image', { prompt: 'A fox' }, [
        [{ size: '16x9' }, /looks like a ratio/],
        [{ format: 'jpeg', background: 'transparent' }, /JPEG cannot hold a transparent/],
        [{ region }, /of the first of `sources`, and there is none/],
        [{ sources, region, mask: 'a.png' }, /a region or a mask, not both/],
        [{ sources, region: { ...region, x: 900 } }, /holds none of it/],
        [{ sources, mask: 'black.png' }, /marks nothing/],
        [{ sources, mask: 'tall.png' }, /not the shape of the picture/],
        [{ model: MODELS.anthropic }, /cannot make images/],
        [{ model: 'painter' }, /No image model is known as "painter"/],
        [{ model: 'demo/oil' }, /The demo offers only "sketch"/],
        [{ sources }, /takes no images/, model({ imageInput: false })],
        [{ sources: ['a.png', 'black.png'] }, /takes at most 1 source/, model({ maxImages: 1 })],
        [{}, /not of the form <provider>\/<model id>/, () => configure({}, { imageModel: 'painter' })],
        [{}, /no provider named "nobody"/, () => configure({}, { imageModel: 'nobody/painter' })],
        [{}, /needs an API key/, () => configure({ apiKeyEnv: 'UNSET' })],
        [{}, /key for .* holds a line break/, () => configure({ apiKeyEnv: 'BROKEN_KEY' })],
        [
          {},
          /header x-team .* holds a line break/,
          () => configure({ headers: { 'x-team': '${env:BROKEN_KEY}' } }),
        ],
        [
          {},
          /needs the environment variable UNSET/,
          () => configure({ headers: { 'x-team': '${env:UNSET}' } }),
        ],
        [{}, /could not start "nothing"/, () => configure({ apiKeyCommand: [program.path('nothing')] })],
        [{}, /ended with exit code 3/, keyFrom('process.exit(3)')],
        [{}, /printed nothing/, keyFrom('0')],
        [{}, /printed more than a key/, keyFrom('console.log("a b")')],
        [{}, /would pass the daily limit/, () => configure({}, { 'spending.dailyLimit': 0.0001 })],
      ]);
      assert.deepEqual(server.requests, []);
    });

    it('by the provider', async () => {
      const says = (status: number, message: string) => () => server.reply(httpError(status, { message }));
      const gone = await startSite();
      await gone.close();
      const gemini = { model: MODELS.geminiImage };
      await assertRefused('generate_image', { prompt: 'A fox' }, [
        [{}, /has hit a rate limit/, says(429, 'Slow down')],
        [{}, /no credit or quota/, says(402, 'Pay')],
        [{}, /account's own spending limit/, says(429, 'Spending limit reached')],
        [{}, /does not serve the region/, says(403, 'unsupported_country')],
        [{}, /denied this key access/, says(403, 'No')],
        [{}, /proxy that wants a sign-in/, says(407, 'No')],
        [{}, /a proxy or a firewall answered/, () => server.reply(httpError(403, { body: '<html>Blocked' }))],
        [{}, /refused the request/, says(400, 'Rejected by the safety system')],
        [{}, /does not know the model/, says(404, 'model_not_found')],
        [{}, /has no such service/, says(405, 'No')],
        [{}, /found the request too large/, says(413, 'No')],
        [{ sources: ['a.png'] }, /could not read an image/, says(400, 'Invalid image')],
        [{}, /rejected the request \(HTTP 400: Odd\)/, says(400, 'Odd')],
        [
          {},
          /baseUrl in the easel\.providers/,
          () => server.reply(httpError(307, { headers: { location: gone.origin } })),
        ],
        [{}, /had a server error/, says(503, 'Busy')],
        [{}, /returned no picture and no reason/, () => server.reply()],
        [gemini, /refused the request \(SAFETY\)/, () => server.reply(refusal())],
        [gemini, /could not finish the reply/, () => server.reply(refusal('MALFORMED_FUNCTION_CALL'))],
        [gemini, /sent an empty reply/, () => server.reply()],
        [gemini, /I would rather not/, () => server.reply(text('I would rather not'))],
        [gemini, /dropped before the reply was complete/, () => server.reply(dropConnection())],
        [
          gemini,
          /timed out: it sent nothing/,
          () => (configure({}, { requestTimeout: 1 }), server.reply(stall())),
        ],
        [{}, /did not accept the API key/, () => configure({ apiKeyEnv: 'WRONG_KEY' })],
        [{}, /Could not connect securely/, () => configure({ baseUrl: server.url.replace('http', 'https') })],
        [{}, /Could not connect to .*ECONNREFUSED/, () => configure({ baseUrl: gone.origin })],
      ]);
    });

    it('where the picture is not as asked, and then replaces no file', async () => {
      server.reply(image(Buffer.from(picture).fill(0, 60, 90)));
      const args = ['generate', 'A fox', '--size', '100x100', '--path', 'a.png', '--force'];
      await assertExit(1, /Only 0 of 1 picture came as asked[^]*The picture is kept/, ...args);
      assert.deepEqual(program.read('a.png'), picture);
    });
  });
});
