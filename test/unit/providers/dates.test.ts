import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { Ledger } from '../../../src/providers/ledger';
import { Meter } from '../../../src/providers/meter';
import { WELL_KNOWN } from '../../../src/providers/settings';
import { gate, MODELS, text, usage } from '../../support/provider';
import { registryOf, requestOf } from '../../support/provider/client';
import { useWindow } from '../../support/window';

const FLASH = 'test-gemini/gemini-3.8-flash';
const [BEFORE, AFTER] = ['2026-12-31T23:59:59Z', '2027-01-01T00:00:00Z'];

describe('the dates of prices and retirements', () => {
  const world = useWindow();
  const { signal } = new AbortController();
  const setClock = (time: string) => mock.timers.setTime(Date.parse(time));
  const registry = (models = {}) => {
    const { settings, env } = world.server;
    return registryOf({ settings: { 'test-gemini': { ...settings['test-gemini'], models } }, env });
  };
  /** Of a million tokens in and a million out. */
  async function costOf(model, meter = new Meter(), ...steps) {
    world.server.reply(text('Hi'), ...steps, usage(1e6, 1e6));
    for await (const event of meter.stream(model, requestOf(), signal))
      if (event.type === 'text' && steps.length > 0) {
        setClock(AFTER);
        steps[0].open();
      }
    return meter.take().cost.usd;
  }
  beforeEach(() => mock.timers.enable({ apis: ['Date'], now: Date.parse(BEFORE) }));
  afterEach(() => mock.timers.reset());

  it('price a request by the day that it was sent, with a model that is kept across midnight', async () => {
    const model = await registry().model(FLASH);
    assert.equal(await costOf(model), 4.5);
    assert.equal(await costOf(model, new Meter(), gate()), 4.5);
    assert.equal(await costOf(model), 9);
  });

  it('double the estimates of every model whose introductory price ends', async () => {
    for (const id of ['3.6-flash', '3.7-flash', '3.8-flash', '3.8-flash-tts', '3.8-flash-lite-tts']) {
      setClock(BEFORE);
      const { pricing } = await registry().model(`test-gemini/gemini-${id}`);
      const before = pricing.estimate(requestOf()).usd;
      setClock(AFTER);
      assert.ok(before > 0 && Math.abs(pricing.estimate(requestOf()).usd - 2 * before) < 1e-8, id);
    }
  });

  it('count the new price against the daily limit', async () => {
    setClock(AFTER);
    const options = {
      storageRoot: () => world.machine.home,
      rules: () => ({ dailyLimit: 8 }),
      diagnostics: assert.fail,
    };
    const [model, meter] = [await registry().model(FLASH), new Meter(new Ledger(options))];
    await costOf(model, meter);
    await assert.rejects(meter.assertRoom(model.pricing.estimate(requestOf())), /\$9\.00 is spent today/);
  });

  it("leave the user's own rates alone", async () => {
    const model = await registry({ 'gemini-3.8-flash': { price: { input: 1 } } }).model(FLASH);
    assert.deepEqual([await costOf(model), model.pricing.asOf], [4.75, undefined]);
    setClock(AFTER);
    assert.equal(await costOf(model), 8.5);
  });

  it("list today's price with the catalogue's date, and a change while it is to come", async () => {
    const { provider } = (await registry().status()).find((each) => each.provider.name === 'test-gemini');
    const listed = async () => (await provider.listModels(signal)).find(({ id }) => FLASH.endsWith(id)).price;
    const { input, asOf, next } = await listed();
    assert.deepEqual([input, next.input, next.from], [0.75, 1.5, '2027-01-01']);
    assert.match(asOf, /^\d{4}-\d\d-\d\d$/);
    setClock(AFTER);
    assert.deepEqual(await listed(), { input: 1.5, output: 7.5, picture: undefined, asOf, next: undefined });
  });

  it('call a model retired once its last day is over', async () => {
    const { settings, env } = world.server;
    const ref = MODELS.responses.replace(/\/.*/, '/gpt-4o');
    const warning = async () => (await registryOf({ settings, env }).model(ref)).profile.warning;
    assert.match(await warning(), /only until 2027-01-14.*gpt-6-luna/);
    setClock('2027-01-15T00:00:00Z');
    assert.match(await warning(), /is retired.*gpt-6-luna/);
  });

  it('leave every default model with a price, and with no end in sight', async () => {
    for (const { name, keyVariables, chatModel, imageModel } of WELL_KNOWN) {
      for (const id of [chatModel, imageModel].filter(Boolean)) {
        const { profile, pricing } = await registryOf({ env: { [keyVariables[0]]: 'key' } }).model(
          `${name}/${id}`,
        );
        assert.deepEqual(
          [profile.warning, pricing.estimate(requestOf()).unknown],
          [undefined, undefined],
          id,
        );
      }
    }
  });
});
