/** The JSON Schema of `.easel/recipes.json`, from that of a recipe and those of the tools that recipes run. */
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import * as z from 'zod';
import { REBUILT, recipeSchema } from '../src/library/recipe';
import { RECIPES_VERSION } from '../src/library/recipes';
import { BUILT_IN_TOOLS } from '../src/tools/built-in';
import { checkout } from './checkout.mjs';

export const RECIPES_SCHEMA_PATH = join(checkout, 'media/recipes.schema.json');

const HASH = { type: 'string', pattern: '^[0-9a-fA-F]{64}$' };

/** The key of a recipe is its path. */
function inputOf(operation: string) {
  const { inputSchema } = BUILT_IN_TOOLS.find(({ name }) => name === operation);
  const { properties, required = [] } = inputSchema as { properties: object; required?: string[] };
  return {
    type: 'object',
    properties: { ...properties, path: undefined },
    required: required.filter((name) => name !== 'path'),
    additionalProperties: false,
  };
}

export async function renderRecipesSchema(): Promise<string> {
  const fields = z.toJSONSchema(recipeSchema, { io: 'input' }).properties as Record<string, object>;
  const recipe = {
    type: 'object',
    required: ['operation', 'input'],
    additionalProperties: false,
    properties: {
      ...fields,
      operation: {
        enum: [...REBUILT, 'generate_image'],
        description: 'A generated picture is a source, and is never made again.',
      },
      sources: { ...fields.sources, additionalProperties: { anyOf: [HASH, { type: 'null' }] } },
      hash: { ...fields.hash, ...HASH },
    },
    allOf: REBUILT.map((operation) => ({
      if: { properties: { operation: { const: operation } }, required: ['operation'] },
      then: { properties: { input: inputOf(operation) } },
    })),
  };
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Easel recipes',
    // The editor's own keywords.
    allowComments: true,
    allowTrailingCommas: true,
    type: 'object',
    required: ['version', 'assets'],
    properties: {
      version: { enum: [1, RECIPES_VERSION] },
      assets: {
        type: 'object',
        description: 'The recipe of each file, by its path from the top of the folder.',
      },
    },
    if: { properties: { version: { const: RECIPES_VERSION } } },
    then: { properties: { assets: { type: 'object', additionalProperties: recipe } } },
  };
  const options = await resolveConfig(RECIPES_SCHEMA_PATH);
  return format(JSON.stringify(schema), { ...options, filepath: RECIPES_SCHEMA_PATH });
}
