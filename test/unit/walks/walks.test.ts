import { walk, WALKED_MODELS } from './walk';

describe('a user who does anything at any moment', () => {
  for (const model of WALKED_MODELS) it(`gets what the screen says, with ${model}`, () => walk(model, 1, 60));
});
