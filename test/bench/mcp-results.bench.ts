import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as delay } from 'node:timers/promises';
import { png } from '../support/images';
import { Workbench } from '../unit/mcp/workbench';
import { type Figure, MB, median } from './figure';

const RESULTS = {
  'a picture': () => {
    const data = png({ width: 3600, height: 2700, noiseRows: 2700 }).toString('base64');
    return { content: [{ type: 'image', mimeType: 'image/png', data }] };
  },
  text: () => ({
    content: [{ type: 'text', text: '12:00:01 GET "/café" took 12 ms, and all is well\n'.repeat(800_000) }],
  }),
  'structured JSON': () => {
    const rows = Array.from({ length: 400_000 }, (_, id) => ({ id, name: `row ${id}`, tags: ['a', 'b'] }));
    return { content: [{ type: 'text', text: JSON.stringify({ rows }) }], structuredContent: { rows } };
  },
};

/** In a process of its own, since its work would count as Easel's. */
async function httpServer(style: string) {
  const script = `const { ScriptedHttpServer } = await import('./test/support/mcp/http-server.ts');
    console.log((await ScriptedHttpServer.start('${style}')).url);`;
  const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script]);
  const [url] = await once(child.stdout, 'data');
  return { child, entry: { url: String(url).trim() } };
}

/** From the call to the stored payload. Medians of three. */
export default async function (): Promise<Figure[]> {
  const bench = new Workbench();
  const [json, events] = await Promise.all([httpServer('json'), httpServer('stream')]);
  bench.settings = { stdio: bench.entry(), json: json.entry, events: events.entry };
  await bench.turn();
  const figures: Figure[] = [];
  for (const [name, make] of Object.entries(RESULTS)) {
    const file = bench.context.write('result.json', JSON.stringify(make()));
    for (const server of Object.keys(bench.settings)) {
      const [blocks, times] = [[], []];
      for (let run = 0; run < 3; run++) {
        const delays = monitorEventLoopDelay({ resolution: 1 });
        delays.enable();
        await delay(10);
        const start = performance.now();
        assert.ok((await bench.run(`${server}__reply`, { file })).payload);
        times.push(performance.now() - start);
        await delay(10);
        delays.disable();
        blocks.push(delays.max / 1e6);
      }
      const what = `${Math.round(statSync(file).size / MB)} MB of ${name}, over ${server}`;
      figures.push(
        { name: `Longest block for ${what}`, value: median(blocks), unit: 'ms', atMost: 50 },
        { name: 'The whole call', value: median(times), unit: 'ms' },
      );
    }
  }
  await bench.servers.dispose();
  for (const { child } of [json, events]) child.kill();
  return figures;
}
