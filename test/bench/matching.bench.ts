// How often `easel match` takes a planted fault out again in one call, and how long a call takes. With EASEL_BENCH_LOG
// it prints each case. EASEL_BENCH_ONLY is a pattern for the cases to run, and EASEL_BENCH_FLAGS goes to the program.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findChromium } from '../../scripts/editor/find-chromium';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { applyFixes, asJpeg, copySite, differing, launchJudge, plant, shoot } from '../support/matching';
import { bareEnvironment, cliIn, projectWithEasel, startProgram } from '../support/program';
import { type Figure, median } from './figure';

/** After which text, what is replaced, and by what. The last ones leave a declaration out, or use the wrong one. */
const FAULTS = [
  [':root', '#2f6f4f', '#3b7f68'],
  [':root', '#5c6b63', '#7d8580'],
  [':root', '--space-large: 24px', '--space-large: 32px'],
  ['body', '#f5f3ec', '#f1f1f1'],
  ['body', 'line-height: 1.5', 'line-height: 1.3'],
  ['.bar', '14px 40px', '14px 28px'],
  ['.bar', '#d8d4c6', '#aaaaaa'],
  ['.brand', 'font-weight: 700', 'font-weight: 400'],
  ['.button', '10px 18px', '7px 18px'],
  ['.button', 'border-radius: 8px', 'border-radius: 3px'],
  ['.page', '1040px', '1100px'],
  ['.hero', 'align-items: center', 'align-items: flex-start'],
  ['.eyebrow', '1.5px', '0.5px'],
  ['.eyebrow', 'uppercase', 'none'],
  ['h1', 'font-family: serif', 'font-family: sans-serif'],
  ['h1', '40px', '36px'],
  ['.search input', '300px', '260px'],
  ['.search input', '1px solid', '2px solid'],
  ['.photo', '16px', '6px'],
  ['.card {', 'padding: 24px', 'padding: 18px'],
  ['.card {', '0 4px 12px', '0 4px 4px'],
  ['.card {', '0.16', '0.3'],
  ['.card-title', '20px', '18px'],
  ['.badge', '#8a3a0e', '#b3541e'],
  ['.note', '0.7', '0.4'],
  ['.note', 'text-align: center', 'text-align: left'],
  ['.card p', 'var(--space-medium)', 'var(--space-small)'],
  ['.eyebrow', 'letter-spacing: 1.5px;', ''],
  ['.badge', 'border-radius: 4px;', ''],
  ['.search {', 'gap: var(--space-small);', ''],
  ['.card {', 'box-shadow: 0 4px 12px rgba(0, 0, 0, 0.16);', ''],
  ['.card.featured', 'border-top: 4px solid var(--accent);', ''],
];
const OTHER = 'by another renderer';
const FORMS = ['exact', 'at 3x', 'a JPEG at 2x', OTHER];

export default async function (): Promise<Figure[]> {
  const script = cliIn(await projectWithEasel());
  const [judge, other] = [await launchJudge(), await launchJudge(true)];
  const root = temporaryFolder();
  const [folder, home] = [join(root.path, 'site'), join(root.path, 'home')];
  mkdirSync(home);
  writeFileSync(join(home, 'config.json'), JSON.stringify({ browserPath: findChromium() }));
  copySite(folder);
  const goal = await shoot(judge, folder);
  const mockups = [
    goal,
    await shoot(judge, folder, { scale: 3 }),
    asJpeg(await shoot(judge, folder, { scale: 2 })),
    await shoot(other, folder, { scale: 2 }),
  ];

  const trial = async (form: number, fault?: string[]) => {
    copySite(folder);
    const name = form === 2 ? 'mockup.jpg' : 'mockup.png';
    writeFileSync(join(folder, name), mockups[form]);
    const line = fault && plant(folder, fault);
    const before = differing(goal, await shoot(judge, folder));
    const started = performance.now();
    const flags = process.env.EASEL_BENCH_FLAGS?.split(' ') ?? [];
    const { stdout, stderr } = await startProgram(script, ['match', name, 'index.html', '--json', ...flags], {
      cwd: folder,
      env: bareEnvironment(home),
    });
    const seconds = (performance.now() - started) / 1000;
    const { fixes, unexplained } = JSON.parse(stdout);
    applyFixes(folder, fixes);
    const after = differing(goal, await shoot(judge, folder));
    const isRestored = fault ? after <= 0.05 * before : fixes.length === 0;
    if (process.env.EASEL_BENCH_LOG) {
      const given = fixes.map((fix) => `${fix.selector} ${fix.property}: ${fix.to}`).join('; ');
      const left = unexplained.map(({ kind, selector }) => `${kind} ${selector}`).join('; ');
      console.error(
        `${isRestored ? 'ok  ' : 'MISS'} ${FORMS[form]}, ${fault?.join(' | ')}: ${before} -> ${after} px, ${seconds.toFixed(1)} s [${given}] [${left}]${stderr}`,
      );
    }
    return {
      form: FORMS[form],
      fault,
      isRestored,
      isWorse: after > before,
      isNamed: fixes.some((fix) => fix.line === line),
      seconds,
    };
  };

  const trials = [];
  const planned = [undefined, ...FAULTS].flatMap((fault, index) =>
    (fault ? [index % 3, 3] : [0, 1, 2, 3]).map((form) => ({ form, fault })),
  );
  for (const { form, fault } of planned)
    if (new RegExp(process.env.EASEL_BENCH_ONLY ?? '').test(`${FORMS[form]}, ${fault?.join(' | ')}`))
      trials.push(await trial(form, fault));
  await Promise.all([judge.close(), other.close()]);
  root.remove();

  const planted = trials.filter(({ fault }) => fault);
  const missed = (name: string, list: typeof trials, test: (each) => boolean, atMost?: number) => ({
    name: `${name}, of ${list.length}`,
    value: list.filter((each) => !test(each)).length,
    unit: 'missed',
    atMost: atMost === undefined ? undefined : Math.floor(atMost * list.length),
  });
  const times = trials.map(({ seconds }) => seconds);
  return [
    missed(
      'restored, from the same renderer',
      planted.filter(({ form }) => form !== OTHER),
      (each) => each.isRestored,
      0.15,
    ),
    missed(
      'restored, from another renderer',
      planted.filter(({ form }) => form === OTHER),
      (each) => each.isRestored,
      0.15,
    ),
    missed(
      'at its line',
      planted.filter(({ fault }) => fault[2] !== ''),
      (each) => each.isNamed,
      0.3,
    ),
    missed(
      'a right page left alone',
      trials.filter(({ fault }) => !fault),
      (each) => each.isRestored,
      0,
    ),
    missed('not made worse', planted, (each) => !each.isWorse, 0),
    { name: 'a call, median', value: median(times), unit: 's' },
    { name: 'a call, longest', value: Math.max(...times), unit: 's', atMost: 10 },
  ];
}
