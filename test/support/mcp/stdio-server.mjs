/**
 * The scripted MCP server over stdio: `node stdio-server.mjs`. script.mjs has its tools. By environment:
 * MCP_STARTS names a file that gets a line at each start, MCP_OPTIONS is JSON for `conversation`, and
 * MCP_BROKEN names a file whose text, while it exists, makes the server `exit` or stay `silent` at its start.
 */
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { conversation } from './script.mjs';

const { MCP_STARTS, MCP_OPTIONS = '{}', MCP_BROKEN = '' } = process.env;
if (MCP_STARTS) appendFileSync(MCP_STARTS, `${process.pid}\n`);
const broken = existsSync(MCP_BROKEN) && readFileSync(MCP_BROKEN, 'utf8');
if (broken === 'exit') process.exit(2);

const receive = conversation({ ...JSON.parse(MCP_OPTIONS), die: () => process.exit(3), log: console.error });
console.log('A banner where it does not belong');
createInterface({ input: process.stdin })
  .on(
    'line',
    (line) => broken || receive(JSON.parse(line), (message) => console.log(JSON.stringify(message))),
  )
  .on('close', () => process.exit(0));
