import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import sharp from 'sharp';
import { useProgram } from '../../support/program';

describe('the shipped program draws from each tool’s declaration', () => {
  const program = useProgram();
  const json = async (...args: string[]) => JSON.parse((await program.run(...args, '--json')).stdout);
  const flat = (background: string) =>
    sharp({ create: { width: 64, height: 48, channels: 3, background } })
      .png()
      .toBuffer();

  it('the annotations that an MCP client sees', async () => {
    const { tools } = await (await program.connect()).listTools();
    const having = (hint: string) =>
      tools.filter(({ annotations }) => annotations[hint]).map(({ name }) => name);
    assert.deepEqual(having('readOnlyHint'), ['view_media', 'list_media', 'compare_media', 'wait_for_job']);
    assert.deepEqual(having('destructiveHint'), ['save_media', 'compose_media']);
    assert.deepEqual(having('openWorldHint'), [
      'generate_image',
      'capture_page',
      'match_page',
      'generate_video',
    ]);
    assert.deepEqual(having('idempotentHint'), [
      'view_media',
      'list_media',
      'compare_media',
      'save_media',
      'wait_for_job',
    ]);
  });

  it('the scope of a list, however it is written', async () => {
    program.write('red.png', await flat('#ff0000'));
    await program.run('save', 'red.png', 'copy.png');
    for (const scope of ['session', 'Session', 'auto', '']) {
      const { media } = await json('list', `--scope=${scope}`, '--query', 'copy');
      assert.deepEqual(
        media.map(({ path }) => path),
        ['copy.png'],
        scope,
      );
    }
    assert.equal((await program.run('list', '--scope', 'all')).status, 2);
  });

  it('the facts that a script gets', async () => {
    program.write('red.png', await flat('#ff0000'));
    program.write('blue.png', await flat('#0000ff'));

    const saved = await json('save', 'red.png', 'small.webp', '--size', '32');
    const { width, height } = await sharp(program.read('small.webp')).metadata();
    assert.deepEqual(
      [saved.outcome, saved.path, saved.file.width, saved.file.height, saved.file.bytes],
      ['created', 'small.webp', width, height, statSync(program.path('small.webp')).size],
    );
    const again = await json('save', 'red.png', 'small.webp', '--size', '32');
    assert.deepEqual([again.ok, again.outcome, again.path], [true, 'unchanged', 'small.webp']);

    const grid = JSON.stringify({ sources: ['red.png', 'blue.png'], columns: 2, gap: 4 });
    const { cells } = await json('compose', '--grid', grid, '--path', 'sheet.png');
    const { x: left, y: top, ...size } = cells[1];
    const cell = await sharp(program.read('sheet.png'))
      .extract({ left, top, width: size.width, height: size.height })
      .removeAlpha()
      .raw()
      .toBuffer();
    assert.deepEqual([size.name, cell], ['blue.png', await sharp(program.read('blue.png')).raw().toBuffer()]);

    const { differingShare, regions, media } = await json('compare', 'red.png', 'blue.png');
    assert.deepEqual([differingShare, regions[0].pixels, media.length], [1, 64 * 48, 1]);

    program.write('page.html', '<script>console.error("No cart")</script><img src="gone.png">');
    const { consoleErrors, failedRequests } = await json('capture', 'page.html');
    assert.match(consoleErrors.join(), /No cart/);
    assert.deepEqual(
      failedRequests.map(({ url }) => url),
      ['gone.png'],
    );
  });
});
