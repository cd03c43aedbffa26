import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { temporaryFolder } from '../../../scripts/teardown.mjs';
import { noteEditor } from '../../../src/outside/editor-settings';
import { configPath, readConfig, removeFromConfig } from '../../../src/outside/program/config';
import {
  readerOfWindow,
  settingsOfProgram,
  spendingRulesOfWindow,
} from '../../../src/outside/shared-settings';
import { Ledger } from '../../../src/providers/ledger';

describe('the settings that editors and the program share', () => {
  const { EASEL_HOME } = process.env;
  let root: ReturnType<typeof temporaryFolder>;
  const at = (...names: string[]) => join(root.path, ...names);
  function write(path: string, content: string | object) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  }
  const inEditor = (name: string, content: string | object, level = 'User') =>
    write(at(name, level, 'settings.json'), content);
  const window = (own = {}) => ({
    read: readerOfWindow((name) => own[name], at('Code')),
    spendingRules: () => spendingRulesOfWindow((name) => own[name]),
  });
  const limitOfProgram = () => settingsOfProgram().spendingRules().dailyLimit;
  const ledgerOf = (settings: ReturnType<typeof window>) =>
    new Ledger({
      storageRoot: () => settings.read('storageLocation') || at('home'),
      rules: () => settings.spendingRules(),
      diagnostics: assert.fail,
    });

  beforeEach(async () => {
    root = temporaryFolder();
    process.env.EASEL_HOME = at('home');
    for (const name of ['Code', 'Cursor']) await noteEditor(at('home'), { name, dataDirectory: at(name) });
  });
  afterEach(() => {
    root.remove();
    if (EASEL_HOME === undefined) delete process.env.EASEL_HOME;
    else process.env.EASEL_HOME = EASEL_HOME;
  });

  it("bind the program by an editor's limit, however it is written, until it is cleared", () => {
    for (const content of [
      '{ "easel.spending.dailyLimit": 5 }',
      '\uFEFF{\r\n  // A day\r\n  "editor.tabSize": 2,\r\n  "easel.spending.dailyLimit": "$5",\r\n}\r\n',
      '{ "easel": { "spending": { "dailyLimit": 5.0 } } }',
      '{ "easel.spending.dailyLimit": 1, "easel.spending.dailyLimit": 5 }',
      '{ "editor.tabSize": 2 "easel.spending.dailyLimit": 5',
      '{ "spending.dailyLimit": 1, "[css]": { "easel.spending.dailyLimit": 1 }, "easel.spending.dailyLimit": 5 }',
    ]) {
      inEditor('Code', content);
      assert.equal(limitOfProgram(), 5, content);
    }
    for (const content of ['{ "easel.spending.dailyLimit": null }', '', '[]', '{ "easel.spending']) {
      inEditor('Code', content);
      assert.equal(limitOfProgram(), undefined, content);
    }
  });

  it('bind all by the lowest limit, and name where it is set', async () => {
    const refusal = (settings) => ledgerOf(settings).reserve({ usd: 9 }).then(assert.fail, String);
    write(configPath(), { 'spending.dailyLimit': 4 });
    assert.ok((await refusal(window())).includes(`raise spending.dailyLimit in ${configPath()} or`));
    assert.match(await refusal(window({ 'spending.dailyLimit': 4 })), /raise easel\.spending\.dailyLimit or/);
    inEditor('Cursor', { 'easel.spending.dailyLimit': 3 }, 'Machine');
    for (const settings of [window({ 'spending.dailyLimit': 8 }), settingsOfProgram()])
      assert.match(await refusal(settings), /limit of \$3\.00.*in the settings of Cursor \(.*Machine/);

    inEditor('Code', { 'easel.spending.dailyLimit': 0 }, 'User/profiles/-5a1b');
    assert.deepEqual([window().spendingRules().dailyLimit, limitOfProgram()], [0, 0]);
    assert.equal(window().spendingRules().path, at('Code/User/profiles/-5a1b/settings.json'));
    rmSync(at('Code'), { recursive: true });
    assert.equal(limitOfProgram(), 3);
  });

  it('spend nothing while a limit elsewhere cannot be read, and keep to the same stores', async () => {
    inEditor('Cursor', { 'easel.spending.dailyLimit': 'five' });
    await assert.rejects(ledgerOf(settingsOfProgram()).reserve({ usd: 1 }), /Cursor.*cannot be used/);
    inEditor('Cursor', {});
    write(configPath(), { storageLocation: at('disk'), dailyLimit: 5 });
    await assert.rejects(ledgerOf(window()).reserve({ usd: 1 }), /config\.json, line 1: there is no setting/);
    assert.equal(window().read('storageLocation'), at('disk'));
  });

  it('use a location that either side sets, and count the spending under all', async () => {
    write(configPath(), { 'spending.dailyLimit': 3 });
    await ledgerOf(window()).reserve({ usd: 1 });
    inEditor('Cursor', { 'easel.storageLocation': at('a') });
    const locations = () => [window(), settingsOfProgram()].map(({ read }) => read('storageLocation'));
    assert.deepEqual(locations(), [at('a'), at('a')]);
    await ledgerOf(settingsOfProgram()).reserve({ usd: 1 });
    const apart = ledgerOf(window({ storageLocation: at('b') }));
    await apart.reserve({ usd: 1 });
    await assert.rejects(apart.reserve({ usd: 0.01 }), /\$3\.00 is spent/);

    inEditor('Cursor', { 'easel.storageLocation': 'not/absolute' });
    write(configPath(), { storageLocation: at('c') });
    assert.deepEqual(locations(), [at('c'), at('c')]);
  });

  it("have one list of providers, in which an editor's entry wins over its old copy and no secret is copied", () => {
    const work = { api: 'openai-chat', baseUrl: 'http://127.0.0.1:2', headers: { 'api-key': 'literal' } };
    const [old, script] = [{ api: 'openai-chat', baseUrl: 'http://127.0.0.1:1' }, { api: 'gemini' }];
    inEditor('Code', { 'easel.providers': { work } });
    write(configPath(), { providers: { work: old, script } });
    assert.deepEqual(structuredClone(settingsOfProgram().read('providers')), { work, script });
    assert.deepEqual(structuredClone(window({ providers: { work } }).read('providers')), { work, script });
    // Another profile of the same editor.
    assert.deepEqual(structuredClone(window().read('providers')), { work: old, script });
    for (const name of readdirSync(at('home/editors')))
      assert.doesNotMatch(readFileSync(at('home/editors', name), 'utf8'), /literal/);
  });

  it("give the program an editor's image model unless it has its own, and nothing that approves or runs", () => {
    inEditor('Code', { 'easel.imageModel': 'a/b', 'easel.tools.autoApprove': ['*'] });
    const { read } = settingsOfProgram();
    assert.deepEqual([read('imageModel'), read('tools.autoApprove')], ['a/b', []]);
    write(configPath(), { imageModel: 'c/d', mcpServers: { x: {} } });
    assert.equal(settingsOfProgram().read('imageModel'), 'c/d');
    assert.deepEqual([window().read('imageModel'), window().read('mcpServers')], [undefined, undefined]);
  });

  it('can be removed from config.json, which keeps the rest and a backup', async () => {
    const text =
      '{\n  // Mine\n  "recipes": true,\n  "easel.imageModel": "a/b",\n  "spending": { "dailyLimit": 2 }\n}';
    write(configPath(), text);
    await removeFromConfig(['imageModel', 'spending.dailyLimit']);
    assert.deepEqual([...readConfig()], [['recipes', true]]);
    assert.match(readFileSync(configPath(), 'utf8'), /\/\/ Mine/);
    assert.equal(readFileSync(`${configPath()}.backup`, 'utf8'), text);
  });
});
