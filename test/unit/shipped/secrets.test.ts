import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { svg } from '../../support/images';
import { useProgram } from '../../support/program';
import { PRIVATE_KEY } from '../../support/secrets';

describe('the shipped program, and a key in a file with an ordinary name', () => {
  const program = useProgram();

  it('neither copies, draws nor replaces it for an agent', async () => {
    program.write('notes.txt', PRIVATE_KEY);
    program.write('key.svg', `<svg xmlns="http://www.w3.org/2000/svg"><text>${PRIVATE_KEY}</text></svg>`);
    program.write('a.svg', svg({ width: 8, height: 8 }));
    const calls = [
      ['save_media', { source: 'notes.txt', path: 'copy.txt' }],
      ['view_media', { source: 'key.svg' }],
      ['save_media', { source: 'a.svg', path: 'key.svg' }],
    ] as const;
    for (const [tool, input] of calls) {
      const { isError, text, pictures } = await program.call(tool, input);
      assert.match(text, /holds secrets/);
      assert.deepEqual([isError, pictures], [true, []]);
    }
    assert.ok(!existsSync(program.path('copy.txt')));
    assert.ok(program.read('key.svg').includes(PRIVATE_KEY));
  });
});
