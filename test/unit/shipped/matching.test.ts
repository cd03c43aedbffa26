import assert from 'node:assert/strict';
import { magick } from '../../support/judges';
import {
  applyFixes,
  asJpeg,
  copySite,
  differing,
  launchJudge,
  plant,
  type Shot,
  shoot,
} from '../../support/matching';
import { useProgram } from '../../support/program';

describe('easel match', function () {
  this.timeout(240_000);
  const program = useProgram();
  let judge;
  before(async () => (judge = await launchJudge()));
  after(() => judge.close());
  beforeEach(() => copySite(program.folder));

  const shot = (how?: Shot) => shoot(judge, program.folder, how);
  const change = (...fault: string[]) => plant(program.folder, fault);
  /** A busy machine must not cut the search short. */
  async function match(mockup: Buffer, ...flags: string[]) {
    program.write('mockup', mockup);
    const { status, stdout, stderr } = await program.run(
      'match',
      'mockup',
      'index.html',
      '--json',
      '--seconds',
      '120',
      ...flags,
    );
    assert.equal(status, 0, stdout + stderr);
    return JSON.parse(stdout);
  }
  const listed = (fixes) =>
    fixes
      .map(({ line, selector, property, to }) => `${line ?? 'new'} ${selector} { ${property}: ${to} }`)
      .sort();

  it('names each cause at its line, in a JPEG at twice the size, and edits nothing', async () => {
    const [goal, mockup] = [await shot(), asJpeg(await shot({ scale: 2 }))];
    const lines = [
      change(':root', '#2f6f4f', '#3b7f68'),
      change('.bar', '14px 40px', '20px 40px'),
      change('.card {', '12px', '4px'),
      change('.card-title', '20px', '18px'),
      change('.brand', '700', '400'),
    ];
    const planted = program.read('site.css');
    const { fixes, unexplained, differingShare, shareAfter } = await match(mockup);
    const wanted = [
      ':root { --primary: COLOUR }',
      '.bar { padding: 14px 40px }',
      '.card { border-radius: 12px }',
      '.card-title { font-size: 20px }',
      '.brand { font-weight: 700 }',
    ];
    // A JPEG has a colour only to a level or so, which the last comparison allows.
    assert.deepEqual(
      listed(fixes).map((fix) => fix.replace(/#\w{6}/, 'COLOUR')),
      wanted.map((fix, index) => `${lines[index]} ${fix}`).sort(),
    );
    assert.deepEqual([unexplained, program.read('site.css')], [[], planted]);
    assert.ok(differingShare > 0.05 && shareAfter < 0.001, `${differingShare} and then ${shareAfter}`);
    applyFixes(program.folder, fixes);
    assert.equal(differing(goal, await shot()), 0);
  });

  it('declares what is left out, and reads a thin border, a font and a tight badge', async () => {
    change('.badge', '3px 10px', '0 4px');
    const goal = await shot();
    change('.search {', 'gap: var(--space-small);', '');
    change('.card {', 'box-shadow: 0 4px 12px rgba(0, 0, 0, 0.16);', '');
    change('.card.featured', 'border-top: 4px solid var(--accent);', '');
    const lines = [
      change('.search input', '1px solid', '2px solid'),
      change('h1', 'serif', 'sans-serif'),
      change('.badge', '#fbe8d9', '#d9e8fb'),
    ];
    const { fixes } = await match(goal);
    assert.deepEqual(
      listed(fixes),
      [
        `${lines[0]} .search input { border: 1px solid #b9b4a2 }`,
        `${lines[1]} h1 { font-family: serif }`,
        `${lines[2]} .badge { background: #fbe8d9 }`,
        'new .card { box-shadow: 0 4px 12px rgba(0, 0, 0, 0.16) }',
        'new .featured { border-top: 4px solid var(--accent) }',
        'new .search { gap: var(--space-small) }',
      ].sort(),
    );
  });

  it('reads sizes from icons, also under a badge, from a logo and from a cover photo', async () => {
    program.write(
      'photo.png',
      magick(['-seed', '1', '-size', '640x640', 'plasma:', '-blur', '0x1', 'png:-']),
    );
    program.write(
      'logo.png',
      magick([
        '-size',
        '300x60',
        'xc:none',
        '-draw',
        'polygon 0,0 90,60 150,10 220,50 300,0 300,60 0,40',
        'png:-',
      ]),
    );
    const write = (size: string, padding: string, logo: string, height: string) => {
      const link = (count: number) => `<a><i></i><b>${count}</b></a>`;
      program.write(
        'index.html',
        `<!doctype html><link rel="stylesheet" href="site.css"><nav>${link(3)}${link(7)}<a>Sign out</a></nav>
        ${['Trails', 'Huts', 'Journal'].map((name) => `<p><em></em>${name}</p>`).join('')}<div><img src="logo.png"></div><header></header>`,
      );
      program.write(
        'site.css',
        `body { font-family: sans-serif } nav { display: flex; justify-content: end } a { position: relative }
        a { padding: 0 ${padding} }
        em { font-size: ${size} }
        div { height: 60px } img { height: ${logo} }
        header { height: ${height}; background: url(photo.png) center / cover }
        i::before { content: '@' } em::before { content: '&%' } i, em { display: inline-block; font-style: normal }
        b { position: absolute; right: 4px; top: 0; padding: 0 3px; background: #c00; color: #fff; font-size: 11px }`,
      );
    };
    write('1.35rem', '12px', '32px', '720px');
    const goal = await shot({ scale: 2 });
    write('1.15rem', '8px', '26px', '700px');
    const { fixes } = await match(goal);
    assert.deepEqual(listed(fixes), [
      '2 a { padding: 0 12px }',
      '3 em { font-size: 1.35rem }',
      '4 img { height: 32px }',
      '5 header { height: 720px }',
    ]);
  });

  const INDIRECT = {
    'a column whose lines are about to wrap': {
      body: `<main><section>${['Huts', 'Peaks', 'Lakes', 'Passes', 'Woods'].map((name) => `<p><b>${name}</b><b>${name.length} walks</b></p>`).join('')}</section></main>`,
      css: `main { width: 300px; box-sizing: border-box; background: #fed } section { background: #cde }
        p { display: flex; flex-wrap: wrap } b { width: 137px }`,
      fault: ['main', 'padding-right', '12px', '24px'],
    },
    'a box out of sight, around centred content': {
      body: '<main><p>Trails</p><h1>Over the hills</h1><p>Huts</p><h2>Nine walks</h2><p>Journal</p></main>',
      css: 'h1 { text-align: center } h2 { text-align: right }',
      fault: ['main', 'padding-right', '24px', '40px'],
    },
    'an SVG that keeps its shape in a wider box': {
      body: '<nav><b>Trails</b><span>Sign out</span><img src="peak.svg"></nav><h1>Huts</h1>',
      css: 'nav { display: flex; justify-content: end; gap: 16px; padding-right: 16px } img { height: 32px; border-radius: 50% }',
      fault: ['img', 'width', '32px', '44px'],
    },
    ...Object.fromEntries(
      ['left', '4px 0', 'right 24px top 0', 'max(4px, 50%) 0'].map((position) => [
        `a picture that is contained at ${position}`,
        {
          body: '<nav><b>Trails</b><img src="peak.svg"><span>Sign out</span></nav><h1>Huts</h1>',
          css: `nav { display: flex; gap: 8px } img { height: 32px; object-fit: contain; object-position: ${position} }`,
          fault: ['img', 'width', '64px', '96px'],
        },
      ]),
    ),
    'letters that are spaced far too widely': {
      body: '<h1>Trails</h1><h2>OVER THE HILLS</h2><p>Nine walks</p>',
      css: 'h2 { font-size: 16px }',
      fault: ['h2', 'letter-spacing', '1px', '5px'],
    },
  };
  for (const [cause, { body, css, fault }] of Object.entries(INDIRECT))
    it(`finds the cause in ${cause}`, async () => {
      const [selector, property, right, wrong] = fault;
      const write = (value: string) =>
        program.write(
          'site.css',
          `${selector} { ${property}: ${value} }\nbody { font-family: sans-serif }\n${css}`,
        );
      program.write('index.html', `<!doctype html><link rel="stylesheet" href="site.css">${body}`);
      program.write(
        'peak.svg',
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><circle cx="4" cy="4" r="4" fill="#cde"/><path d="M2 6l2-4 2 4z" fill="#2f6f4f"/><circle cx="5" cy="2" r="1" fill="#c60"/></svg>',
      );
      write(right);
      const goal = await shot();
      write(wrong);
      assert.deepEqual(listed((await match(goal)).fixes), [`1 ${selector} { ${property}: ${right} }`]);
    });

  it('tells apart two faults that widen the same gaps, of which neither alone puts one right', async () => {
    const links = ['Trails', 'Huts', 'Journal'].map((name) => `<li><a>${name}</a></li>`).join('');
    program.write(
      'index.html',
      `<!doctype html><link rel="stylesheet" href="site.css"><nav><b>Hills</b><ul>${links}</ul></nav><h1>Nine walks</h1>`,
    );
    const write = (margin: string, padding: string) =>
      program.write(
        'site.css',
        `li { margin-left: ${margin} }
        a { padding-right: ${padding} }
        body { font-family: sans-serif } nav, ul { display: flex; justify-content: space-between; list-style: none } a { display: block }`,
      );
    write('4px', '16px');
    const goal = await shot();
    write('15px', '20px');
    assert.deepEqual(listed((await match(goal)).fixes), [
      '1 li { margin-left: 4px }',
      '2 a { padding-right: 16px }',
    ]);
  });

  it('gives a right page no fix, although another renderer drew the mockup', async () => {
    // Edges on half pixels, small white text, and words that the window cuts off are where the two differ most.
    change('.page', '1040px', '1041px');
    change('.card {', 'padding: 24px;', 'padding: 24px; border: 1px solid #ccc;');
    change('.badge', 'background: #fbe8d9;\n  color: #8a3a0e;', 'background: #e74a3b;\n  color: #fff;');
    change('.footer', '80px 40px 160px', '84px 40px 160px');
    const other = await launchJudge(true);
    const mockup = await shoot(other, program.folder, { scale: 2 }).finally(() => other.close());
    assert.ok(differing(mockup, await shot({ scale: 2 })) > 10_000);
    const { fixes, unexplained } = await match(mockup);
    assert.deepEqual([fixes, unexplained], [[], []]);
  });

  it('reports other content as such, and does not bend the page around it', async () => {
    const mockup = await shot();
    change('', 'Find a trail', 'Search all of our trails', 'index.html');
    change('', 'From 410', 'From 470', 'index.html');
    change('', '<p class="eyebrow">New this season</p>', '', 'index.html');
    change('', '<a href="#">Huts', '<a href="#" id="more">Gift vouchers</a><a href="#">Huts', 'index.html');
    change('', '#cfe6f2', '#40305a', 'hills.svg');
    const line = change('.badge', '#fbe8d9', '#d9e8fb');
    const { fixes, unexplained } = await match(mockup);
    assert.deepEqual(listed(fixes), [`${line} .badge { background: #fbe8d9 }`]);
    assert.deepEqual(
      unexplained.map(({ kind, selector }) => `${kind} ${kind === 'missing' ? '' : selector}`).sort(),
      ['extra #more', 'missing ', 'picture .photo', 'text .featured .button', 'text button.button'],
    );
  });

  it("adds a narrower rule where not all of a rule's elements gain, with the project's variables", async () => {
    const css = program.read('site.css');
    program.write('site.css', `${css}.featured .button { background-color: var(--accent) }`);
    const goal = await shot();
    program.write('site.css', css);
    const line = change('.search {', 'var(--space-small)', 'var(--space-large)');
    const { fixes } = await match(goal);
    assert.deepEqual(listed(fixes), [
      `${line} .search { gap: var(--space-small) }`,
      'new .featured .button { background-color: var(--accent) }',
    ]);
    applyFixes(program.folder, fixes);
    assert.equal(differing(goal, await shot()), 0);
  });

  it("changes Tailwind's classes and theme, also where one line makes cards that differ by a class", async () => {
    const write = (brand: string, channels: string, padding: string, size: string, space: number) => {
      const color = (property: string, name: string) =>
        `.${name}-brand { --tw-${name}-opacity: 1; ${property}: rgb(${channels} / var(--tw-${name}-opacity)) }`;
      program.write(
        'tailwind.config.js',
        `export default { theme: { extend: { colors: { brand: '${brand}' } } } };`,
      );
      program.write('input.css', '@tailwind utilities;');
      program.write(
        'output.css',
        `* { margin: 0; font-family: sans-serif } .m-4 { margin: 1rem } .border { border: 1px solid #ccc } .w-64 { width: 16rem }
        .flex { display: flex } .gap-4 { gap: 1rem !important } .gap-6 { gap: 1.5rem !important }
        .p-4 { padding: 1rem } .p-6 { padding: 1.5rem } .text-white { color: #fff }
        .text-base { font-size: 1rem; line-height: 1.5rem } .text-xl { font-size: 1.25rem; line-height: 1.75rem }
        .space-y-${space} > :not([hidden]) ~ :not([hidden]) { --tw-space-y-reverse: 0;
          margin-top: calc(${space / 4}rem * calc(1 - var(--tw-space-y-reverse))); margin-bottom: calc(${space / 4}rem * var(--tw-space-y-reverse)) }
        ${color('color', 'text')} ${color('background-color', 'bg')} ${color('border-color', 'border')}`,
      );
      program.write(
        'index.html',
        `<!doctype html><link rel="stylesheet" href="output.css"><body><script>
        for (const name of ['Starter plan', 'Team plan', 'Business plan']) document.write(\`
          <section class="m-4 w-64 border ${padding} \${name === 'Team plan' ? 'border-brand' : ''}">
          <h2 class="${size} text-brand">\${name}</h2><p class="bg-brand text-white">Start today</p></section>\`);
        </script><div class="space-y-${space}"><h3>Questions</h3><p>Write to us</p><div>or call</div></div>
        <nav class="flex gap-${space}"><a>Imprint</a><a>Privacy</a></nav>`,
      );
    };
    write('#4e73df', '78 115 223', 'p-6', 'text-base', 6);
    const goal = await shot();
    write('#3b5bb5', '59 91 181', 'p-4', 'text-xl', 4);
    const { fixes } = await match(goal);
    assert.deepEqual(fixes.map(({ file, edit }) => `${file} ${edit?.oldText} ${edit?.newText}`).sort(), [
      'index.html gap-4 gap-6',
      'index.html p-4 p-6',
      'index.html space-y-4 space-y-6',
      'index.html text-xl text-base',
      'tailwind.config.js #3b5bb5 #4e73df',
    ]);
  });

  it('finds the component that a mockup shows, and its scale', async () => {
    const mockup = await shot({ selector: '.featured', scale: 2 });
    const line = change('.card-title', '12px 0 4px', '20px 0 4px');
    change('.bar', '14px 40px', '30px 40px');
    const { fixes, component, mockupScale } = await match(mockup);
    assert.deepEqual(
      [listed(fixes), component, mockupScale],
      [[`${line} .card-title { margin: 12px 0 4px }`], '.featured', 2],
    );
  });

  it("matches a phone's whole page, in the state that the steps leave", async () => {
    const toggle = `<script>document.querySelector('.quiet').onclick = () => !document.body.classList.toggle('wide')</script>`;
    program.write('index.html', program.read('index.html') + toggle);
    program.write('site.css', `${program.read('site.css')}.wide .footer h2 { margin-bottom: 30px }`);
    change('', '<body>', '<body class="wide">', 'index.html');
    const mockup = await shot({ viewport: { width: 390, height: 844 }, scale: 3, fullPage: true });
    change('', '<body class="wide">', '<body>', 'index.html');
    const line = change('.wide', '30px', '20px');
    // A second click would take the class off again.
    const { fixes } = await match(mockup, '--device', 'phone', '--steps', '[{"click":".quiet"}]');
    assert.deepEqual(listed(fixes), [`${line} .wide .footer h2 { margin-bottom: 30px }`]);
  });

  it('says what to give when a picture is of neither the page nor a part of it', async () => {
    program.write('other.png', magick(['-size', '500x300', 'pattern:checkerboard', 'png:-']));
    const { isError, text } = await program.call('match_page', { mockup: 'other.png', url: 'index.html' });
    assert.ok(isError);
    assert.match(text, /500x300.*no part of the page looks like it\. Give the viewport/);
  });
});
