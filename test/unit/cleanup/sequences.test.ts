import { checkSequences } from './sequences';

describe('any sequence of generate, fork, delete, edit, rename, clean and restore', () => {
  it('removes nothing that is referenced or is not Easel’s', () =>
    checkSequences({ seed: 5, numRuns: 10 })).timeout(120_000);
});
