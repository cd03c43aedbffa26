import { setTimeout as sleep } from 'node:timers/promises';
import { photo } from '../support/artwork';
import { startSite } from '../support/site';
import { pictureIn, type Server, startEasel, startPlaywright, timeOf } from './browser-servers';
import { type Figure, median } from './figure';

/** Each is a new server, and so a new browser. */
const STARTS = 5;
/** Warm ones, after each start. */
const ROUNDS = 3;
/** Far less than a model takes between two calls. */
const PAUSE_MS = 700;

const CARD =
  '<article><img src="/photo.jpg"><h2>A heading</h2><p>Some lines of text about it, long enough to wrap in a card.</p></article>';
const PAGE = `<!doctype html><link rel="stylesheet" href="/app.css"><h1></h1><main>${CARD.repeat(12)}</main><script src="/app.js"></script>`;
const CSS =
  'body{font:16px sans-serif}main{display:grid;grid:auto/repeat(4,1fr);gap:24px}img{width:100%}article{padding:16px;box-shadow:0 2px 8px #0003}';

/** Both load the page anew and give its picture, in turns, on the same browser program. */
export default async function (): Promise<Figure[]> {
  let version = 0;
  const site = await startSite({
    '/': PAGE,
    '/app.css': (_, response) => response.writeHead(200, { 'content-type': 'text/css' }).end(CSS),
    // No two captures are alike, so that each is stored.
    '/app.js': (_, response) =>
      response.end(`document.querySelector('h1').textContent = 'Version ${++version}'`),
    '/photo.jpg': await photo(600, 400).jpeg().toBuffer(),
  });
  const tools = {
    easel: {
      start: startEasel,
      capture: async (server: Server) => pictureIn(await server.call('capture_page', { url: site.origin })),
    },
    playwright: {
      start: startPlaywright,
      async capture(server: Server) {
        await server.call('browser_navigate', { url: site.origin });
        return pictureIn(await server.call('browser_take_screenshot', { type: 'png' }));
      },
    },
  };
  const first = { easel: [], playwright: [] };
  const warm = { easel: [], playwright: [] };
  for (let start = 0; start < STARTS; start++) {
    const servers = { easel: await tools.easel.start(), playwright: await tools.playwright.start() };
    for (let round = 0; round <= ROUNDS; round++) {
      for (const [name, { capture }] of Object.entries(tools)) {
        await sleep(PAUSE_MS);
        (round === 0 ? first : warm)[name].push(await timeOf(() => capture(servers[name])));
      }
    }
    await Promise.all([servers.easel.close(), servers.playwright.close()]);
  }
  await site.close();
  return Object.entries({ warm, 'the first': first }).flatMap(([when, { easel, playwright }]) => [
    { name: `capture_page, ${when}`, value: median(easel), unit: 'ms', atMost: median(playwright) },
    {
      name: `@playwright/mcp, ${when}: navigate and take a screenshot`,
      value: median(playwright),
      unit: 'ms',
    },
  ]);
}
