import assert from 'node:assert/strict';
import { jpeg, png, screenshot, wav } from '../../support/images';
import { audio, draft, image, MODELS, refusal, text, toolCall } from '../../support/provider';
import { answer, assistant, call, gather, resultsFor, tool, user } from '../../support/provider/client';
import { useProviders } from './fixture';

const STAND_IN = 'skip_thought_signature_validator';
const picture = screenshot();

describe('Gemini', () => {
  const fixture = useProviders();
  const sentParts = (index) => fixture.server.lastRequest.body.contents[index].parts;

  it('shows a draft as progress, and keeps megabytes of signature out of the events and the next request', async () => {
    const model = await fixture.model(MODELS.geminiImage);
    fixture.server.reply(text('A fox.'), draft(jpeg()), image(picture));
    const reply = await answer(model, { tools: [tool()] });
    assert.deepEqual(reply.media, [picture]);
    assert.deepEqual(reply.all('progress'), [{ type: 'progress', bytes: jpeg() }]);
    assert.ok(JSON.stringify(reply.events.map((event) => ({ ...event, bytes: 0 }))).length < 500);

    await answer(model, { messages: [user('Draw'), reply.message, user('Thanks')] });
    assert.ok(fixture.server.lastRequest.bytes < 1000);
    assert.deepEqual(
      sentParts(1).map((part) => part.thoughtSignature),
      [STAND_IN, undefined],
    );
  });

  it("returns a function call's small signature exactly", async () => {
    const model = await fixture.model(MODELS.gemini);
    fixture.server.reply(text('Looking.'), toolCall('look'), toolCall('look'));
    const { message } = await answer(model, { tools: [tool()] });
    await answer(model, { tools: [tool()], messages: [user('Go'), message, resultsFor(message, 'seen')] });
    const signature = message.parts[1].signature.google.thoughtSignature;
    assert.deepEqual(
      sentParts(1).map((part) => part.thoughtSignature),
      [STAND_IN, signature, undefined],
    );
  });

  it("drops a function call's signature when it is as large as a picture", async () => {
    fixture.server.reply(toolCall('look'));
    const reply = await answer(await fixture.model(MODELS.geminiImage));
    assert.equal(reply.all('tool-call')[0].signature, undefined);
  });

  it("puts a tool's image in the response from Gemini 3 on, and after it for 2.5", async () => {
    const turn = assistant(call('a'));
    const holder = async (ref) => {
      await answer(await fixture.model(ref), {
        tools: [tool()],
        messages: [user('Go'), turn, resultsFor(turn, png())],
      });
      return fixture.server.lastRequest.messages.find(({ images }) => images.length > 0).role;
    };
    assert.deepEqual([await holder(MODELS.gemini), await holder(MODELS.gemini25)], ['tool', 'user']);
  });

  it('asks for the nearest shape and size that the model has', async () => {
    const configFor = async (id, width, height, background?) => {
      await answer(await fixture.model(`test-gemini/${id}`), {
        pictures: { size: { width, height }, background },
      });
      return fixture.server.lastRequest.body.generationConfig.imageConfig;
    };
    assert.deepEqual(await configFor('gemini-3-pro-image', 64, 64, 'transparent'), { aspectRatio: '1:1' });
    assert.deepEqual(await configFor('gemini-3-pro-image', 1920, 1080), {
      aspectRatio: '16:9',
      imageSize: '2K',
    });
    assert.deepEqual(await configFor('gemini-2.5-flash-image', 3000, 4000), { aspectRatio: '3:4' });
    assert.equal((await configFor('gemini-nano-banana-3', 64, 64, 'transparent')).background, 'TRANSPARENT');
  });

  for (const reason of [
    'IMAGE_SAFETY',
    'IMAGE_PROHIBITED_CONTENT',
    'IMAGE_RECITATION',
    'IMAGE_OTHER',
    'NO_IMAGE',
    'NEW_REASON',
  ]) {
    it(`shows ${reason} when a reply has no parts`, async () => {
      for (const ofPrompt of [false, true]) {
        fixture.server.reply(refusal(reason, { ofPrompt }));
        const { error } = await gather(await fixture.model(MODELS.geminiImage));
        assert.equal(error.kind, 'refused');
        assert.ok(error.message.includes(reason));
      }
    });
  }

  it('takes NO_IMAGE after text as a text reply, but not a withheld picture', async () => {
    const model = await fixture.model(MODELS.geminiImage);
    fixture.server.reply(text('Hello.'), refusal('NO_IMAGE')).reply(text('Here:'), refusal('IMAGE_OTHER'));
    assert.deepEqual((await answer(model)).notices, []);
    const withheld = await gather(model);
    assert.deepEqual([withheld.text, withheld.error.kind], ['Here:', 'refused']);
  });

  it('joins headerless speech into one WAV, and leaves one that has a header alone', async () => {
    const model = await fixture.model(MODELS.geminiSpeech);
    const tone = wav({ sampleRate: 16_000 });
    const type = 'audio/L16;codec=pcm;rate=16000';
    fixture.server.reply(audio(tone.subarray(44, 1000), type), audio(tone.subarray(1000), type));
    fixture.server.reply(audio(tone)).reply(audio(tone, 'audio/wav'));
    const messages = [user('Earlier'), assistant('Yes'), user('Say hello')];
    for (let turn = 0; turn < 3; turn++) assert.deepEqual((await answer(model, { messages })).media, [tone]);
    assert.equal(fixture.server.lastRequest.text, 'Say hello');
  });
});
