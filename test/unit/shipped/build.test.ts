import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../../../scripts/checkout.mjs';
import { RECIPES_SCHEMA_PATH, renderRecipesSchema } from '../../../scripts/recipes-schema';
import { png } from '../../support/images';
import { exiftool, magick } from '../../support/judges';
import { callTool, useProgram } from '../../support/program';
import { startSite } from '../../support/site';

const RECIPES = '.easel/recipes.json';
const [ORANGE, BLUE] = ['F97316', '2563EB'];

describe('easel build', () => {
  const program = useProgram();
  const text = (path: string) => program.read(path).toString();
  const edit = (path: string, from: string | RegExp, to: string) =>
    program.write(path, text(path).replace(from, to));
  const assets = () => JSON.parse(text(RECIPES)).assets;
  const writeRecipes = (entries: object) =>
    program.write(RECIPES, JSON.stringify({ version: 2, assets: entries }));
  const save = (source: string, more = {}) => ({ operation: 'save_media', input: { source, ...more } });
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], {
      cwd: program.folder,
      stdio: 'pipe',
    }).toString();
  const changed = () => git('status', '--porcelain', '-uall').match(/(?<=^...).+/gm) ?? [];
  const colorAt = (path: string, x: number, y: number) =>
    magick([
      program.path(path),
      '-alpha',
      'off',
      '-depth',
      '8',
      '-format',
      `%[hex:p{${x},${y}}]`,
      'info:',
    ]).toString();

  function commit() {
    git('add', '.');
    git('commit', '-m', 'Pictures');
  }

  /** As a teammate has it: with no store. */
  function clone(fixture: string) {
    cpSync(join(checkout, 'test/fixtures/recipes', fixture), program.folder, { recursive: true });
    git('init');
    commit();
  }

  async function build(...flags: string[]) {
    const { status, stdout, stderr } = await program.run('build', ...flags);
    return { status, stderr, paths: stdout.split('\n').filter(Boolean) };
  }

  it('finds the pictures of this repository up to date, and the schema too', async () => {
    const { status, stderr } = await build('--check', '--folder', checkout);
    assert.equal(status, 0, `${stderr}Here that is: npm run assets`);
    assert.equal(readFileSync(RECIPES_SCHEMA_PATH, 'utf8'), await renderRecipesSchema(), 'npm run generate');
  });

  it('follows a logo through a mark, a card and a page, in a fresh clone, and leaves a hand edit alone', async () => {
    clone('version-2');
    edit('logo.svg', ORANGE.toLowerCase(), BLUE);
    const retouched = png();
    program.write('public/apple-touch-icon.png', retouched);
    const stale = ['public/apple-touch-icon.png', 'public/mark.png', 'public/card.png', 'docs/home.png'];

    const checked = await build('--check');
    assert.deepEqual([checked.status, checked.paths], [3, stale]);
    assert.deepEqual([changed(), readdirSync(program.home)], [['logo.svg', stale[0]], ['config.json']]);

    const built = await build();
    assert.deepEqual([built.status, built.paths], [1, stale.slice(1)], built.stderr);
    assert.match(built.stderr, /\[4\/4\] docs\/home\.png\n.*apple-touch-icon\.png was edited by hand/);
    assert.deepEqual(
      [colorAt('public/mark.png', 4, 16), colorAt('public/card.png', 8, 24), colorAt('docs/home.png', 8, 24)],
      [BLUE, BLUE, BLUE],
    );
    assert.deepEqual(program.read('public/apple-touch-icon.png'), retouched);
    // The generated picture stays, and the card still says where it came from.
    assert.deepEqual(
      [changed().includes('art/night.png'), assets()['public/card.png'].prompt],
      [false, 'night'],
    );
    assert.match(git('diff', '--numstat', RECIPES), /^9\t9\t/);

    for (const source of ['art/night.png', 'public/card.png'])
      await program.call('save_media', { source, path: `${source}.jpg` });
    const sourceTypes = [
      'public/card.png',
      'public/card.png.jpg',
      'art/night.png.jpg',
      'public/mark.png',
    ].map((path) => /\w*$/.exec(exiftool('-s3', '-DigitalSourceType', program.path(path)).trim())[0]);
    const composite = 'compositeWithTrainedAlgorithmicMedia';
    assert.deepEqual(sourceTypes, [composite, composite, 'trainedAlgorithmicMedia', '']);
  });

  it('keeps git clean in a checkout with CRLF, and the pictures where they would look the same', async () => {
    clone('version-2');
    git('config', 'core.autocrlf', 'true');
    for (const path of ['logo.svg', 'site/index.html', 'site/site.css', RECIPES]) rmSync(program.path(path));
    git('checkout', '.');
    assert.match(text('site/site.css'), /\r\n/);
    const unchanged = await build();
    assert.deepEqual([unchanged.status, unchanged.stderr, changed()], [0, '4 files: 4 up to date.\n', []]);

    edit('site/site.css', '#0f172a', '#0f172d');
    assert.deepEqual(
      [(await build()).paths, colorAt('docs/home.png', 150, 5)],
      [['docs/home.png'], '0F172D'],
    );
    commit();

    // Two browsers can round a colour this far apart.
    edit('site/site.css', '#0f172d', '#0f172e');
    edit('logo.svg', '<rect', '<!-- Ours --><rect');
    const { status, paths, stderr } = await build();
    assert.deepEqual([status, paths, changed()], [0, [], [RECIPES, 'logo.svg', 'site/site.css']], stderr);
    assert.doesNotMatch(text(RECIPES), /(?<!\r)\n/);
  });

  it('follows renames, takes a recipe as it was edited, and prunes', async () => {
    clone('version-2');
    renameSync(program.path('logo.svg'), program.path('art/brand.svg'));
    renameSync(program.path('public/apple-touch-icon.png'), program.path('public/touch.png'));
    rmSync(program.path('docs/home.png'));
    // A copy that Git ignores is no rename.
    program.write('.gitignore', 'dist/');
    program.write(
      'dist/home.png',
      execFileSync('git', ['show', 'HEAD:docs/home.png'], { cwd: program.folder }),
    );
    edit(RECIPES, '"size": "32"', '/* Sharper */ "size": "64"');
    const { status, paths, stderr } = await build('--prune');
    assert.deepEqual([status, paths], [0, ['public/mark.png', 'public/card.png']], stderr);
    assert.match(text(RECIPES), /\/\* Sharper \*\//);
    edit(RECIPES, '/* Sharper */', '');
    assert.deepEqual(Object.keys(assets()).sort(), [
      'art/night.png',
      ...paths.toReversed(),
      'public/touch.png',
    ]);
    assert.equal(assets()['public/touch.png'].input.source, 'art/brand.svg');
    assert.equal(magick([program.path('public/mark.png'), '-format', '%w', 'info:']).toString(), '64');
  });

  it('opens version 1 as it was released, and rebuilds what has its sources', async () => {
    clone('version-1');
    edit('logo.svg', ORANGE.toLowerCase(), BLUE);
    const { status, paths, stderr } = await build();
    assert.deepEqual([status, paths], [0, ['public/mark.png', 'public/tiny.png']], stderr);
    assert.match(stderr, /shots\/page\.png is made from page-capture\.png, which is missing/);
    assert.deepEqual([colorAt('public/tiny.png', 1, 8), assets()['public/fox.webp'].prompt], [BLUE, 'a fox']);
    assert.equal(assets()['public/mark.png'].input.size, '32');
  });

  it('names each recipe that it cannot or may not run, and builds the rest', async () => {
    const outside = join(program.home, 'outside.png');
    program.write('a.png', png({ width: 16, height: 16 }));
    program.write('../home/private.png', png());
    program.write('secrets.json', '<svg xmlns="http://www.w3.org/2000/svg"/>');
    program.write('mine.png', png());
    symlinkSync(program.home, program.path('linked'));
    symlinkSync(outside, program.path('link.png'));
    const refused: Record<string, [object, RegExp]> = {
      '../home/outside.png': [save('a.png'), /uses "\.\."/],
      [outside]: [save('a.png'), /is absolute/],
      'linked/outside.png': [save('a.png'), /is a link/],
      'link.png': [save('a.png'), /is a link/],
      '.git/hooks/a.png': [save('a.png'), /inside \.git/],
      '.github/workflows/a.png': [save('a.png'), /make something run/],
      'run.js': [save('a.png'), /not named as media/],
      'elsewhere.png': [save('a.png', { path: 'other.png' }), /another path in its input/],
      'set.png': [save('a.png', { preset: 'responsive' }), /the path is a folder/],
      'above.png': [save('../home/private.png'), /leads out of the project/],
      'behind.png': [save('linked/private.png'), /follows a link out of the folder/],
      'secret.png': [save('secrets.json'), /holds secrets/],
      'command.png': [
        { operation: 'run_command', input: { command: 'touch ran' } },
        /can run only save_media/,
      ],
      'typo.png': [{ ...save('a.png'), size: 8 }, /invalid recipe: Unrecognized key: "size"/],
      'argument.png': [save('a.png', { rotate: 'left' }), /Invalid arguments/],
      'lacking.png': [save('gone.png'), /made from gone\.png, which is missing/],
      'after.png': [save('lacking.png'), /made from lacking\.png, which is missing/],
      'hen.png': [save('egg.png'), /in a cycle: hen\.png ← egg\.png ← hen\.png/],
      'egg.png': [save('hen.png'), /in a cycle/],
      'mine.png': [save('a.png'), /edited by hand/],
    };
    writeRecipes({
      ...Object.fromEntries(Object.entries(refused).map(([path, [recipe]]) => [path, recipe])),
      'paid.png': { operation: 'generate_image', input: { prompt: 'A fox', model: 'demo/sketch' } },
      '.\\out\\last.png': save('./out/first.png', { size: 4 }),
      'out/first.png': save('a.png', { size: 8 }),
    });
    const { status, stdout } = await program.run('build', '--json');
    const { files } = JSON.parse(stdout);
    for (const [path, [, cause]] of Object.entries(refused))
      assert.ok(
        files.some(({ message = '' }) => message.startsWith(path) && cause.test(message)),
        `${path}\n${stdout}`,
      );
    const present = readdirSync(program.folder, { recursive: true, encoding: 'utf8' }).filter(
      (path) => !path.startsWith('linked'),
    );
    assert.deepEqual(
      [status, existsSync(outside), present.sort()],
      [
        1,
        false,
        [
          '.easel',
          RECIPES,
          'a.png',
          'link.png',
          'mine.png',
          'out',
          'out/first.png',
          'out/last.png',
          'secrets.json',
        ],
      ],
    );
  });

  it('reaches a server, and uses what is the user’s, only as far as the user says', async () => {
    const pages = {
      '/': `<body style="background:#${ORANGE}">`,
      '/site.css': `body { background: #${BLUE} }`,
    };
    const received: string[] = [];
    const site = await startSite({
      '/form': '<form action="/in"><input name="word"></form>',
      '/in?word=dummy': (request, response) => {
        received.push(request.headers.cookie);
        response.writeHead(200, { 'content-type': 'text/html' }).end('Hello');
      },
      '/': (_request, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(pages['/']),
      '/site.css': (_request, response) =>
        response.writeHead(200, { 'content-type': 'text/css' }).end(pages['/site.css']),
    });
    try {
      const capture = (url: string, more = {}) => ({
        operation: 'capture_page',
        input: { url, viewport: '64x48', ...more },
      });
      program.write('page.html', `<link rel="stylesheet" href="${site.origin}/site.css">`);
      program.env.WORD = 'dummy';
      const allowed = { 'live.png': capture(site.origin), 'page.png': capture('page.html') };
      writeRecipes({
        ...allowed,
        'signed-in.png': capture(`${site.origin}/form`, {
          profile: 'work',
          storageState: 'state.json',
          steps: [{ fill: 'input', text: '${env:WORD}' }, { press: 'Enter' }],
        }),
      });
      const refused = await build();
      assert.deepEqual([refused.status, refused.paths, site.requests], [1, [], []], refused.stderr);
      assert.match(
        refused.stderr,
        new RegExp(`page\\.png was not captured\\. It needs --allow-origin ${site.origin}\\.`),
      );

      const { paths, stderr } = await build('--allow-origin', `${site.origin}/any`);
      assert.deepEqual(
        [paths, colorAt('live.png', 9, 9), colorAt('page.png', 9, 9)],
        [Object.keys(allowed), ORANGE, BLUE],
      );
      assert.match(
        stderr,
        /It needs --allow-profile work --allow-env WORD --allow-storage-state state\.json\./,
      );

      const cookies = [{ name: 'user', value: 'ada', url: site.origin }];
      program.write('state.json', JSON.stringify({ cookies }));
      const grants = '--allow-profile work --allow-env WORD --allow-storage-state state.json'.split(' ');
      const granted = await build('--allow-origin', site.origin, ...grants);
      assert.deepEqual(
        [granted.status, granted.paths, received],
        [0, ['signed-in.png'], ['user=ada']],
        granted.stderr,
      );
      assert.match((await program.run('profiles')).stdout, /^work\b/);

      writeRecipes({ ...assets(), 'signed-in.png': undefined });
      pages['/'] = '<body style="background:white">';
      assert.equal((await build('--check')).status, 0);
      const checked = await build('--check', '--allow-origin', site.origin);
      assert.deepEqual([checked.status, checked.paths, colorAt('live.png', 9, 9)], [3, ['live.png'], ORANGE]);
    } finally {
      await site.close();
    }
  });

  it('offers recipes for a set, says when a source is only in the store, and takes it once it is saved', async () => {
    const client = await program.connect();
    const call = async (input: object) => (await callTool(client, 'save_media', input)).text;
    program.write('a.png', png({ width: 64, height: 64 }));
    assert.match(await call({ source: 'a.png', path: 'web', preset: 'responsive' }), /easel build --init/);
    assert.match((await build('--init')).stderr, /Recipes are on\. 2 files got one/);

    const said = await call({ source: 'a.png', path: 'a.png', size: 32 });
    const [, id] =
      /a\.png cannot be rebuilt until .* only in Easel's store: save (\w+) /.exec(said) ?? assert.fail(said);
    await call({ source: id, path: 'art/full.png' });
    assert.deepEqual([assets()['a.png'].input.source, assets()['art/full.png']], ['art/full.png', undefined]);
  });
});
