import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { sha256 } from '../../src/base/hash';
import { inputHashOf } from '../../src/library/recipe';
import { png } from '../support/images';
import { bareEnvironment, builtEasel, startProgram } from '../support/program';
import { type Figure, median } from './figure';

const COUNTS = [0, 500, 5000];
/** From each source, each made from the one before. */
const CHAIN = 5;
const PICTURE = png({ width: 256, height: 256, noiseRows: 64 });

/** A folder whose files are all up to date. They differ by a tail that no reader of PNG looks at. */
function folderWith(count: number): string {
  const folder = temporaryFolder().path;
  const write = (path: string, content: Buffer | string) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
    return { path, hash: sha256(content), bytes: content.length };
  };
  const picture = (path: string) => write(path, Buffer.concat([PICTURE, Buffer.from(path)]));
  const assets = {};
  for (let first = 0; first < count; first += CHAIN) {
    let source = picture(`art/${first}.png`);
    for (let index = first; index < first + CHAIN; index++) {
      const call = { operation: 'save_media', input: { source: source.path, size: '256' } };
      const sources = { [source.path]: source.hash };
      const { path, ...file } = (source = picture(`public/${index % 40}/${index}.png`));
      assets[path] = { ...call, sources, inputHash: inputHashOf(call), ...file };
    }
  }
  write('.easel/recipes.json', JSON.stringify({ version: 2, assets }, null, 2));
  return folder;
}

/** Medians of seven runs of the program that ships, with the files in the page cache. The folders take turns. */
export default async function (): Promise<Figure[]> {
  const script = join(await builtEasel(), 'dist', 'cli.cjs');
  const env = bareEnvironment(temporaryFolder().path);
  const folders = COUNTS.map((count) => ({ count, cwd: folderWith(count), times: [] as number[] }));
  for (let run = 0; run < 7; run++) {
    for (const { count, cwd, times } of folders) {
      const start = performance.now();
      const { status, stderr } = await startProgram(script, ['build', '--check'], { cwd, env });
      times.push(performance.now() - start);
      assert.deepEqual(
        [status, stderr],
        [0, count ? `${count} files: ${count} up to date.\n` : '0 files.\n'],
      );
    }
  }
  const [none, some, many] = folders.map(({ times }) => median(times));
  const size = `${Math.round(PICTURE.length / 1000)} KB`;
  return [
    { name: 'easel build --check with no recipe', value: none, unit: 'ms' },
    { name: `Beyond that, 500 recipes of ${size} files`, value: some - none, unit: 'ms', atMost: 1000 },
    { name: '5,000 recipes, against 500', value: (many - none) / (some - none), unit: '×', atMost: 12 },
  ];
}
