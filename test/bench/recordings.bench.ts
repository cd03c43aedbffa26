import { startCodeServer } from '../../scripts/editor/code-server';
import { capturePage } from '../../src/tools/capture-page';
import { photo } from '../support/artwork';
import { createSandbox } from '../support/editor/sandbox';
import { magick } from '../support/judges';
import { startSite } from '../support/site';
import { testBrowser, TestToolContext, textOf } from '../support/tool-context';
import { type Figure, MB, sum } from './figure';

const card = (number: number) =>
  `<article id="a${number}"><img src="/${number % 6}.jpg"><h2>Heading ${number}</h2><p>Some lines of text about it, long enough to wrap in a card.</p>` +
  '<button onclick="view.showModal()">Open</button></article>';
const SHOP =
  '<!doctype html><style>body{font:16px sans-serif}main{display:grid;grid:auto/repeat(4,1fr);gap:24px}img{width:100%}' +
  `article{padding:16px;box-shadow:0 2px 8px #0003}</style><main>${Array.from({ length: 24 }, (_, number) => card(number)).join('')}</main>` +
  '<dialog id="view"><img src="/0.jpg"><form method="dialog"><button>Close</button></form></dialog>';

/** Walks at 1280x800 through an application and through a page of photographs. ImageMagick tells their length. */
export default async function (): Promise<Figure[]> {
  const photos = [0, 1, 2, 3, 4, 5].map(async (number) => [
    `/${number}.jpg`,
    await photo(600, 400, number + 1)
      .jpeg()
      .toBuffer(),
  ]);
  const site = await startSite({ '/': SHOP, ...Object.fromEntries(await Promise.all(photos)) });
  const server = await startCodeServer({ ...createSandbox({}), args: ['--disable-workspace-trust'] });
  const walks = {
    'code-server: sign in, two menus and a view': {
      url: server.origin,
      steps: [
        { fill: '[type=password]', text: server.password },
        { press: 'Enter' },
        { click: '.menubar-menu-button' },
        { click: '.monaco-menu >>> text=View' },
        { click: '.monaco-menu >>> text=Search' },
      ],
    },
    'photographs: a dialog and two scrolls': {
      url: site.origin,
      steps: [
        { click: '#a1 button' },
        { click: 'text=Close' },
        { scrollTo: '#a12' },
        { scrollTo: '#a23' },
        { click: '#a23 button' },
      ],
    },
  };

  const figures: Figure[] = [];
  const limits = { loadMs: 120_000, elementMs: 120_000, settleMs: 4000, totalMs: 240_000, stepsMs: 240_000 };
  try {
    for (const [name, walk] of Object.entries(walks)) {
      for (const path of ['a.gif', 'a.webp']) {
        const context = new TestToolContext();
        const result = await context.call(capturePage(limits), { ...walk, record: true, path });
        if (result.isError) throw new Error(textOf(result));
        const file = context.read(path);
        const delays = String(magick(['-ping', '-', '-format', '%T ', 'info:'], file))
          .trim()
          .split(' ');
        const seconds = sum(delays.map(Number)) / 100;
        const label = `${name}, ${path.slice(2)}, ${seconds.toFixed(1)} s`;
        figures.push({ name: label, value: file.length / MB, unit: 'MB', atMost: seconds / 5 });
      }
    }
  } finally {
    await Promise.all([testBrowser.close(), site.close(), server.stop()]);
  }
  return figures;
}
