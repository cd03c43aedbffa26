import { checkJobHistories } from './job-histories';

describe('random histories of a job, with kills', function () {
  this.timeout(180_000);
  for (const seed of [1, 2, 3, 4])
    it(`lose nothing and pay once: ${seed}`, () => checkJobHistories({ seed, numRuns: 1 }));
});
