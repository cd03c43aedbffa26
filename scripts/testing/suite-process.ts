// The process of one suite. Each has its own, so that a crash or a leaked handle stays there.
import { describeFailure } from '../editor/programs';

try {
  const { runSuite } = await import(`./${process.argv[2]}-suite.ts`);
  await runSuite();
} catch (error) {
  console.error(describeFailure(error));
  process.exitCode = 1;
}
// Writes to a pipe can still be queued, and exiting would drop them.
process.stdout.write('', () => process.exit());
