import { checkHistories, EVERY_MODEL } from './histories';

describe('random histories, against a server that misbehaves', () => {
  for (const [seed, model] of EVERY_MODEL.entries())
    it(`keep the promises after every step: ${model}`, () => checkHistories(model, { seed, numRuns: 2 }));
});
