/** Which tools a model is given, and in what words. It pays for them with every request. */
import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../base/json';
import { clip } from '../base/text';
import { plural } from '../base/units';
import type { ModelProfile, ToolSpec } from '../providers/model';
import { BYTES_PER_TOKEN } from '../request/tokens';
import type { Tool } from '../tools/tool';

type Schema = Record<string, unknown>;

/** Providers refuse more than 128, and one may be a tool that they host. */
const MAX_TOOLS = 127;
/** Of the context window: what the system prompt and the tools may take together. */
const MAX_SHARE = 0.6;
const KEPT_LONGEST = ['generate_image', 'view_media', 'read_file'];

interface Offer {
  callable: Tool[];
  specs: ToolSpec[];
  leftOut: Tool[];
  notices: string[];
}

/** Where there is no room for all, those from `outside` go first, and then the longest of Easel's `own`. */
export function offerTools(own: Tool[], outside: Tool[], profile: ModelProfile, system: string): Offer {
  const all = [...own, ...outside];
  const room = profile.contextWindow * MAX_SHARE * BYTES_PER_TOKEN - Buffer.byteLength(system);
  const cheapestFirst = own
    .map((tool) => ({ tool, cost: KEPT_LONGEST.includes(tool.name) ? 0 : bytesOf(tool.inputSchema) }))
    .sort((a, b) => a.cost - b.cost)
    .map(({ tool }) => tool);
  const kept = [...cheapestFirst, ...outside].slice(0, MAX_TOOLS);
  const specsOfKept = () => [
    ...briefSpecs(own.filter((tool) => kept.includes(tool))),
    ...kept
      .slice(own.length)
      .map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
  ];
  let specs = specsOfKept();
  while (kept.length > 0 && bytesOf(specs) > room) {
    kept.pop();
    specs = specsOfKept();
  }

  const tooMany = all.slice(MAX_TOOLS);
  const tooLong = all.slice(0, MAX_TOOLS).filter((tool) => !kept.includes(tool));
  const window = `${profile.ref} has a window of ${profile.contextWindow} tokens`;
  return {
    callable: all.filter((tool) => kept.includes(tool)),
    specs,
    leftOut: [...tooLong, ...tooMany],
    notices: [
      ...notice(`A model takes at most ${MAX_TOOLS} tools`, tooMany, 'Disable an MCP server to make room'),
      ...notice(window, tooLong, 'If it has more, set its contextWindow in easel.providers'),
    ],
  };
}

const bytesOf = (json: object) => Buffer.byteLength(JSON.stringify(json));

function notice(cause: string, leftOut: Tool[], advice: string): string[] {
  if (leftOut.length === 0) return [];
  const names = clip(leftOut.map(({ name }) => name).join(', '), 4000);
  return [`${cause}, so it is not given ${plural(leftOut.length, 'tool')}. ${advice}. Left out: ${names}`];
}

/**
 * A model reads all of Easel's tools at once, so a parameter that several share is described in the first. Limits that
 * no sensible call comes near are left out too. Each tool still checks them, and its error names them.
 */
function briefSpecs(tools: Tool[]): ToolSpec[] {
  const described = new Set<string>();
  function brief(full: unknown, name: string): unknown {
    if (!isObject(full)) return full;
    const schema = withoutLimits(asList(full));
    const { description, properties, items, anyOf } = schema;
    if (typeof description === 'string') {
      if (described.has(`${name} ${description}`)) delete schema.description;
      described.add(`${name} ${description}`);
    }
    if (isObject(properties))
      schema.properties = Object.fromEntries(
        Object.entries(properties).map(([key, one]) => [key, brief(one, key)]),
      );
    if (items) schema.items = brief(items, name);
    if (Array.isArray(anyOf)) schema.anyOf = anyOf.map((one) => brief(one, name));
    return schema;
  }
  return tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    inputSchema: brief(inputSchema, name) as Schema,
  }));
}

/** A short range, such as a count's or a quality's, tells what the number means. So it stays. */
function withoutLimits(schema: Schema): Schema {
  const isShortRange = typeof schema.maximum === 'number' && schema.maximum <= 1000;
  const limit = isShortRange ? /^(min|max)(Length|Items)$/ : /^(min|max|exclusiveMin)/;
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => !limit.test(keyword)));
}

/** For "one, or a list of them", the list says it all. */
function asList(schema: Schema): Schema {
  const { anyOf, ...rest } = schema;
  const [one, list, ...others] = Array.isArray(anyOf) ? anyOf.filter(isObject) : [];
  return list && others.length === 0 && isDeepStrictEqual(list.items, one) ? { ...rest, ...list } : schema;
}
