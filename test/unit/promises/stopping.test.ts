import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { mediaOf } from '../../../src/log/turns';
import { costIn } from '../../../src/providers/cost';
import type { Session } from '../../../src/sessions/session';
import { decode, png } from '../../support/images';
import { draft, gate, httpError, image, MODELS, stall, text, toolCall } from '../../support/provider';
import { send, until, useWindow } from '../../support/window';

describe('Stop, after a paid request has left', () => {
  const world = useWindow();
  const picture = png({ width: 200, height: 100, noiseRows: 20 });
  const notices = ({ history }: Session) =>
    history.branch.flatMap((entry) => (entry.type === 'notice' ? entry.text : [])).join('\n');

  /** Stops the turn while the provider holds its reply back. */
  async function stopped(model: string, last, options = {}) {
    const held = gate();
    world.server.reply(held, last);
    const session = await world.window.session(model);
    const sending = send(session, 'A fox', options);
    await held.reached;
    session.stop();
    return { session, held, turn: await sending };
  }

  for (const model of [MODELS.geminiImage, MODELS.images, MODELS.chatImage]) {
    it(`frees the session at once, and the picture comes as it was asked for: ${model}`, async () => {
      const options = { imageOptions: { size: { width: 32, height: 32 } }, path: 'fox.png' };
      const { session, held, turn } = await stopped(model, image(picture), options);
      assert.equal(turn.retracted, true);
      assert.equal((await send(session, 'Hello', { model: MODELS.chat })).text, 'OK.');
      assert.match(notices(session), /already been sent/);
      held.open();
      await session.late.settled();
      assert.deepEqual(
        mediaOf(session.history).map(({ path, prompt }) => [path, prompt]),
        [['fox.png', 'A fox']],
      );
      assert.equal(decode(readFileSync(join(world.machine.folder, 'fox.png'))).width, 32);
      assert.deepEqual([world.server.requests.length, await session.project.store.held.all()], [2, []]);
    });
  }

  it('tells the model of a call that goes on, and counts its price once', async () => {
    const models = {
      talker: { price: { input: 0, output: 0 } },
      painter: { kind: 'images', price: { image: 0.04 } },
    };
    world.window.providers = { 'test-chat': { ...world.server.settings['test-chat'], models } };
    world.window.settings.imageModel = 'test-chat/painter';
    world.server.reply(toolCall('generate_image', { prompt: 'A fox' }));
    const { session, held, turn } = await stopped('test-chat/talker', image(picture));
    assert.deepEqual([turn.outcome, costIn(turn.entries)], ['stopped', { usd: 0.04 }]);
    held.open();
    await session.late.settled();
    assert.deepEqual(costIn(session.history.entries), { usd: 0.04 });
    await send(session, 'And?');
    assert.match(
      world.server.lastRequest.text,
      /Do not ask for it again[^]*saved as generated-media\/fox\.png/,
    );
  });

  it('says so when that request fails', async () => {
    const { session, held } = await stopped(MODELS.geminiImage, httpError(500));
    held.open();
    await session.late.settled();
    assert.match(notices(session), /after Stop failed.*server error/);
  });

  it('lets a model with tools finish a picture that it has begun, and no mere text', async () => {
    const session = await world.window.session(MODELS.responses);
    const held = gate();
    world.server
      .reply(text('Well'), stall())
      .reply(draft(png({ width: 64, height: 64 })), held, image(picture));
    for (const isUnderWay of [
      () => session.activity.doing?.type === 'text',
      () => session.activity.drawing,
    ]) {
      assert.equal(session.late.arePending, false);
      const sending = send(session, 'A fox');
      await until(session, isUnderWay);
      session.stop();
      await sending;
    }
    held.open();
    await session.late.settled();
    assert.equal(mediaOf(session.history).length, 1);
  });
});
