import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { anthropic } from '../../support/provider/anthropic';
import { chat } from '../../support/provider/chat';
import { answer, asEvents, resultsFor, tool, user } from '../../support/provider/client';
import { gemini } from '../../support/provider/gemini';
import { responses } from '../../support/provider/responses';
import { useProviders } from './fixture';

/** Real traffic from other projects, which is not ours to copy into this one. */
const FOLDER = new URL('../../../../shared/recordings/', import.meta.url);
const present = existsSync(FOLDER);
const replayed = new Set<string>();

function read(name: string) {
  replayed.add(name);
  const text = readFileSync(new URL(name, FOLDER), 'utf8');
  return name.endsWith('.json')
    ? JSON.parse(text)
    : text
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
}

/** Most recordings are whole responses. These put the recorded items into each format's events. */
const STREAMS = {
  gemini: (response) => (typeof response === 'string' ? response : asEvents([response])),
  'openai-chat': ({ choices, ...rest }) =>
    asEvents([{ ...rest, choices: choices.map((choice) => ({ ...choice, delta: choice.message })) }]),
  'openai-responses': (response) =>
    asEvents([
      ...response.output.flatMap((item, output_index) => [
        { type: 'response.output_item.added', output_index, item },
        ...(item.content ?? []).map(({ text }) => ({
          type: 'response.output_text.delta',
          item_id: item.id,
          delta: text,
        })),
        { type: 'response.output_item.done', output_index, item: { status: 'completed', ...item } },
      ]),
      { type: 'response.completed', response },
    ]),
  anthropic: ({ content, stop_reason, ...message }) =>
    asEvents([
      { type: 'message_start', message },
      ...content.flatMap((block, index) => [
        { type: 'content_block_start', index, content_block: block },
        ...(block.text
          ? [{ type: 'content_block_delta', index, delta: { type: 'text_delta', text: block.text } }]
          : []),
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason }, usage: message.usage },
      { type: 'message_stop' },
    ]),
};

const recordedImage = (name) => read(name)[0].response.candidates[0].content.parts[1].inlineData.data;
const decoded = (base64) => Buffer.from(base64, 'base64');
const sizeWithoutMedia = (events) => JSON.stringify(events.map((event) => ({ ...event, bytes: 0 }))).length;

if (!present) console.log('Skipped: the recorded provider traffic is not beside this checkout.');

(present ? describe : describe.skip)('recorded provider traffic', () => {
  const fixture = useProviders();

  async function replaying(api, id, streams: string[], sent = []) {
    return fixture.rawModel(api, id, async (request, response) => {
      sent.push(JSON.parse(Buffer.concat(await request.toArray()).toString()));
      response.end(streams.shift());
    });
  }

  for (const name of ['gemini3-text-image-signatures.json', 'gemini25-text-image.json']) {
    it(`gives the text and picture of ${name}, and no signature`, async () => {
      const [{ response }] = read(`pydantic-ai/${name}`);
      const [{ text }, { inlineData }] = response.candidates[0].content.parts;
      const reply = await answer(
        await replaying('gemini', response.modelVersion, [STREAMS.gemini(response)]),
      );
      assert.deepEqual([reply.text, reply.media], [text, [decoded(inlineData.data)]]);
      assert.ok(sizeWithoutMedia(reply.events) < 1000);
    });
  }

  it('gives the picture of a Gemini stream with a 2.6 MB signature', async () => {
    const events = read('vercel-ai/gemini3-stream-image-signature.chunks.txt');
    const data = recordedImage('pydantic-ai/gemini3-text-image-signatures.json');
    events[0].candidates[0].content.parts[0].inlineData.data = data;
    const reply = await answer(await replaying('gemini', 'gemini-3-pro-image-preview', [asEvents(events)]));
    assert.deepEqual(reply.media, [decoded(data)]);
    assert.ok(sizeWithoutMedia(reply.events) < 500);
  });

  it('gives the picture of an OpenAI image call once, and nothing of its reasoning or empty message', async () => {
    const [{ response }] = read('pydantic-ai/openai-responses-image-jpeg.json');
    const { result, revised_prompt } = response.output[1];
    const reply = await answer(
      await replaying('openai-responses', 'gpt-5', [STREAMS['openai-responses'](response)]),
    );
    assert.deepEqual(
      reply.events.map(({ type }) => type),
      ['sent', 'progress', 'media', 'usage'],
    );
    assert.deepEqual(reply.events[2], {
      type: 'media',
      bytes: decoded(result),
      revisedPrompt: revised_prompt,
    });
  });

  it('gives the partial and the final picture of an OpenAI stream', async () => {
    const partial = recordedImage('pydantic-ai/gemini3-text-image-signatures.json');
    const final = recordedImage('pydantic-ai/gemini25-text-image.json');
    const restore = (key, value) => ({ partial_image_b64: partial, result: final })[key] ?? value;
    const events = JSON.parse(
      JSON.stringify(read('vercel-ai/openai-responses-image-stream.chunks.txt')),
      restore,
    );
    const reply = await answer(await replaying('openai-responses', 'gpt-5', [asEvents(events)]));
    assert.deepEqual([reply.all('progress').at(-1).bytes, reply.media], [decoded(partial), [decoded(final)]]);
  });

  for (const [name, wire, id] of [
    ['gemini3-stream-tool-call.json', gemini, 'gemini-3-pro-preview'],
    ['tool-result-image-google_gemini3.json', gemini, 'gemini-3-flash-preview'],
    ['tool-result-image-anthropic.json', anthropic, 'claude-sonnet-4-5'],
    ['tool-result-image-openai_chat.json', chat, 'gpt-5-mini'],
    ['tool-result-image-openai_responses.json', responses, 'gpt-5-mini'],
  ] as const) {
    it(`runs the tool loop of ${name}, and sends what the provider accepted`, async () => {
      const exchanges = read(`pydantic-ai/${name}`);
      const shapeOf = (body) => ({
        messages: wire
          .read(body, 'models/x:streamGenerateContent')
          .messages.map(({ role, images, toolCalls }) => [
            role,
            images.map(({ bytes }) => bytes),
            toolCalls.map(({ name, input }) => [name, input]),
          ]),
        signatures: [
          ...JSON.stringify(body).matchAll(/"(?:thoughtSignature|encrypted_content)":"(.*?)"/g),
        ].map(([, value]) => decoded(value)),
      });
      // Google's own client writes `inline_data` and `mime_type` inside a function response.
      const camelCased = (body) =>
        JSON.parse(
          JSON.stringify(body)
            .replaceAll('"inline_data"', '"inlineData"')
            .replaceAll('"mime_type"', '"mimeType"'),
        );
      const accepted = exchanges.map(({ request }) => shapeOf(camelCased(request)));

      const sent = [];
      const model = await replaying(
        wire.api,
        id,
        exchanges.map(({ response }) => STREAMS[wire.api](response)),
        sent,
      );
      const messages = [user('Use the tool')];
      let reply = await answer(model, { messages, tools: [tool('get_file')] });
      for (const next of accepted.slice(1)) {
        messages.push(reply.message, resultsFor(reply.message, 'Result', ...next.messages.at(-1)[1]));
        reply = await answer(model, { messages, tools: [tool('get_file')] });
      }
      assert.deepEqual(sent.map(shapeOf), accepted);
      assert.match(reply.text, /kiwi|Mexico City/i);
    });
  }

  it('has replayed every recording', () => {
    const names = readdirSync(FOLDER, { recursive: true }).map((name) => String(name).replace('\\', '/'));
    assert.deepEqual(
      names.filter((name) => /\.(json|txt)$/.test(name) && !replayed.has(name)),
      [],
    );
  });
});
