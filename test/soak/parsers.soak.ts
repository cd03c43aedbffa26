import { makeRunsLong } from '../support/fuzzing';

import '../unit/request/plan.test';
import '../unit/imaging/sniff.test';
import '../unit/library/names.test';
import '../unit/providers/chat.test';
import '../unit/mcp/payload.test';
import '../unit/tools/searching.test';

makeRunsLong();
