import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BYTES_PER_TOKEN } from '../../../src/request/tokens';
import { png } from '../../support/images';
import { commentary, httpError, image, MODELS, text, thinking, toolCall } from '../../support/provider';
import { send, useWindow } from '../../support/window';

describe('a turn with a well-known provider', () => {
  const world = useWindow();
  const withKeyFor = (...names: string[]) => {
    world.window.providers = Object.fromEntries(names.map((name) => [name, world.server.wellKnown[name]]));
  };
  async function draw(input = {}, model?: string) {
    world.server.reset();
    world.server.reply(toolCall('generate_image', { prompt: 'A fox', ...input }));
    world.server.respond(({ asksForPictures }) => [asksForPictures ? image(png()) : text('Done.')]);
    const turn = await send(await world.window.session(model), 'Draw a fox');
    return { ...turn, drawing: world.server.requests.find(({ asksForPictures }) => asksForPictures) };
  }

  for (const name of ['openai', 'gemini', 'openrouter']) {
    it(`is an agent that draws through generate_image, with only a key for ${name}`, async () => {
      withKeyFor(name);
      const { media, outcome } = await draw();
      assert.deepEqual(
        [outcome, media[0].path, world.server.rejections],
        ['done', 'generated-media/fox.png', []],
      );
      assert.deepEqual(
        world.server.requests.map(({ asksForPictures }) => asksForPictures),
        [false, true, false],
      );
    });
  }

  it('is retried on a passing error, since it can make no picture itself', async () => {
    withKeyFor('openai');
    world.server.reply(httpError(503, { headers: { 'retry-after': '0' } }));
    assert.equal((await send(await world.window.session(), 'Hello')).text, 'OK.');
  });

  it("uses OpenAI's hosted tool where the user made a chat model their image model, and not where a call names one", async () => {
    withKeyFor('openai');
    const named = await draw({ model: 'openai/gpt-6.1-sol' });
    assert.deepEqual([named.drawing, named.results[0].isError], [undefined, true]);
    world.window.settings.imageModel = 'openai/gpt-6.1-sol';
    assert.deepEqual((await draw()).drawing.body.tool_choice, { type: 'image_generation' });
  });

  it('draws with the model and the quality that a call names, as a ref or a bare id', async () => {
    withKeyFor('openai', 'gemini');
    const { drawing } = await draw({ model: 'openai/gpt-image-2.6-sunburst', quality: 'Low' });
    assert.deepEqual([drawing.model, drawing.body.quality], ['gpt-image-2.6-sunburst', 'low']);
    assert.equal((await draw({ model: 'Gemini-3-Pro-Image' })).media[0].model, 'gemini/gemini-3-pro-image');
    assert.equal((await draw({ model: 'auto', quality: 'auto' })).drawing.model, 'gpt-image-2.6-flare');

    const unknown = await draw({ model: 'midjourney' });
    assert.equal(unknown.drawing, undefined);
    assert.match(unknown.results[0].parts[0]['text'], /"midjourney".*openai\/gpt-image-2\.6-sunburst/);
    withKeyFor('openrouter');
    assert.equal(
      (await draw({ model: 'google/gemini-3-pro-image' })).media[0].model,
      'openrouter/google/gemini-3-pro-image',
    );
  });

  it("gives OpenAI back each message's phase and the reasoning before it, in the next step and the next turn", async () => {
    withKeyFor('openai');
    const session = await world.window.session('openai/gpt-6.1-sol');
    world.server.reply(thinking('One'), thinking('Two'), commentary('Looking.'), toolCall('list_media'));
    await send(session, 'Look');
    await send(session, 'Thanks');
    for (const { body } of world.server.requests.slice(1)) {
      const items = body.input.slice(2, 6).map(({ type, phase }) => phase ?? type);
      assert.deepEqual(items, ['reasoning', 'reasoning', 'commentary', 'function_call']);
    }
    await send(session, 'And you?', { model: MODELS.gemini });
    assert.deepEqual(world.server.rejections, []);
  });

  it('says once that a model is retired', async () => {
    const session = await world.window.session('test-responses/gpt-5');
    assert.match(
      (await send(session, 'Hello')).notices.join(),
      /retired.*successor is test-responses\/gpt-6/,
    );
    assert.deepEqual((await send(session, 'Hello')).notices, []);
  });

  it('keeps within the window that Ollama has loaded, and says how to widen a small one', async () => {
    withKeyFor('ollama');
    world.server.ollama.window = 8192;
    const session = await world.window.session('ollama/llama3.2');
    assert.match((await send(session, 'Hello')).notices.join(), /only 8192 tokens.*OLLAMA_CONTEXT_LENGTH/);
    world.server.limits = { contextWindow: 8192 };
    for (let turn = 0; turn < 6; turn++) await send(session, `${turn} ${'many words '.repeat(600)}`);
    assert.deepEqual(world.server.rejections, []);

    world.server.ollama.window = 65_536;
    world.server.ollama.capabilities = ['completion'];
    const later = await send(await world.window.session('ollama/llama3.2'), 'Hello');
    assert.deepEqual([later.notices, world.server.lastRequest.tools], [[], []]);
  });

  it("has room for a conversation in Ollama's default window, and names what it leaves out", async () => {
    await send(await world.window.session(MODELS.anthropic), 'Hello');
    const all = world.server.lastRequest.tools.map(({ name }) => name);
    withKeyFor('ollama');
    writeFileSync(join(world.machine.folder, 'AGENTS.md'), 'Be kind. '.repeat(3000));
    const session = await world.window.session('ollama/llama3.2');
    const { notices } = await send(session, 'What is a favicon?');
    const { text } = await send(session, 'And its size?');
    const { body, tools, system, text: sent } = world.server.lastRequest;
    assert.equal(text, 'OK.');
    assert.match(sent, /What is a favicon\?[^]*And its size\?/);
    assert.ok(JSON.stringify(body).length / BYTES_PER_TOKEN < 3000);
    assert.match(notices.join(), /AGENTS\.md is long, so the model is given its first 3 KB/);
    const given = tools.map(({ name }) => name);
    const leftOut = /Left out: (.*)/.exec(notices.join('\n'))[1].split(', ');
    assert.deepEqual([...given, ...leftOut].sort(), all.sort());
    assert.deepEqual(given.slice(0, 2), ['generate_image', 'view_media']);
    assert.deepEqual(
      leftOut.filter((name) => system.includes(name)),
      [],
    );

    assert.match((await send(session, 'word '.repeat(3000))).notices.join(), /may cut it short/);
    writeFileSync(join(world.machine.folder, 'long.txt'), 'A line of ordinary words.\n'.repeat(500));
    world.server.reply(toolCall('read_file', { path: 'long.txt' }));
    const reading = await send(await world.window.session('ollama/llama3.2'), 'Read it');
    assert.match(reading.notices.join(), /long or old parts are left out/);
  });
});
