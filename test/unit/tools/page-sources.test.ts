import assert from 'node:assert/strict';
import { join } from 'node:path';
import { build } from 'esbuild';
import { parseStyles } from '../../../src/browser/parse-styles';
import { type PageSheet, styleSheetsOf } from '../../../src/browser/style-sheets';
import { editFile } from '../../../src/tools/edit-file';
import { PageAccess } from '../../../src/tools/pages/access';
import { addressOf } from '../../../src/tools/pages/address';
import { replacementsFor } from '../../../src/tools/pages/sources/edits';
import { ProjectFiles } from '../../../src/tools/pages/sources/project-files';
import { PageSources } from '../../../src/tools/pages/sources/sources';
import { startSite } from '../../support/site';
import { testBrowser, TestToolContext } from '../../support/tool-context';

const SERVER = 'http://localhost:5173';

describe("the sources of a page's styles", () => {
  let context: TestToolContext;
  let sheets: PageSheet[];
  let sources: PageSources;
  beforeEach(() => (context = new TestToolContext()));
  after(() => testBrowser.close());

  const write = (files: Record<string, string>) =>
    Object.entries(files).forEach(([path, text]) => context.write(path, text));
  const tag = (text: string, attributes = {}): PageSheet => ({ text, kind: 'tag', attributes, startLine: 0 });
  const vite = (path: string, text: string) => tag(text, { 'data-vite-dev-id': join(context.folder, path) });
  const linked = (url: string, text: string, sourceMapUrl?: string): PageSheet => ({
    ...tag(text),
    kind: 'file',
    url: new URL(url, SERVER).href,
    sourceMapUrl,
  });
  const serve = (...served: PageSheet[]) =>
    (sources = new PageSources(context, { url: new URL(SERVER) }, (sheets = served)));

  /** Loads a page of the folder, and gives the last rule of each sheet as the page has it. */
  async function open(path: string) {
    const address = await addressOf(context, path);
    const { route, network } = new PageAccess(context, address);
    return testBrowser.visit({ route, network, signal: context.signal, limitMs: 60_000 }, async (page) => {
      await page.goto(address.url.href);
      const read = await styleSheetsOf(page);
      sources = new PageSources(context, address, (sheets = read.sheets));
      const live = await read.live.evaluate((all: CSSStyleSheet[]) =>
        all.map(({ cssRules }) => [...cssRules].at(-1).cssText),
      );
      return sheets.map((sheet) => live[sheet.live]);
    });
  }

  /** The served declaration that is written `property: value`. */
  function served(text: string, nth = 0) {
    const all = [];
    for (const sheet of sheets)
      parseStyles(sheet).walkDecls((declaration) => void all.push({ sheet, declaration }));
    return all.filter(({ declaration: { prop, value } }) => `${prop}: ${value}` === text)[nth];
  }

  async function where(text: string, nth = 0) {
    const { sheet, declaration } = served(text, nth);
    const source = await sources.sourceOf(sheet, declaration);
    return 'missing' in source ? source.missing : `${source.file}:${source.line} ${source.selector}`;
  }

  const change = (text: string, to: string, more = {}) =>
    sources.place({ type: 'declaration', ...served(text), to, ...more });

  /** The file after the fix. */
  async function applied({ file, edit }) {
    const edits = replacementsFor(await new ProjectFiles(context).read(file), [edit]);
    await context.call(editFile, { path: file, edits });
    return context.read(file).toString();
  }

  describe('of a page of the folder', () => {
    it('are its linked, imported and inline sheets, whatever their line endings, each with its live object', async () => {
      write({
        'site/index.html': [
          '\uFEFF<!doctype html><link rel=stylesheet href="/css/a b.css?v=2"><!-- <style>p { top: 3px }</style> -->',
          '<style>p { top: 3px }</style><style>',
          '  p { top: 4px; left: 5px }',
          '</style><div id=host></div><script>',
          'const sheet = new CSSStyleSheet(); sheet.replaceSync("u { top: 6px }");',
          'host.attachShadow({ mode: "open" }).adoptedStyleSheets = [sheet]</script>',
        ].join('\r\n'),
        'site/css/a b.css': '\uFEFF@import "b.css";\r\n\r\n.a {\r\n  top: 1px;\r\n}\r\n',
        'site/css/b.css': '.broken { color red; }\n.b { top: 2px !important }',
      });
      assert.deepEqual(await open('site'), [
        '.b { top: 2px !important; }',
        '.a { top: 1px; }',
        'p { top: 3px; }',
        'p { top: 4px; left: 5px; }',
        'u { top: 6px; }',
      ]);
      assert.deepEqual(await Promise.all([1, 2, 3, 4, 6].map((top) => where(`top: ${top}px`))), [
        'site/css/a b.css:4 .a',
        'site/css/b.css:2 .b',
        'site/index.html:2 p',
        'site/index.html:3 p',
        'generated',
      ]);
      assert.equal(
        await applied(await change('top: 1px', '9px')),
        '\uFEFF@import "b.css";\r\n\r\n.a {\r\n  top: 9px;\r\n}\r\n',
      );
      assert.match(await applied(await change('top: 2px', '9px')), /\.b \{ top: 9px !important \}$/);
      assert.match(await applied(await change('left: 5px', '9px')), /top: 4px; left: 9px \}\r\n/);
    });

    describe('that was built', () => {
      const CARD = '.card {\n  color: #ffffff;\n}\n\n.title {\n  margin: 0.50rem;\n  color: #ffffff;\n}\n';
      async function built(sourcemap: 'linked' | 'inline' | false, options = {}) {
        write({
          'src/main.js':
            'import "kit/kit.css"; import "./base.css"; import s from "./Card.module.css"; console.log(s)',
          'src/base.css': 'body {\n  margin: 8px;\n  top: 0;\n}\n',
          'src/Card.module.css': CARD,
          'node_modules/kit/kit.css': '.kit { padding: 3px }',
          'dist/index.html': '<link rel=stylesheet href=main.css>',
        });
        await build({
          absWorkingDir: context.folder,
          entryPoints: ['src/main.js'],
          outdir: 'dist',
          bundle: true,
          minifySyntax: true,
          minifyWhitespace: true,
          sourcemap,
          ...options,
        });
      }

      it('are found through its map, and never in a package', async () => {
        for (const kind of ['linked', 'inline'] as const) {
          await built(kind);
          await open('dist');
          assert.deepEqual(
            [await where('margin: .5rem'), await where('color: #fff', 1), await where('padding: 3px')],
            ['src/Card.module.css:6 .title', 'src/Card.module.css:7 .title', 'dependency'],
          );
        }
        const { from, to, note } = await change('margin: .5rem', '1rem');
        assert.deepEqual([from, to, note], ['0.50rem', '1rem', 'then build dist/main.css again']);
      });

      it('are followed where the map is older than they are, and are the sheet itself where they are gone', async () => {
        await built('linked', { sourcesContent: false });
        write({
          'src/Card.module.css': `\n\n\n\n${CARD}`,
          'src/base.css': 'body {\n  margin: 9px;\n  top: 0;\n}\n',
        });
        await open('dist');
        assert.equal(await where('color: #fff', 1), 'src/Card.module.css:11 .title');
        const { file, note, edit } = await change('margin: 8px', '9px');
        assert.deepEqual(
          [file, note, edit],
          ['src/base.css', 'the page has 8px, so it needs to be built again', undefined],
        );

        for (const [path, text] of [
          ['src/base.css', ''],
          ['dist/main.css.map', '{"version":3,'],
        ]) {
          write({ [path]: text });
          await open('dist');
          assert.equal(await where('margin: 8px'), 'dist/main.css:1 body');
        }
      });

      it('are found by their rules where Git ignores the build and there is no map', async () => {
        await built(false);
        write({ '.gitignore': 'dist' });
        await open('dist');
        assert.deepEqual(
          [await where('margin: 8px'), await where('margin: .5rem')],
          ['src/base.css:2 body', 'src/Card.module.css:6 .title'],
        );
      });
    });
  });

  describe('of a page from a server', () => {
    it('are the files with the same content, in a subfolder or in public/', async () => {
      const [css, other] = [
        'body {\n  margin: 0;\n  top: 1px;\n}\n',
        'body {\n  margin: 0;\n  top: 2px;\n  left: 0;\n}\n',
      ];
      write({
        'apps/admin/public/site.css': other,
        'apps/web/dist/site.css': css,
        'apps/web/public/site.css': css,
        'views/layout.ejs': '<%= title %>\n<style>\np { left: 1px }\n</style>',
      });
      serve(linked('/site.css', css), { ...tag('\np { left: 1px }\n'), url: `${SERVER}/pricing` });
      assert.deepEqual(
        [await where('margin: 0'), await where('left: 1px')],
        ['apps/web/public/site.css:2 body', 'views/layout.ejs:3 p'],
      );
    });

    it('are no file that only has the name, or a rule or two in common', async () => {
      write({
        'site.css': 'body { margin: 0 }\nh1 { top: 1px; left: 2px }',
        'reset.css': 'body { margin: 0 }',
      });
      serve(
        linked('/site.css', 'body { margin: 0 }\n.shop { top: 5px }'),
        linked('https://cdn.example/kit.css', '.kit { top: 6px }'),
      );
      assert.deepEqual([await where('margin: 0'), await where('top: 6px')], ['unknown', 'dependency']);
      assert.deepEqual(await change('top: 5px', '7px'), {
        selector: '.shop',
        property: 'top',
        from: '5px',
        to: '7px',
        note: 'a new rule, since its source is not in the folder',
      });
    });

    it('are read from a map only if its origin was allowed', async () => {
      const source = '@mixin edge {\n  top: 1px;\n}\n';
      const map = JSON.stringify({
        version: 3,
        sources: ['webpack://app/./src/edge.scss'],
        sourcesContent: [source],
        mappings: 'GACE',
      });
      const site = await startSite({ '/a.map': map });
      write({ 'web/src/edge.scss': source });
      try {
        serve(linked('/a.css', '.a{top:1px}', `${site.origin}/a.map`));
        assert.deepEqual([await where('top: 1px'), site.requests], ['unknown', []]);
        context.origins.set(site.origin, true);
        serve(...sheets);
        assert.equal(await where('top: 1px'), 'web/src/edge.scss:2 .a');
      } finally {
        await site.close();
      }
    });

    // The served texts below are as Vite 6, webpack 5, Vue 3, Svelte 5 and Tailwind 3 and 4 wrote them.
    it('are the CSS modules behind renamed classes, also where webpack leaves only a hash', async () => {
      const css = (list, title) =>
        `.${list} {\n  gap: 8px;\n}\n.${title} {\n  gap: 8px;\n  top: 1px;\n}\n@media (min-width: 600px) {\n  .${title} {\n    top: 2px;\n  }\n}\n`;
      write({ 'src/Card.module.css': css('list', 'title') });
      for (const sheet of [
        vite('src/Card.module.css', css('_list_oj0il_1', '_title_oj0il_4')),
        tag(css('jWlYMmUEEMkzsWH9WF4t', 'neKPuqZyp0A2DX6XOAKm')),
      ]) {
        serve(sheet);
        assert.deepEqual(
          [await where('gap: 8px'), await where('gap: 8px', 1), await where('top: 2px')],
          ['src/Card.module.css:2 .list', 'src/Card.module.css:5 .title', 'src/Card.module.css:10 .title'],
        );
      }
      const rule = {
        selector: '.dark .neKPuqZyp0A2DX6XOAKm:first-child',
        property: 'top',
        from: '1px',
        to: '3px',
      };
      const fix = await sources.place({ type: 'rule', ...rule, beside: served('top: 1px') });
      assert.equal(fix.line, undefined);
      assert.equal(
        await applied(fix),
        `${css('list', 'title')}\n:global(.dark) .title:first-child {\n  top: 3px;\n}\n`,
      );
    });

    it('are the style blocks of Vue and Svelte components', async () => {
      write({
        'App.vue':
          '<template><p>{{ a }}</p></template>\n<style scoped lang="scss">\n// it\'s {\np :deep(.x) { top: 1px; }\n</style>',
        'App.svelte':
          '<main />\n<style>\n  main h1 {\n    top: 2px;\n  }\n  :global(body) { top: 3px; }\n</style>',
      });
      serve(
        vite(
          'App.vue?vue&type=style&index=0&scoped=7a7a37b1&lang.scss',
          'p[data-v-7a7a37b1] .x {\n  top: 1px;\n}',
        ),
        vite(
          'App.svelte?svelte&type=style&lang.css',
          'main.s-XsEmFtvddWTw h1:where(.s-XsEmFtvddWTw) { top: 2px; } body { top: 3px; }',
        ),
      );
      assert.deepEqual(
        [await where('top: 1px'), await where('top: 2px'), await where('top: 3px')],
        ['App.vue:4 p :deep(.x)', 'App.svelte:4 main h1', 'App.svelte:6 :global(body)'],
      );
    });

    describe('in Sass', () => {
      beforeEach(() => {
        write({
          'main.scss': "@import 'variables', 'bootstrap/scss/bootstrap', 'plan';",
          '_variables.scss':
            '$primary: #4e73df;\n$line: #dddddd;\n$size: 20px !default;\n$heading: $size;\n$gap: 12px;\n',
          '_plan.scss':
            '.plan {\n  border: 1px solid $line;\n  margin-top: $gap;\n  &__title {\n    @include pill;\n    font-size: $heading;\n    margin-bottom: $gap\n  }\n}\n.btn {\n  font-weight: 600;\n}\n',
          'old.sass': '$w: 700\n.old\n  font-weight: $w\n  b\n    top: 0\n',
          'other.less': '@pad: 6px;\n.less {\n  .mixin();\n  padding: @pad; // why\n}\n',
        });
        serve(
          vite(
            'main.scss',
            ':root { --bs-primary: #4e73df } .btn { font-weight: 400; display: block } .btn-primary { --bs-btn-bg: #4e73df } .plan { border: 1px solid #dddddd; margin-top: 12px } .plan__title { border-radius: 9px; font-size: 20px; margin-bottom: 12px } .btn { font-weight: 600 }',
          ),
          vite('old.sass', '.old { font-weight: 700 } .old b { top: 0 }'),
          vite('other.less', '.less { left: 0; padding: 6px }'),
        );
      });
      const brief = ({ file, line, property, from, to }) => `${file}:${line} ${property}: ${from} -> ${to}`;

      it("are the partials, and not a framework's rule with the same selector", async () => {
        assert.deepEqual(
          [
            await where('font-weight: 600'),
            await where('font-weight: 400'),
            await where('font-size: 20px'),
            await where('top: 0'),
          ],
          ['_plan.scss:11 .btn', 'generated', '_plan.scss:6 .plan__title', 'old.sass:5 .old b'],
        );
      });

      it('are the variables that give a value', async () => {
        assert.equal(
          brief(await change('border: 1px solid #dddddd', '1px solid #cccccc')),
          '_variables.scss:2 $line: #dddddd -> #cccccc',
        );
        assert.equal(
          brief(await change('border: 1px solid #dddddd', '2px solid #dddddd')),
          '_plan.scss:2 border: 1px solid $line -> 2px solid $line',
        );
        assert.equal(
          brief(await change('--bs-btn-bg: #4e73df', 'red', { isShared: true })),
          '_variables.scss:1 $primary: #4e73df -> red',
        );
        assert.equal(brief(await change('font-weight: 700', '400')), 'old.sass:1 $w: 700 -> 400');
        assert.equal(brief(await change('padding: 6px', '8px')), 'other.less:1 @pad: 6px -> 8px');
        assert.match(await applied(await change('font-size: 20px', '22px')), /^\$size: 22px !default;$/m);
      });

      it('are a shared variable only if all of its uses were tried', async () => {
        assert.deepEqual(await sources.sharing(served('margin-top: 12px')), [served('margin-bottom: 12px')]);
        assert.equal(
          brief(await change('margin-top: 12px', '16px', { isShared: true })),
          '_variables.scss:5 $gap: 12px -> 16px',
        );
        const alone = await change('margin-top: 12px', '16px');
        assert.deepEqual(
          [brief(alone), alone.note],
          ['_plan.scss:3 margin-top: $gap -> 16px', '$gap is set at _variables.scss:5'],
        );
      });

      it("get a mixin's declaration at the end of the rule, and a framework's in a new one", async () => {
        assert.match(
          await applied(await change('border-radius: 9px', '4px')),
          /margin-bottom: \$gap;\n {4}border-radius: 4px;\n {2}\}/,
        );
        assert.match(
          await applied(await change('font-weight: 400', '500')),
          /'plan';\n\n\.btn \{\n {2}font-weight: 500;\n\}$/,
        );
      });
    });
  });

  describe('that are utility classes', () => {
    async function replacements(text: string, classes: string, wanted: string) {
      const utility = await sources.utilityOf(served(text), classes.split(' '));
      return utility
        ?.replacements(wanted)
        .map(
          ({ className, declarations }) =>
            `${className} { ${declarations.map((each) => each.join(': ')).join('; ')} }`,
        );
    }

    it("are replaced from Tailwind 4's theme and the project's, whose variables are fixed where it declares them", async () => {
      write({
        'app.css':
          '@import "tailwindcss";\n@theme {\n  --color-brand: #4e73df;\n  --color-accent: #ff8800;\n}\n',
        'node_modules/tailwindcss/theme.css':
          '@theme default { --color-blue-500: oklch(62.3% 0.214 259.815); --text-xl: 1.25rem; --text-xl--line-height: 1.4; }',
      });
      serve(
        vite(
          'app.css',
          '/*! tailwindcss v4.3.5 */ @layer theme { :root, :host { --spacing: 0.25rem; --text-lg: 1.125rem; --color-brand: #4e73df; } } @layer utilities { .bg-brand { background-color: var(--color-brand); } .text-lg { font-size: var(--text-lg); line-height: var(--tw-leading, 1.5); } @media (width >= 48rem) { .md\\:p-6 { padding: calc(var(--spacing) * 6); } } }',
        ),
      );
      const padding = 'padding: calc(var(--spacing) * 6)';
      assert.deepEqual(await replacements(padding, 'p-4 md:p-6', '20px'), ['md:p-5 { padding: 1.25rem }']);
      assert.deepEqual(await replacements(padding, 'md:p-6', '25px'), ['md:p-[25px] { padding: 25px }']);
      assert.deepEqual(await replacements('font-size: var(--text-lg)', 'text-lg', '21px'), [
        'text-xl { font-size: 1.25rem; line-height: 1.4 }',
        'text-[21px]/[1.5] { font-size: 21px }',
      ]);
      assert.deepEqual(await replacements('background-color: var(--color-brand)', 'bg-brand', '#f80'), [
        'bg-accent { background-color: #ff8800 }',
      ]);
      assert.deepEqual(
        [await where('--color-brand: #4e73df'), await where('--spacing: 0.25rem'), await where(padding)],
        ['app.css:3 :root', 'dependency', 'generated'],
      );
    });

    it("are replaced from Tailwind 3's scales, and its theme is the configuration", async () => {
      write({
        'app.css': '@tailwind utilities;',
        'tailwind.config.js': "export default {\n  theme: { extend: { colors: { brand: '#4e73df' } } },\n};",
      });
      const color = 'background-color: rgb(78 115 223 / var(--tw-bg-opacity, 1))';
      serve(
        vite(
          'app.css',
          `.bg-brand { --tw-bg-opacity: 1; ${color}; } .px-4 { padding-left: 1rem; padding-right: 1rem; }`,
        ),
      );
      assert.deepEqual(await replacements('padding-left: 1rem', 'px-4', '24px'), [
        'px-6 { padding-left: 1.5rem; padding-right: 1.5rem }',
      ]);
      assert.match(
        await applied(await change(color, 'rgb(0 0 255 / var(--tw-bg-opacity, 1))')),
        /brand: '#0000ff'/,
      );
    });

    it("are never fixed in Tailwind's output, even where that is committed", async () => {
      const output = '.p-4 { --tw-x: 0; padding: 1rem }\n.note { top: 1px }';
      write({ 'input.css': '@tailwind utilities;\n.note { top: 1px }', 'output.css': output });
      serve(linked('/output.css', output));
      assert.deepEqual(
        [await where('padding: 1rem'), await where('top: 1px')],
        ['generated', 'input.css:2 .note'],
      );
    });

    it("are replaced by the nearest of Bootstrap's, and no other class is one", async () => {
      serve(
        linked(
          'https://cdn.example/bootstrap.css',
          '.btn { padding: 2px } .mt-2, .my-2 { margin-top: .5rem !important } .mb-2, .my-2 { margin-bottom: .5rem !important } .mt-3, .my-3 { margin-top: 1rem !important } .mb-3, .my-3 { margin-bottom: 1rem !important } @media (min-width: 768px) { .mt-md-3 { margin-top: 1rem !important } }',
        ),
      );
      assert.deepEqual(await replacements('margin-top: .5rem', 'my-2', '15px'), [
        'my-3 { margin-top: 1rem; margin-bottom: 1rem }',
      ]);
      assert.deepEqual(await replacements('margin-top: .5rem', 'mt-2', '15px'), [
        'mt-3 { margin-top: 1rem }',
      ]);
      assert.equal(await replacements('padding: 2px', 'btn', '4px'), undefined);
    });
  });

  describe('in markup', () => {
    const element = (tag: string, attributes: object, text = '', among?) => ({
      selector: tag,
      tag,
      attributes,
      text,
      among,
    });
    const swap = (of, className: string) =>
      sources.place({
        type: 'class',
        element: of,
        className,
        replacement: 'NEW',
        property: 'top',
        from: '1px',
        to: '2px',
      });
    const restyle = (of, property: string, from: string, to: string) =>
      sources.place({ type: 'attribute', element: of, property, from, to });
    beforeEach(() => serve());

    it('are told apart by the other classes, the tag and the text, and never guessed', async () => {
      write({
        'Card.jsx': [
          '// p-4 is the padding',
          "<section className={`p-4 border ${isBest ? 'ring-2' : 'ring-0'}`} onClick={() => go()}>",
          '  <p className="p-4">First</p>',
          '  <p className="p-4">Second</p>',
          '  <b className="md:p-4 p-4">{a}</b><i className="p-4">{a}</i>',
          '  <i className="p-4">{b}</i>',
        ].join('\n'),
      });
      const section = element('section', { class: 'p-4 border ring-2' });
      const lines = [
        swap(section, 'p-4'),
        swap(section, 'ring-2'),
        swap(element('p', { class: 'p-4' }, 'Second'), 'p-4'),
        swap(element('i', { class: 'p-4' }, 'x'), 'p-4'),
        swap(element('i', { class: 'p-4' }, 'x', { index: 1, count: 2 }), 'p-4'),
      ];
      assert.deepEqual(
        (await Promise.all(lines)).map(({ line }) => line),
        [2, 2, 4, undefined, 6],
      );
      const fix = await swap(element('b', { class: 'md:p-4 p-4' }), 'p-4');
      assert.equal(fix.note, 'use the class NEW in place of p-4');
      assert.match(await applied(fix), /<b className="md:p-4 NEW">\{a\}<\/b><i className="p-4">/);
    });

    it('get a style that does not break its quotes', async () => {
      write({
        'a.html': `<style>h1 { top: 1px }</style>\n<h1 style="font-family: Arial; top:1px">A</h1><h2 style='font-family: Arial'>B</h2>`,
        'b.jsx': "<li style={{ fontSize: 13, lineHeight: 1.5, color: '#475569' }}>C</li>",
      });
      const [h1, h2] = [
        element('h1', { style: 'font-family: Arial; top:1px' }),
        element('h2', { style: 'font-family: Arial' }),
      ];
      const li = element('li', { style: 'font-size: 13px; line-height: 1.5; color: rgb(71, 85, 105);' }, 'C');
      assert.match(await applied(await restyle(h1, 'top', '1px', '2px')), /\{ top: 1px \}.*\n.* top:2px"/);
      const fonts = await Promise.all(
        [h1, h2].map((each) =>
          restyle({ ...each, text: each === h1 ? 'A' : 'B' }, 'font-family', 'Arial', '"Open Sans"'),
        ),
      );
      assert.deepEqual(
        fonts.map(({ edit }) => edit.newText),
        ["'Open Sans'", '"Open Sans"'],
      );
      const fixes = [
        restyle(li, 'font-size', '13px', '15px'),
        restyle(li, 'font-size', '13px', '1rem'),
        restyle(li, 'line-height', '1.5', '20px'),
        restyle(li, 'color', 'rgb(71, 85, 105)', '#000000'),
      ];
      assert.deepEqual(
        (await Promise.all(fixes)).map(({ edit }) => `${edit.oldText} ${edit.newText}`),
        ['13 15', "13 '1rem'", "1.5 '20px'", '#475569 #000000'],
      );
    });
  });
});
