import { checkSequences } from '../unit/cleanup/sequences';

describe('long runs of generate, fork, delete, edit, rename, clean and restore', () => {
  it('remove nothing that is referenced or is not Easel’s', () => checkSequences({ numRuns: 300 })).timeout(
    0,
  );
});
