import { describePlanProperties } from '../../support/plan-properties';

describe('the request plan', () => describePlanProperties({ seed: 1, numRuns: 120 }));
