/** A workflow that the user exported from ComfyUI, and the inputs of it that their settings name. */
import { randomInt } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, isAbsolute } from 'node:path';
import { getNodeValue } from 'jsonc-parser';
import * as z from 'zod';
import { decodeUnicode } from '../../base/encoding';
import { errorCode } from '../../base/errors';
import { isObject, lenient } from '../../base/json';
import { lineAt, parseJsonc } from '../../base/jsonc';
import { oneLine } from '../../base/text';
import { areaOf, scaled } from '../../imaging/geometry';
import { kindOf } from '../../imaging/media-types';
import { sniff } from '../../imaging/sniff';
import type { Size } from '../../imaging/types';
import type { Order } from '../backend';
import { ProviderError } from '../model';
import type { ModelSettings, WorkflowInputs } from '../settings';

const nodeSchema = z.looseObject({
  class_type: z.string(),
  inputs: z.record(z.string(), z.unknown()),
  _meta: lenient(z.object({ title: z.string() })),
});
type Node = z.infer<typeof nodeSchema>;
/** By their ids. An input holds a value, or the id of another node and the number of its output. */
type Nodes = Record<string, Node>;

interface Input {
  id: string;
  name: string;
}
type Role = Exclude<keyof WorkflowInputs, 'size'>;

/** For each role, what its input holds, and what that is usually called. */
const ROLES: Record<Role, { holds: 'string' | 'number'; usual: RegExp }> = {
  prompt: { holds: 'string', usual: /text|prompt|^value$|^string$|^t5xxl$|^clip_l$/ },
  source: { holds: 'string', usual: /^image$/ },
  width: { holds: 'number', usual: /^(width|value)$/ },
  height: { holds: 'number', usual: /^(height|value)$/ },
  frames: { holds: 'number', usual: /^(length|\w*frames|value)$/ },
};

const MAX_BYTES = 20_000_000;
const MAX_LISTED = 8;
const EXPORT = 'Open it in ComfyUI, choose File > Export (API), and name that file';
const SAVES_VIDEO = /save.*(video|webm|animated)|video.*(save|combine)/i;

export class Workflow {
  readonly savesVideo: boolean;
  /** Of its clip, if it states one. */
  private readonly rate: number | undefined;

  private constructor(
    private readonly nodes: Nodes,
    private readonly inputs: Record<Role, Input[]>,
  ) {
    const all = Object.values(nodes);
    this.savesVideo = all.some((node) => SAVES_VIDEO.test(node.class_type));
    const rates = all.flatMap(({ inputs: { fps, frame_rate } }) => this.valueOf(fps ?? frame_rate));
    // A workflow that adds frames in between saves at a higher rate than its model draws at.
    this.rate = rates.filter((rate) => typeof rate === 'number').sort((a, b) => a - b)[0];
  }

  /** Read anew each time, since the user may have exported it again. Rejects with a `ProviderError`. */
  static async of(ref: string, { workflow: given, inputs = {} }: ModelSettings): Promise<Workflow> {
    const refuse = (why: string): never => {
      throw new ProviderError('settings', `${oneLine(ref, 100)} cannot be used: ${why}.`);
    };
    if (given === undefined) return refuse('its entry in the easel.providers setting names no workflow');
    const path = given.replace(/^~(?=[\\/])/, homedir);
    // A workflow runs code, so a folder that is opened must not be able to put its own in its place.
    if (!isAbsolute(path)) return refuse('its workflow must be a full path, or one that starts with ~/');
    const ofFile = (why: string) => refuse(`${oneLine(basename(path), 100)} ${why}`);
    const nodes = await readNodes(path, ofFile);

    const find = (role: Role, names: string[] = []) =>
      names.map((name) => findInput(nodes, role, name, ofFile));
    const side = (role: 'width' | 'height') =>
      find(role, [...(inputs.size ?? []).map((node) => `${node}.${role}`), ...(inputs[role] ?? [])]);
    const found = {
      prompt: find('prompt', inputs.prompt),
      source: find('source', inputs.source),
      width: side('width'),
      height: side('height'),
      frames: find('frames', inputs.frames),
    };
    if (found.prompt.length === 0) refuse(`its settings have no inputs.prompt${choicesFor(nodes, 'prompt')}`);
    if (Math.sign(found.width.length) !== Math.sign(found.height.length))
      refuse('its settings name only one of inputs.width and inputs.height');
    const workflow = new Workflow(nodes, found);
    if (found.frames.length > 0 && !workflow.rate)
      ofFile('has no fps or frame_rate, by which seconds become frames');
    return workflow;
  }

  takes(role: Role): boolean {
    return this.inputs[role].length > 0;
  }

  /** What is sent for an order. `sourceName` is what ComfyUI calls its picture. */
  filledIn({ prompt, size, seconds }: Order, sourceName: string | undefined): Nodes {
    const nodes = structuredClone(this.nodes);
    const set = ({ id, name }: Input, value: unknown) =>
      Object.assign(nodes[id]?.inputs ?? {}, { [name]: value });
    // With the seed that was exported, ComfyUI would give one prompt the same picture each time, from its cache.
    for (const seed of this.seeds()) set(seed, randomInt(2 ** 31));
    // Video models make one frame, and then groups of four or eight.
    const frames = seconds && this.rate && 1 + 8 * Math.max(1, Math.round((seconds * this.rate) / 8));
    const values = { prompt, source: sourceName, frames, ...(size && this.sizeFor(size)) };
    for (const [role, value] of Object.entries(values))
      if (value !== undefined) for (const input of this.inputs[role as Role]) set(input, value);
    return nodes;
  }

  /** Models draw in blocks, and draw badly far below their own size. A picture is sized exactly afterwards. */
  private sizeFor(wanted: Size): Size {
    const [width, height] = [this.inputs.width[0], this.inputs.height[0]].map((input) =>
      Number(input && this.nodes[input.id]?.inputs[input.name]),
    );
    const shortfall = (Number(width) * Number(height)) / areaOf(wanted);
    const size = shortfall > 4 && !this.savesVideo ? scaled(wanted, Math.sqrt(shortfall)) : wanted;
    const block = this.savesVideo ? 16 : 8;
    return { width: block * Math.ceil(size.width / block), height: block * Math.ceil(size.height / block) };
  }

  private seeds(): Input[] {
    return Object.entries(this.nodes).flatMap(([id, { inputs }]) =>
      ['seed', 'noise_seed'].flatMap((name) => {
        const held = inputs[name];
        const input = Array.isArray(held) ? { id: String(held[0]), name: 'value' } : { id, name };
        return typeof this.nodes[input.id]?.inputs[input.name] === 'number' ? input : [];
      }),
    );
  }

  /** An input's value, also where a node that holds only that supplies it. */
  private valueOf(held: unknown): unknown {
    return Array.isArray(held) ? this.nodes[String(held[0])]?.inputs.value : held;
  }
}

type Refuse = (why: string) => never;

async function readNodes(path: string, refuse: Refuse): Promise<Nodes> {
  const unreadable = (error: unknown) =>
    refuse(
      errorCode(error) === 'ENOENT'
        ? 'is not where its settings say'
        : `cannot be read (${errorCode(error)})`,
    );
  const stats = await stat(path).catch(unreadable);
  if (!stats.isFile() || stats.size > MAX_BYTES) refuse('is no workflow file');
  const bytes = await readFile(path).catch(unreadable);
  // ComfyUI keeps a workflow in each picture that it saves, and people pass those around.
  if (kindOf((await sniff(bytes)).mimeType) === 'image') refuse(`is a picture. ${EXPORT}`);

  const text = decodeUnicode(bytes);
  const { root, problems } = parseJsonc(text);
  const [problem] = problems;
  if (problem) refuse(`is not valid JSON (line ${lineAt(text, problem.offset)}: ${problem.cause})`);
  const json: unknown = root && getNodeValue(root);
  if (isObject(json) && Array.isArray(json.nodes))
    refuse(`is in the editor's format, not the API's. ${EXPORT}`);
  // A script's request has the nodes under this name.
  const graph = isObject(json) && isObject(json.prompt) && !json.prompt.class_type ? json.prompt : json;
  const entries = Object.entries(isObject(graph) ? graph : {});
  if (!entries.some(([, node]) => nodeSchema.safeParse(node).success)) refuse(`is no workflow. ${EXPORT}`);
  const notInstalled = (id: string) =>
    refuse(
      `has no class_type or inputs in node ${oneLine(id, 40)}, as when that node is not installed. Install it, and export the workflow again`,
    );
  return Object.fromEntries(
    entries.map(([id, node]) => [id, nodeSchema.safeParse(node).data ?? notInstalled(id)]),
  );
}

/** `written` is a node's id or title, and then a dot and its input, unless only one could be meant. */
function findInput(nodes: Nodes, role: Role, written: string, refuse: Refuse): Input {
  const { holds, usual } = ROLES[role];
  const matches = inputsOf(nodes).filter(({ id, name, title, value }) =>
    [id, `#${id}`, title].some(
      (node) =>
        written === `${node}.${name}` || (written === node && usual.test(name) && typeof value === holds),
    ),
  );
  const [match] = matches;
  const what = `"${oneLine(written, 80)}" for its ${role}`;
  if (!match || matches.length > 1)
    return refuse(`has ${match ? 'more than one' : 'no'} input ${what}${choicesFor(nodes, role)}`);
  if (Array.isArray(match.value))
    refuse(`takes ${what} from node ${oneLine(String(match.value[0]), 40)}, so name an input of that node`);
  if (typeof match.value !== holds)
    refuse(`has no ${holds === 'string' ? 'text' : holds} in ${what}${choicesFor(nodes, role)}`);
  return match;
}

function inputsOf(nodes: Nodes) {
  return Object.entries(nodes).flatMap(([id, { inputs, _meta, class_type }]) =>
    Object.entries(inputs).map(([name, value]) => ({ id, name, value, title: _meta?.title ?? class_type })),
  );
}

/** The start of a text tells the prompt from the negative one, whose node often has the same title. */
function choicesFor(nodes: Nodes, role: Role): string {
  const { holds, usual } = ROLES[role];
  const choices = inputsOf(nodes)
    .filter(({ name, value }) => usual.test(name) && typeof value === holds)
    .slice(0, MAX_LISTED)
    .map(
      ({ id, name, title, value }) =>
        `${oneLine(`"${id}.${name}" (${title}`, 70)}: ${oneLine(JSON.stringify(value), 30)})`,
    );
  return choices.length > 0 ? `. It could be ${choices.join(', ')}` : '';
}
