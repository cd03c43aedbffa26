import assert from 'node:assert/strict';
import { VEO } from '../support/provider/videos';
import { checkHistories, EVERY_MODEL } from '../unit/promises/histories';
import { checkJobHistories, EFFECTS, playJobHistory } from '../unit/promises/job-histories';

const seed = Number(process.env.EASEL_SEED ?? Math.floor(Math.random() * 1e9));
const HISTORIES = 10_000;

describe(`10,000 histories against a server that misbehaves, with EASEL_SEED=${seed}`, function () {
  this.timeout(0);
  for (const [index, model] of EVERY_MODEL.entries()) {
    it(`keep the promises: ${model}`, () =>
      checkHistories(model, { seed: seed + index, numRuns: HISTORIES / EVERY_MODEL.length }));
  }
});

describe(`jobs, with EASEL_SEED=${seed}`, function () {
  this.timeout(0);
  it('survive a kill before each of their effects', async () => {
    let at = 1;
    while (await playJobHistory({ model: VEO, kills: [at], waiters: 1 + (at % 2) })) at++;
    assert.ok(at <= EFFECTS.order, `the random histories do not reach effect ${at}`);
  });
  it('survive 300 random histories', () => checkJobHistories({ seed, numRuns: 300 }));
});
