import { makeRunsLong } from '../support/fuzzing';

import '../unit/shipped/lossy.test';

makeRunsLong();
