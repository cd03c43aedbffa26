/** docs/reference.md, from the declarations of the tools, the program and package.json. */
import { join } from 'node:path';

import { format, resolveConfig } from 'prettier';
import { contributes } from '../package.json';
import { defineProgram } from '../src/outside/program/main';
import { OUTSIDE_TOOLS } from '../src/outside/tools';
import { BUILT_IN_TOOLS } from '../src/tools/built-in';
import type { Tool } from '../src/tools/tool';
import { checkout } from './checkout.mjs';
import { contributionOf } from './tool-contribution';

export const REFERENCE_PATH = join(checkout, 'docs/reference.md');

/** The parts of JSON Schema that tools and settings use. */
interface Schema {
  type?: string | string[];
  description?: string;
  markdownDescription?: string;
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  minimum?: number;
  maximum?: number;
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  scope?: string;
}

const code = (text: string) => `\`${text}\``;
const sentences = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(' ');

/** Markdown would take "<provider>" for HTML, and the stars of a glob for emphasis. */
const plain = (text = '') => text.replace(/[<*]/g, '\\$&');
const descriptionOf = (schema: Schema) => schema.markdownDescription ?? plain(schema.description);

function typeOf(schema: Schema): string {
  const { anyOf, items, properties, minimum, maximum } = schema;
  if (anyOf) return anyOf.map(typeOf).join('|');
  if (schema.enum) return schema.enum.join('|');
  if ('const' in schema) return JSON.stringify(schema.const);
  if (items) return (items.anyOf ?? items.enum) ? `(${typeOf(items)})[]` : `${typeOf(items)}[]`;
  if (properties) return `{${fieldsOf(schema).map(shortField).join(', ')}}`;
  if (minimum !== undefined && maximum !== undefined) return `${minimum}..${maximum}`;
  return [schema.type].flat().join('|');
}

/** Each name ends in "?" if the field is optional. */
function fieldsOf({ properties = {}, required = [] }: Schema): [string, Schema][] {
  return Object.entries(properties).map(([name, field]) => [
    required.includes(name) ? name : `${name}?`,
    field,
  ]);
}

const shortField = ([name, field]: [string, Schema]) => (field.enum ? `${name}: ${typeOf(field)}` : name);

function toolSection(tool: Tool): string {
  const inCopilot = tool.offeredTo === 'everyone' && contributionOf(tool);
  const facts = sentences(
    `Effect: ${tool.effect}.`,
    inCopilot && `In Copilot: ${code(inCopilot.name)}, or ${code(`#${inCopilot.toolReferenceName}`)}.`,
  );
  const parameters = fieldsOf(tool.inputSchema).map(([name, field]) =>
    sentences('-', code(`${name}: ${typeOf(field)}`), descriptionOf(field)),
  );
  return [`### ${code(tool.name)}`, `${plain(tool.description)} ${facts}`, parameters.join('\n')].join(
    '\n\n',
  );
}

function programSection(): string {
  const usages: string[] = [];
  // The commands that have each flag of the program's own. A tool's parameters are described with the tool.
  const ownFlags = new Map<string, string[]>();
  const { commands } = defineProgram(() => Promise.resolve());
  for (const command of commands) {
    const tool = OUTSIDE_TOOLS.find((each) => each.command?.name === command.name());
    const { properties = {} }: Schema = tool?.inputSchema ?? {};
    const flags: string[] = [];
    for (const option of command.options.filter(({ hidden }) => !hidden)) {
      const line = `- ${code(option.flags)} ${plain(option.description)}`;
      if (option.attributeName() in properties) flags.push(code(`--${option.name()}`));
      else ownFlags.set(line, [...(ownFlags.get(line) ?? []), code(command.name())]);
    }
    const usage = code(`easel ${command.name()} ${command.usage()}`.replace(' [options]', ''));
    const runs = tool && `Runs ${code(tool.name)}${flags.length > 0 ? `, with ${flags.join(', ')}` : ''}.`;
    usages.push(sentences('-', usage, command.description(), runs));
  }
  const own = [...ownFlags].map(([line, names]) =>
    sentences(line, names.length < commands.length && `For ${names.join(', ')}.`),
  );
  return [usages.join('\n'), 'The program adds these flags:', own.join('\n')].join('\n\n');
}

/** The fields of a setting whose entries the user names, such as a provider. */
function entryFields({ properties, additionalProperties: entry }: Schema, indent = ''): string[] {
  const fields = properties ?? (typeof entry === 'object' ? entry.properties : undefined) ?? {};
  return Object.entries(fields).flatMap(([name, field]) => [
    indent + sentences('-', code(field.enum ? `${name}: ${typeOf(field)}` : name), descriptionOf(field)),
    ...entryFields(field, `${indent}  `),
  ]);
}

function settingsSection(): string {
  const settings = Object.entries<Schema>(contributes.configuration.properties).map(([name, schema]) => {
    const hasDefault = typeof schema.default !== 'object' && schema.default !== '';
    const text = sentences(
      descriptionOf(schema),
      schema.enum && `It is ${schema.enum.map(String).map(code).join(' or ')}.`,
      hasDefault && `Default: ${code(String(schema.default))}.`,
      schema.scope === 'machine' && '_User only._',
    );
    return { name, text, fields: entryFields(schema) };
  });
  const simple = settings.filter(({ fields }) => fields.length === 0);
  const nested = settings.filter(({ fields }) => fields.length > 0);
  return [
    simple.map(({ name, text }) => `- ${code(name)} ${text}`).join('\n'),
    ...nested.flatMap(({ name, text, fields }) => [`### ${code(name)}`, text, fields.join('\n')]),
  ].join('\n\n');
}

/** The `easel.row.*` commands only carry a tree's row to one of the others. */
function commandList(): string {
  return contributes.commands
    .filter(({ command }) => !command.startsWith('easel.row.'))
    .map(({ command, title }) => `- ${code(command)} ${title}`)
    .join('\n');
}

export async function renderReference(): Promise<string> {
  const page = `# Reference

<!-- Generated by \`npm run generate\`. Change the declarations instead. -->

## Tools

The descriptions are those that a model reads, and \`?\` marks an optional parameter. Tools that have a name in Copilot
are also offered to outside agents and over MCP, where a tool that \`reads\` is annotated as read-only, one that \`writes\` as
destructive, and the others as open-world.

${BUILT_IN_TOOLS.map(toolSection).join('\n\n')}

## The program

A tool's parameters are its command's flags. Write a box as \`--crop X,Y,WIDTH,HEIGHT\`, a list as
\`--sources a.png b.png\`, and any other object as JSON. \`easel COMMAND --help\` describes each flag.

${programSection()}

## Settings

A repository cannot change a setting that is _user only_, so it cannot choose where keys go or what runs without asking.

${settingsSection()}

## Editor commands

${commandList()}
`;
  return format(page, { ...(await resolveConfig(REFERENCE_PATH)), filepath: REFERENCE_PATH });
}
