import { checkDamagedLogs } from './damaged-logs';
import { checkKills } from './kills';
import { checkMixedOperations } from './mixed-operations';

describe('a session under random use', function () {
  this.timeout(180_000);

  it('shows what its model shows, and what its log on disk holds', () =>
    checkMixedOperations({ seed: 4, numRuns: 3, length: 30 }));

  it('opens after any damage, and goes on itself or as a copy', () =>
    checkDamagedLogs({ seed: 4, numRuns: 30 }));

  it('loses no finished entry and no picture in 10 kills', () => checkKills(4, 10));
});
