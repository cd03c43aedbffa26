import assert from 'node:assert/strict';
import { decode, png } from '../../support/images';
import { useProgram } from '../../support/program';

describe('the shipped program reports a match', () => {
  const program = useProgram();
  const call = { mockup: 'mockup.png', url: 'index.html', viewport: '200x100', seconds: 120 };
  beforeEach(() => {
    program.write(
      'mockup.png',
      png({ width: 200, height: 100, paint: (_, y) => (y < 40 ? [15, 118, 110] : [255, 255, 255]) }),
    );
    program.write(
      'index.html',
      '<!doctype html><link rel=stylesheet href=a.css><link rel=stylesheet href=gone.css><header></header>',
    );
    program.write('a.css', 'body { margin: 0 }\nheader { height: 40px; background: #1e3a8a }');
  });

  it('on standard output, with what did not load, and saves its picture', async () => {
    const { status, stdout } = await program.run(
      'match',
      'mockup.png',
      'index.html',
      '--viewport=200x100',
      '--seconds=120',
      '--path=out.png',
    );
    assert.equal(status, 0);
    assert.match(stdout, /HTTP 404 gone\.css\n.*\n1 {2}header {2}background: #1e3a8a -> #0f766e {2}a\.css:2/);
    assert.equal(decode(program.read('out.png')).width, 200);
  });

  it('over MCP, with its progress, and shows the page after a failed step', async () => {
    const client = await program.connect();
    const told: string[] = [];
    const onprogress = ({ message }) => void told.push(message);
    const match = async (input: object) => {
      const { content, isError } = await client.callTool(
        { name: 'match_page', arguments: { ...call, ...input } },
        { onprogress, timeout: 120_000 },
      );
      return { isError, pictures: content.filter(({ type }) => type === 'image').length };
    };
    assert.deepEqual(await match({}), { isError: false, pictures: 1 });
    assert.ok(told.includes('0% differs with 1 change'), String(told));
    assert.deepEqual(await match({ steps: [{ click: '[[' }] }), { isError: true, pictures: 1 });
    program.write('a.css', 'body { margin: 0 }\nheader { height: 40px; background: #0f766e }');
    assert.deepEqual(await match({}), { isError: false, pictures: 0 });
  });
});
