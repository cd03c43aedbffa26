import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { bareEnvironment, cliIn, projectWithEasel, startProgram } from '../support/program';
import { OMNI, paddedClip, sampleClip, startVideoService, VEO } from '../support/provider/videos';
import { type Figure, MB, median } from './figure';

/** The peak memory of `easel video` for a clip of 100 MB, above that for one of 0.1 MB. Medians of three. */
export default async function (): Promise<Figure[]> {
  const [videos, script] = [await startVideoService(), cliIn(await projectWithEasel())];
  async function peakFor(clip: Buffer, model: string) {
    const [home, folder] = [temporaryFolder(), temporaryFolder()];
    const [preload, report] = [join(home.path, 'peak.cjs'), join(home.path, 'peak')];
    writeFileSync(join(home.path, 'config.json'), JSON.stringify({ providers: videos.settings }));
    // Not `maxRSS`, which on Linux starts at the peak of the parent.
    writeFileSync(
      preload,
      `process.on('exit', () => { const fs = require('fs'); fs.writeFileSync(${JSON.stringify(report)}, fs.readFileSync('/proc/self/status')); })`,
    );
    videos.clip = clip;
    const env = { ...bareEnvironment(home.path), ...videos.env, NODE_OPTIONS: `--require ${preload}` };
    const { status, stderr } = await startProgram(
      script,
      ['video', 'A fox', '--path', 'a.mp4', '--model', model],
      {
        cwd: folder.path,
        env,
      },
    );
    assert.deepEqual([status, statSync(join(folder.path, 'a.mp4')).size], [0, clip.length], stderr);
    const kilobytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(report, 'utf8'))[1]);
    for (const each of [home, folder]) each.remove();
    return (kilobytes * 1024) / MB;
  }
  videos.isInline = true;
  const [large, figures] = [paddedClip(100 * MB), []];
  for (const [model, how] of [
    [VEO, 'from a link'],
    [OMNI, 'as base64 in a reply'],
  ]) {
    const added = [];
    for (let run = 0; run < 3; run++)
      added.push((await peakFor(large, model)) - (await peakFor(sampleClip(), model)));
    figures.push({
      name: `Memory that a clip of 100 MB adds, ${how}`,
      value: median(added),
      unit: 'MB',
      atMost: 50,
    });
  }
  await videos.close();
  return figures;
}
