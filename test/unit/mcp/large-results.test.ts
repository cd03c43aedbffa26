import assert from 'node:assert/strict';
import { LARGE_BYTES } from '../../../src/mcp/large-messages';
import { restoreResult } from '../../../src/mcp/payload';
import { png } from '../../support/images';
import { type HttpStyle, ScriptedHttpServer } from '../../support/mcp/http-server';
import { mediaOf, textOf } from '../../support/tool-context';
import { assertSameBytes, image, text } from './results';
import { Workbench } from './workbench';

describe('a large MCP result', () => {
  let bench: Workbench;
  let server: ScriptedHttpServer | undefined;
  let picture: Buffer;
  before(() => (picture = png({ width: 800, height: 700, noiseRows: 700 })));
  beforeEach(() => (bench = new Workbench()));
  afterEach(async () => {
    await bench.servers.dispose();
    await server?.close();
    server = undefined;
  });

  async function connect(style: HttpStyle | 'stdio') {
    server = style === 'stdio' ? undefined : await ScriptedHttpServer.start(style);
    bench.settings = { big: server ? { url: server.url } : bench.entry() };
    await bench.turn();
  }
  const reply = (result: object) =>
    bench.run('big__reply', { file: bench.context.write('result.json', JSON.stringify(result)) });

  for (const style of ['stdio', 'json', 'stream', 'sse', 'newest'] as const) {
    it(`is kept whole over ${style}, and the next call works`, async () => {
      await connect(style);
      const result = { content: [text('Größe 😀'), image(picture)], structuredContent: { n: 1 } };
      assert.ok(JSON.stringify(result).length > LARGE_BYTES);
      const output = await reply(result);
      const { store } = bench.context;
      assertSameBytes(await Promise.all(mediaOf(output).map((media) => store.originals.read(media))), [
        picture,
      ]);
      assert.equal(textOf(output), 'Größe 😀\n{"n":1}');
      assert.ok((await restoreResult(store, output.payload)) === JSON.stringify(result));
      assert.equal(await bench.say('big__echo', { text: 'next' }), 'next');
    });
  }

  it('is refused by the same limits, and a large error arrives as any other', async () => {
    await connect('stdio');
    const long = 'a word '.repeat(LARGE_BYTES / 6);
    await assert.rejects(reply({ content: long }), { name: 'EaselError', message: /content is not a list/ });
    const { isError, parts } = await bench.run('big__fail', { message: long });
    assert.deepEqual([isError, textOf({ parts }).slice(0, 6)], [true, 'a word']);
  });
});
