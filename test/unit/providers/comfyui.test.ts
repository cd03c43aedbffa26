import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sniff } from '../../../src/imaging/sniff';
import type { Session } from '../../../src/sessions/session';
import { NO_MODEL, runCalls } from '../../../src/sessions/tool-session';
import { generateImage } from '../../../src/tools/generate-image';
import { generateVideo } from '../../../src/tools/generate-video';
import { COMFYUI_CHECKS } from '../../live/comfyui-checks';
import { runChecks } from '../../live/run-checks';
import { png } from '../../support/images';
import { MODELS } from '../../support/provider';
import { registryOf } from '../../support/provider/client';
import { type ComfyUi, startComfyUi } from '../../support/provider/comfyui';
import { sampleClip } from '../../support/provider/videos';
import { filesIn, useWindow } from '../../support/window';

const PICTURE = {
  workflow: resolve('test/fixtures/workflows/picture.json'),
  inputs: { prompt: '6.text', size: 5 },
};
const CLIP = {
  workflow: resolve('test/fixtures/workflows/clip.json'),
  inputs: { prompt: 'Prompt', source: 'First frame', size: '60:50', frames: '#60:50.length' },
};

describe('ComfyUI', () => {
  const world = useWindow();
  let comfy: ComfyUi;
  let session: Session;
  const settingsWith = (models: object) => ({ local: { api: 'comfyui', baseUrl: comfy.url, models } });

  beforeEach(async () => {
    comfy = await startComfyUi();
    world.window.providers = settingsWith({ picture: PICTURE, clip: CLIP });
    session = await world.window.session(MODELS.chat);
  });
  afterEach(() => comfy.close());

  async function call(tool, input) {
    const calls = {
      text: 'Order',
      tool,
      inputs: [{ prompt: 'A fox', ...input }],
      signal: new AbortController().signal,
    };
    return (await runCalls(session, NO_MODEL, calls)).outcomes[0].text.join(' ');
  }
  const draw = (input = {}) => call(generateImage, { model: 'local/picture', ...input });
  const inFolder = (path: string) => join(world.machine.folder, path);

  /** The picture's workflow, changed, as the only model. */
  function withWorkflow(change: (nodes) => unknown, inputs: object = PICTURE.inputs) {
    const nodes = JSON.parse(readFileSync(PICTURE.workflow, 'utf8'));
    const changed = change(nodes) ?? nodes;
    const workflow = join(world.machine.folder, '..', 'changed.json');
    writeFileSync(workflow, Buffer.isBuffer(changed) ? changed : JSON.stringify(changed));
    return (world.window.providers = settingsWith({ picture: { workflow, inputs } }));
  }

  it('draws with the prompt and size in their inputs, a seed for each picture, and no cost', async () => {
    const prompt = 'A "fox" \\ {red|blue}\n項目';
    await draw({ prompt, size: '500x300', count: 2, path: 'fox.png' });
    const [first, second] = comfy.prompts;
    assert.deepEqual(
      [first[6].inputs.text, first[7].inputs.text, first[5].inputs],
      [prompt, 'text, watermark', { width: 504, height: 304, batch_size: 1 }],
    );
    assert.notEqual(first[3].inputs.seed, second[3].inputs.seed);
    const sizes = await Promise.all(
      filesIn(world.machine.folder).map((path) => sniff(readFileSync(inFolder(path)))),
    );
    assert.deepEqual(
      sizes,
      [1, 2].map(() => ({ mimeType: 'image/png', width: 500, height: 300 })),
    );
    assert.equal((await session.project['ledger'].spentToday()).usd, 0);
  });

  it("draws an icon at the workflow's own size, and finds a job whose answer was lost", async () => {
    comfy.dropsAnswers = true;
    await draw({ size: '32x32', path: 'icon.png' });
    assert.deepEqual([comfy.prompts.length, comfy.prompts[0][5].inputs.width], [1, 512]);
    assert.equal((await sniff(readFileSync(inFolder('icon.png')))).width, 32);
  });

  it('animates an upload, in a job that outlasts its window, and keeps the clip without its frames', async () => {
    comfy.holdsJobs = true;
    const source = png({ width: 64, height: 36 });
    writeFileSync(inFolder('fox.png'), source);
    assert.match(await call(generateVideo, { model: 'local/clip' }), /needs a first frame/);
    await call(generateVideo, {
      model: 'local/clip',
      source: 'fox.png',
      seconds: 3,
      size: '640x360',
      path: 'fox.mp4',
    });
    const [sent] = comfy.prompts;
    const { width, height, length } = sent['60:50'].inputs;
    assert.deepEqual([sent[61].inputs.value, width, height, length], ['A fox', 640, 368, 49]);
    assert.notEqual(sent[62].inputs.value, 7);
    assert.deepEqual(comfy.files.get(`input//${sent[52].inputs.image}`), source);

    const { jobs } = await (await world.window.reload()).project();
    comfy.finish();
    await jobs.resume();
    while (jobs.open.length > 0) await sleep(20);
    assert.deepEqual(
      [filesIn(world.machine.folder), readFileSync(inFolder('fox.mp4'))],
      [['fox.mp4', 'fox.png'], sampleClip()],
    );
    assert.equal(comfy.prompts.length, 1);
  });

  it('gives the node and the cause of a refusal, also where other outputs could run', async () => {
    withWorkflow((nodes) => void (nodes[4].inputs.ckpt_name = 'gone.ckpt'));
    assert.match(
      await draw(),
      /refused the workflow.*node 4 \(CheckpointLoaderSimple\): Value not in list: ckpt_name: 'gone\.ckpt'/,
    );
    withWorkflow((nodes) => void (nodes[8].class_type = 'Custom'));
    assert.match(await draw(), /node Custom does not exist/);
    withWorkflow((nodes) => {
      nodes[11] = { class_type: 'LoadImage', inputs: { image: 'gone.png' } };
      nodes[9].inputs.images = ['11', 0];
    });
    assert.match(await draw(), /node 11 \(LoadImage\).*Invalid image file: gone\.png/);
    assert.equal(comfy.requests.at(-1), 'POST /queue');
  });

  it('says why a job ended with nothing', async () => {
    const { backend } = await registryOf({ settings: world.window.providers }).model('local/picture');
    const end = async (before: () => unknown) => {
      const id = (await backend.submit({ prompt: 'A fox' }, () => {}, backend.newId())) as string;
      before();
      const status = await backend.poll(id, new AbortController().signal);
      return status['message'] ?? status.state;
    };
    comfy.holdsJobs = true;
    assert.deepEqual([await end(() => {}), await end(() => {})], ['running', 'waiting']);
    assert.match(await end(comfy.restart), /does not know the job: it was restarted/);
    comfy.ending = ['execution_interrupted', { node_id: '3', node_type: 'KSampler', executed: [] }];
    assert.match(await end(comfy.finish), /was interrupted/);
    comfy.ending = [
      'execution_error',
      {
        node_id: '3',
        node_type: 'KSampler',
        exception_message: 'Allocation on device \nThis error means you ran out of memory',
      },
    ];
    assert.match(await end(comfy.finish), /node 3 \(KSampler\): Allocation on device This error/);
  });

  it('says what is wrong with a workflow or with its inputs, and sends nothing', async () => {
    const same = () => undefined;
    const EXPORT = 'choose File > Export \\(API\\)';
    for (const [change, inputs, why] of [
      [
        () => ({ last_node_id: 9, nodes: [{ id: 6, type: 'CLIPTextEncode' }], links: [] }),
        undefined,
        `changed.json is in the editor's format.*${EXPORT}`,
      ],
      [() => png({ width: 8, height: 8 }), undefined, `is a picture.*${EXPORT}`],
      [() => ({ name: 'my-app' }), undefined, 'is no workflow'],
      [() => Buffer.from('{\n"3": {'), undefined, 'is not valid JSON \\(line 2'],
      [(nodes) => void delete nodes[8].class_type, undefined, 'no class_type or inputs in node 8'],
      [same, {}, 'no inputs.prompt. It could be "6.text" .*a café.*"7.text" .*watermark'],
      [same, { prompt: 'CLIP Text Encode (Prompt)' }, 'more than one input'],
      [same, { prompt: '6.txt' }, 'no input "6.txt" for its prompt'],
      [same, { prompt: '6.clip' }, 'from node 4, so name an input of that node'],
      [same, { prompt: '3.steps' }, 'has no text in "3.steps"'],
      [same, { prompt: 6, width: '5.width' }, 'only one of inputs.width and inputs.height'],
      [same, { promt: '6.text' }, 'Unrecognized key: "promt"'],
    ] as const)
      await assert.rejects(
        registryOf({ settings: withWorkflow(change, inputs) }).model('local/picture'),
        new RegExp(why),
      );
    const relative = settingsWith({
      picture: { ...PICTURE, workflow: 'test/fixtures/workflows/picture.json' },
    });
    await assert.rejects(registryOf({ settings: relative }).model('local/picture'), /must be a full path/);
    assert.deepEqual(comfy.requests, []);
  });

  it('reads a workflow in UTF-16, or inside the request of a script', async () => {
    for (const change of [
      (nodes) => Buffer.from(`\uFEFF${JSON.stringify(nodes)}`, 'utf16le'),
      (prompt) => ({ prompt }),
    ])
      assert.ok((await registryOf({ settings: withWorkflow(change) }).model('local/picture')).backend);
  });

  it('lists each workflow for what it makes', async () => {
    const registry = registryOf({ settings: world.window.providers });
    const { provider } = (await registry.status()).find(({ provider }) => provider.name === 'local');
    const { signal } = new AbortController();
    const lists = [await provider.listModels(signal), await (await provider.video()).list(signal)];
    assert.deepEqual(
      lists.map((list) => list.map(({ id }) => id)),
      [['picture'], ['clip']],
    );
    await assert.rejects(registry.model('local/clip'), /saves a video/);
    await assert.rejects(registry.model('local/other'), /no workflow "other".*It has picture, clip/);
  });

  it('passes the live checks', async () => {
    const lines = [];
    const { passed } = await runChecks(
      { EASEL_LIVE_COMFYUI_URL: comfy.url },
      (line) => lines.push(line),
      COMFYUI_CHECKS,
    );
    assert.equal(passed, COMFYUI_CHECKS.length, lines.join('\n'));
  });
});
