import { runChecks } from './run-checks';

console.log('Checking live providers. Requests are billed to the keys in the environment.\n');
const { failed } = await runChecks(process.env, console.log);
process.exitCode = failed > 0 ? 1 : 0;
