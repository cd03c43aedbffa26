import { describeNameProperties } from '../support/name-properties';
import { describePlanProperties } from '../support/plan-properties';

describe('the request plan, with new seeds', () => describePlanProperties({ numRuns: 3000 }));
describe('names, with new seeds', () => describeNameProperties({ numRuns: 30_000 }));
