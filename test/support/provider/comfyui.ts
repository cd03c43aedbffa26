/** ComfyUI on loopback, written from its server.py and execution.py. It validates, queues and caches as they do. */
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { png } from '../images';
import { sampleClip } from './videos';

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const OUTPUTS = ['SaveImage', 'PreviewImage', 'SaveVideo'];
const CLASSES = [
  ...OUTPUTS,
  ...'KSampler CheckpointLoaderSimple EmptyLatentImage EmptyImage CLIPTextEncode VAEDecode LoadImage'.split(
    ' ',
  ),
  ...'WanImageToVideo CreateVideo PrimitiveInt PrimitiveStringMultiline'.split(' '),
];
const CHECKPOINTS = ['sd_xl_base_1.0.safetensors', 'wan2.2.safetensors'];

type Item = [number: number, id: string, prompt: object, extra: object, outputs: string[]];
export type ComfyUi = Awaited<ReturnType<typeof startComfyUi>>;

export async function startComfyUi() {
  const files = new Map<string, Buffer>();
  const cache = new Map<string, object>();
  let queue: Item[] = [];
  let history = {};

  const fault = (type: string, message: string, details: string) => ({
    type,
    message,
    details,
    extra_info: {},
  });
  function faultsOf({ inputs }) {
    return Object.entries(inputs).flatMap(([name, value]) => {
      if (name === 'ckpt_name' && !CHECKPOINTS.includes(value as string))
        return fault(
          'value_not_in_list',
          'Value not in list',
          `${name}: '${value}' not in ['${CHECKPOINTS.join("', '")}']`,
        );
      if (name === 'image' && typeof value === 'string' && !files.has(`input//${value}`))
        return fault(
          'custom_validation_failed',
          'Custom validation failed for node',
          `image - Invalid image file: ${value}`,
        );
      if (['width', 'height'].includes(name) && (value as number) > 16_384)
        return fault('value_bigger_than_max', `Value ${value} bigger than max of 16384`, name);
      return [];
    });
  }

  function enqueue({ prompt, prompt_id = crypto.randomUUID() }): [number, object] {
    const refuse = (error, node_errors = {}): [number, object] => [400, { error, node_errors }];
    if (!UUID.test(prompt_id))
      return refuse(fault('invalid_prompt_id', 'prompt_id must be a valid UUID', ''));
    const unknown = Object.keys(prompt).find((id) => !CLASSES.includes(prompt[id].class_type));
    if (unknown)
      return refuse(
        fault(
          'invalid_prompt',
          `Cannot execute because node ${prompt[unknown].class_type} does not exist.`,
          `Node ID '#${unknown}'`,
        ),
      );
    const upstream = (id: string): string[] => [
      id,
      ...Object.values(prompt[id].inputs).flatMap((value) =>
        Array.isArray(value) ? upstream(value[0]) : [],
      ),
    ];
    const node_errors = {};
    const good = Object.keys(prompt).filter((output) => {
      if (!OUTPUTS.includes(prompt[output].class_type)) return false;
      const bad = upstream(output).filter((id) => faultsOf(prompt[id]).length > 0);
      for (const id of bad)
        node_errors[id] = {
          errors: faultsOf(prompt[id]),
          dependent_outputs: [output],
          class_type: prompt[id].class_type,
        };
      return bad.length === 0;
    });
    if (good.length === 0)
      return refuse(
        fault('prompt_outputs_failed_validation', 'Prompt outputs failed validation', ''),
        node_errors,
      );
    const number = comfy.prompts.push(prompt);
    queue.push([number, prompt_id, prompt, {}, good]);
    return [200, { prompt_id, number, node_errors }];
  }

  function outputsOf([number, , prompt, , outputs]: Item) {
    const { width = 64, height = 64 } =
      Object.values(prompt).find(({ inputs }) => inputs.width)?.inputs ?? {};
    const outputOf = ({ class_type, inputs: { filename_prefix = 'ComfyUI_temp' } }) => {
      const isVideo = class_type === 'SaveVideo';
      const [name, subfolder = ''] = filename_prefix.split('/').reverse();
      const file = {
        filename: `${name}_${number}_.${isVideo ? 'mp4' : 'png'}`,
        subfolder,
        type: class_type === 'PreviewImage' ? 'temp' : 'output',
      };
      const bytes = isVideo ? sampleClip() : png({ width, height, color: [number, 90, 200] });
      files.set(`${file.type}/${subfolder}/${file.filename}`, bytes);
      return { images: [file], ...(isVideo && { animated: [true] }) };
    };
    return Object.fromEntries(outputs.map((id) => [id, outputOf(prompt[id])]));
  }

  async function answer(request: IncomingMessage): Promise<[number, (object | Buffer)?]> {
    const { pathname, searchParams: query } = new URL(request.url, comfy.url);
    const body = new Response(await buffer(request), { headers: request.headers as Record<string, string> });
    const route = `${request.method} ${pathname}`;
    comfy.requests.push(route);
    if (route === 'GET /system_stats') return [200, { system: { comfyui_version: '0.3.64' }, devices: [] }];
    if (route === 'POST /prompt') {
      const result = enqueue(await body.json());
      if (comfy.dropsAnswers) request.socket.destroy();
      return result;
    }
    if (route === 'GET /queue') {
      const now = { queue_running: queue.slice(0, 1), queue_pending: queue.slice(1) };
      if (!comfy.holdsJobs) comfy.finish();
      return [200, comfy.holdsJobs ? now : { queue_running: [], queue_pending: [] }];
    }
    if (route === 'POST /queue') {
      const { delete: ids } = await body.json();
      queue = queue.filter(([, id], place) => place === 0 || !ids.includes(id));
      return [200];
    }
    if (route.startsWith('GET /history/')) {
      const id = pathname.slice('/history/'.length);
      return [200, id in history ? { [id]: history[id] } : {}];
    }
    if (route === 'POST /upload/image') {
      const image = (await body.formData()).get('image');
      if (!(image instanceof File)) return [400];
      files.set(`input//${image.name}`, Buffer.from(await image.arrayBuffer()));
      return [200, { name: image.name, subfolder: '', type: 'input' }];
    }
    const file = files.get(
      `${query.get('type') ?? 'output'}/${query.get('subfolder') ?? ''}/${query.get('filename')}`,
    );
    return route === 'GET /view' && file ? [200, file] : [404];
  }

  const server = createServer((request, response) => {
    void answer(request).then(([status, body]) => {
      const isJson = body !== undefined && !Buffer.isBuffer(body);
      response.writeHead(status, isJson ? { 'content-type': 'application/json; charset=utf-8' } : {});
      response.end(isJson ? JSON.stringify(body) : body);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const comfy = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [] as string[],
    /** Each workflow that was queued. */
    prompts: [],
    files,
    holdsJobs: false,
    dropsAnswers: false,
    /** The event with which each job ends, and its data. */
    ending: ['execution_success', {}] as [string, object],
    finish() {
      for (const item of queue.splice(0)) {
        const [, id, prompt] = item;
        const completed = comfy.ending[0] === 'execution_success';
        const key = JSON.stringify(prompt);
        if (completed && !cache.has(key)) cache.set(key, outputsOf(item));
        const messages = [
          ['execution_start', { prompt_id: id }],
          ['execution_cached', { nodes: [], prompt_id: id }],
          comfy.ending,
        ];
        const status = { status_str: completed ? 'success' : 'error', completed, messages };
        history[id] = { prompt: item, outputs: cache.get(key) ?? {}, status, meta: {} };
      }
    },
    restart: () => ([queue, history] = [[], {}]),
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return comfy;
}
