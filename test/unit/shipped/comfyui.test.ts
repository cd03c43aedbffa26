import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { useProgram } from '../../support/program';
import { type ComfyUi, startComfyUi } from '../../support/provider/comfyui';

describe('ComfyUI, from the program that ships', function () {
  this.timeout(180_000);
  const program = useProgram();
  let comfy: ComfyUi;
  before(async () => (comfy = await startComfyUi()));
  after(() => comfy.close());

  it("draws on the user's server, and on none that the project names", async () => {
    const picture = {
      workflow: resolve('test/fixtures/workflows/picture.json'),
      inputs: { prompt: '6.text' },
    };
    const providers = { local: { api: 'comfyui', baseUrl: comfy.url, models: { picture } } };
    const draw = async () =>
      JSON.parse(
        (await program.run('generate', 'A fox', '--model', 'local/picture', '--path', 'fox.png', '--json'))
          .stdout,
      );
    program.write('.vscode/settings.json', JSON.stringify({ 'easel.providers': providers }));
    program.write('.easel/config.json', JSON.stringify({ providers }));
    assert.deepEqual([(await draw()).ok, comfy.requests], [false, []]);

    program.configure({ providers });
    const { media } = await draw();
    assert.deepEqual([media[0].path, media[0].width, comfy.prompts.length], ['fox.png', 512, 1]);
  });
});
