import { checkDamagedLogs } from '../unit/sessions/damaged-logs';
import { checkKills } from '../unit/sessions/kills';
import { checkMixedOperations } from '../unit/sessions/mixed-operations';

const seed = Number(process.env.EASEL_SEED ?? Math.floor(Math.random() * 1e9));

describe(`history, with EASEL_SEED=${seed}`, function () {
  this.timeout(30 * 60_000);

  it('matches its model through 5,000 operations', () =>
    checkMixedOperations({ seed, numRuns: 100, length: 50 }));

  it('goes on after 2,000 kinds of damage', () => checkDamagedLogs({ seed, numRuns: 2000 }));

  it('loses nothing in 1,000 kills', async () => {
    for (let store = 0; store < 40; store++) await checkKills(seed + store, 25);
  });
});
