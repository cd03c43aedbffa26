let isLong = false;

/** For `fc.assert`: the same few runs in `npm test`, and many with a new seed in `npm run soak`. */
export function runs(quick: number) {
  return isLong ? { numRuns: quick * 30 } : { seed: 1, numRuns: quick };
}

export function makeRunsLong() {
  isLong = true;
}
