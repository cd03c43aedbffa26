import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BYTES_PER_TOKEN } from '../../../src/request/tokens';
import { BUILT_IN_TOOLS } from '../../../src/tools/built-in';
import { MODELS } from '../../support/provider';
import { send, useWindow } from '../../support/window';

describe('the system prompt', () => {
  const world = useWindow();
  const write = (name: string, text = '') => writeFileSync(join(world.machine.folder, name), text);
  const promptOf = async (session?) => {
    await send(session ?? (await world.window.session(MODELS.anthropic)), 'Hello');
    return world.server.lastRequest.system;
  };

  function writeWebProject() {
    const manifest = {
      scripts: { dev: 'vite', 'obey me': '' },
      devDependencies: { vite: '7', react: '19', 'obey-me': '1' },
    };
    write('package.json', `\uFEFF${JSON.stringify(manifest)}`);
    write('pnpm-lock.yaml');
    write('tsconfig.json');
    mkdirSync(join(world.machine.folder, 'public'));
  }

  it("names the system, the shell and the kind of project, in none of the repository's words", async () => {
    writeWebProject();
    const system = await promptOf();
    assert.match(system, /^System: (Linux|macOS|Windows), with (bash|sh|cmd\.exe)\./m);
    assert.match(
      system,
      /^Project: Node\.js, TypeScript, react, vite\. Scripts for `pnpm run`: dev\. It has public\/\.$/m,
    );
    assert.doesNotMatch(system, /obey/);
  });

  it('says what the image model can do, or that there is none', async () => {
    const [provider, id] = MODELS.images.split('/');
    const withTransparency = (transparency) => {
      world.window.providers = {
        [provider]: { ...world.server.settings[provider], models: { [id]: { transparency } } },
      };
      world.window.settings.imageModel = MODELS.images;
      return promptOf();
    };
    assert.match(
      await withTransparency(true),
      new RegExp(`Image model: ${MODELS.images}\\. It edits.*real transparency`),
    );
    assert.match(await withTransparency(false), /no transparency/);
    world.window.settings.imageModel = 'nowhere/model';
    assert.match(await promptOf(), /^Image model: nowhere\/model\.$/m);
    world.window.settings.imageModel = undefined;
    world.window.services.registry.defaultImageModel = async () => undefined;
    assert.match(await promptOf(), /Image model: none/);
  });

  it('stays the same while the session changes the project', async () => {
    const session = await world.window.session(MODELS.anthropic);
    const first = await promptOf(session);
    writeWebProject();
    assert.equal(await promptOf(session), first);
    assert.notEqual(await promptOf(), first);
  });

  it('has CLAUDE.md only where there is no AGENTS.md', async () => {
    write('CLAUDE.md', 'Use tabs.');
    assert.match(await promptOf(), /CLAUDE\.md says:\n\nUse tabs\.$/);
    write('AGENTS.md', 'Use spaces.');
    const system = await promptOf();
    assert.deepEqual(
      [/AGENTS\.md says:\n\nUse spaces\.$/.test(system), system.includes('tabs')],
      [true, false],
    );
  });

  it('takes under 4,700 tokens with the built-in tools and their schemas', async () => {
    writeWebProject();
    world.window.settings.imageModel = MODELS.images;
    const system = await promptOf();
    const tokens =
      Buffer.byteLength(system + JSON.stringify(world.server.lastRequest.body.tools)) / BYTES_PER_TOKEN;
    assert.ok(tokens > 2000 && tokens < 4700, `${tokens} tokens`);
  });

  it('has every parameter of every tool, and each description once', async () => {
    await promptOf();
    const schemas = world.server.lastRequest.body.tools.map(({ name, input_schema }) => [name, input_schema]);
    const descriptionsIn = (json: unknown) =>
      JSON.stringify(json).match(/"description":"(\\.|[^"])*"/g) ?? [];
    const sent = descriptionsIn(schemas);
    for (const [name, { properties }] of schemas) {
      const { inputSchema } = BUILT_IN_TOOLS.find((tool) => tool.name === name);
      assert.deepEqual(Object.keys(properties), Object.keys(inputSchema.properties));
      assert.deepEqual(
        descriptionsIn(inputSchema).filter((each) => !sent.includes(each)),
        [],
      );
    }
    assert.equal(sent.filter((each) => each.includes('Run once, in order')).length, 1);
  });
});
