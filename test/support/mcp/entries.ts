import { join } from 'node:path';

/** An entry that runs the scripted server, also from inside the editor, given the `checkout` there. */
export function scriptedEntry(env: Record<string, unknown> = {}, checkout = process.cwd()) {
  return {
    command: process.execPath,
    args: [join(checkout, 'test/support/mcp/stdio-server.mjs')],
    env: { ELECTRON_RUN_AS_NODE: '1', ...env },
  };
}
