// `npm run bench`, or with parts of file names some benchmarks alone. Prints each figure beside its target.
import { readdirSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { openEditors } from '../support/editor/editor';
import type { Figure } from './figure';

const wanted = process.argv.slice(2);
const files = readdirSync(import.meta.dirname)
  .filter((name) => name.endsWith('.bench.ts'))
  .filter((name) => wanted.length === 0 || wanted.some((part) => name.includes(part)));

function lineFor({ name, value, unit, atMost }: Figure): string {
  const figure = `${Number(value.toPrecision(value >= 1000 ? 4 : 3))} ${unit}`;
  const target =
    atMost === undefined
      ? ''
      : `at most ${Number(atMost.toPrecision(4))}${value <= atMost ? '' : '   MISSED'}`;
  return `  ${name.padEnd(64)} ${figure.padStart(14)}   ${target}`.trimEnd();
}

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
let isSound = files.length > 0;
for (const file of files) {
  console.log(`\n${file.replace('.bench.ts', '')}`);
  try {
    const figures: Figure[] = await (await import(`./${file}`)).default();
    for (const figure of figures) console.log(lineFor(figure));
  } catch (error) {
    console.error(error);
    isSound = false;
  }
  await Promise.all([...openEditors].map((editor) => editor.close()));
}
if (files.length === 0) console.error(`No benchmark is named like ${wanted.join(' or ')}.`);
process.stdout.write('', () => process.exit(isSound ? 0 : 1));
