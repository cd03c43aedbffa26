import assert from 'node:assert/strict';
import { png } from '../../support/images';
import { KEY, MODELS, startScriptedProvider, thinking, toolCall } from '../../support/provider';
import { answer, catalogOf, tool, user } from '../../support/provider/client';
import { useProviders } from './fixture';

const data = png({ width: 32, height: 32 }).toString('base64');
const hi = { role: 'user', content: 'Hi' };
const ask = { role: 'user', parts: [{ text: 'Hi' }] };
const signed = { text: 'Yes', thoughtSignature: 'skip_thought_signature_validator' };
const turn = (...parts) => ({ contents: [ask, { role: 'model', parts }, ask] });
const calling = { role: 'assistant', tool_calls: [{ id: 'a', function: { name: 'look', arguments: '{}' } }] };
const imageUrl = { type: 'image_url', image_url: { url: `data:image/png;base64,${data}` } };
const block = (bytes = data, media_type = 'image/png') => ({
  type: 'image',
  source: { media_type, data: bytes },
});
const blocks = (...content) => ({ messages: [{ role: 'user', content }] });

const GEMINI = '/gemini/v1beta/models/gemini-3-pro-image:streamGenerateContent';
const RESPONSES = '/responses/v1/responses';
const CHAT = '/chat/v1/chat/completions';
const ANTHROPIC = '/anthropic/v1/messages';

const REFUSED = [
  ['an unsigned first part', GEMINI, turn({ text: 'Yes' }), /missing a thought_signature/],
  [
    'an unsigned image part',
    GEMINI,
    turn(signed, { inlineData: { mimeType: 'image/png', data } }),
    /missing a thought/,
  ],
  ['a cut signature', GEMINI, turn({ text: 'Yes', thoughtSignature: 'EpwICpkI' }), /Corrupted/],
  [
    'functions for an image model',
    GEMINI,
    { contents: [ask], tools: [{ functionDeclarations: [{ name: 'a' }] }] },
    /Function calling/,
  ],
  ['a turn with no parts', GEMINI, turn(), /must not be empty/],
  [
    'an item by id',
    RESPONSES,
    { store: false, input: [hi, { type: 'item_reference', id: 'ig_1' }, hi] },
    /not persisted/,
    404,
  ],
  [
    'response_format',
    '/responses/v1/images/generations',
    { prompt: 'x', response_format: 'b64_json' },
    /response_format/,
  ],
  [
    'an image in a tool message',
    CHAT,
    { messages: [hi, calling, { role: 'tool', tool_call_id: 'a', content: [imageUrl] }] },
    /only allowed/,
  ],
  ['a call with no result', CHAT, { messages: [hi, calling, hi] }, /No tool output/],
  [
    'a result with no call',
    CHAT,
    { messages: [hi, { role: 'tool', tool_call_id: 'a', content: 'x' }] },
    /No tool call/,
  ],
  ['an empty message', CHAT, { messages: [hi, { role: 'assistant', content: '' }, hi] }, /empty/],
  ['a bad tool name', CHAT, { messages: [hi], tools: [{ function: { name: 'a.b' } }] }, /does not match/],
  ['a false media type', ANTHROPIC, blocks(block(data, 'image/jpeg')), /does not match/],
  [
    'an image over 8000 px',
    ANTHROPIC,
    blocks(block(png({ width: 8001, height: 1 }).toString('base64'))),
    /8000 pixels/,
  ],
  [
    '2001 px among 21 images',
    ANTHROPIC,
    blocks(...Array(21).fill(block(png({ width: 2001, height: 1 }).toString('base64')))),
    /2000 pixels/,
  ],
  ['101 images', ANTHROPIC, blocks(...Array(101).fill(block())), /Too many images/],
  [
    'five cache breakpoints',
    ANTHROPIC,
    blocks(...Array(5).fill({ type: 'text', text: 'x', cache_control: {} })),
    /maximum of 4/,
  ],
];

describe('the scripted provider', () => {
  const fixture = useProviders();
  const post = (path, body) =>
    fetch(fixture.server.url + path, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${KEY}`,
        'x-api-key': KEY,
        'x-goog-api-key': KEY,
        'anthropic-version': '1',
      },
      body: JSON.stringify({ model: 'x', max_tokens: 9, ...body }),
    });

  for (const [name, path, body, message, status = 400] of REFUSED) {
    it(`refuses ${name}`, async () => {
      const response = await post(path, body);
      assert.equal(response.status, status);
      assert.match((await response.json()).error.message, message);
      assert.equal(fixture.server.rejections.length, 1);
    });
  }

  it('refuses a reasoning item without the item that followed it', async () => {
    fixture.server.reply(thinking('Hm'), toolCall('look'));
    const { message } = await answer(await fixture.model(MODELS.responses), { tools: [tool()] });
    const reasoning = {
      type: 'reasoning',
      summary: [],
      encrypted_content: message.parts[0].signature.openai.reasoningEncryptedContent,
    };
    const response = await post(RESPONSES, {
      input: [hi, reasoning, { role: 'assistant', content: '[image]' }, hi],
    });
    assert.match(await response.text(), /required following item/);
  });

  it('keeps only sizes and counts for a benchmark', async () => {
    const server = await startScriptedProvider({ keepBodies: false });
    try {
      await answer(await catalogOf(server).model(MODELS.chat), { messages: [user(png())] });
      const { body, images, imageCount, bytes } = server.lastRequest;
      assert.deepEqual([body, images, imageCount, bytes > 1000], [undefined, [], 1, true]);
    } finally {
      await server.close();
    }
  });
});
