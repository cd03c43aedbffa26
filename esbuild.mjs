// Builds dist/. `--production` minifies and leaves out source maps; `--watch` builds again on changes.
import { mkdirSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { bundle } from './scripts/build/bundle.mjs';
import { checkout } from './scripts/checkout.mjs';

const { values: options } = parseArgs({
  options: { production: { type: 'boolean' }, watch: { type: 'boolean' } },
});

async function build() {
  console.log('Build started');
  try {
    const metafile = await bundle(join(checkout, 'dist'), options);
    mkdirSync(join(checkout, 'out'), { recursive: true });
    writeFileSync(join(checkout, 'out', 'meta.json'), JSON.stringify(metafile));
    console.log('Build finished');
  } catch (error) {
    // esbuild has already printed its own errors.
    if (!error.errors) console.error(error);
    console.log('Build failed');
    process.exitCode = 1;
  }
}

let building = build();

if (options.watch) {
  let timer;
  const buildSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(() => (building = building.then(build)), 100);
  };
  for (const folder of ['src', 'media']) watch(join(checkout, folder), { recursive: true }, buildSoon);
}
