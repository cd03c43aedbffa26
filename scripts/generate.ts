// `npm run generate`: writes what follows from declarations, which is package.json's tools, docs/reference.md
// and the schema of recipes.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OUTSIDE_TOOLS } from '../src/outside/tools';
import { checkout } from './checkout.mjs';
import { RECIPES_SCHEMA_PATH, renderRecipesSchema } from './recipes-schema';
import { REFERENCE_PATH, renderReference } from './reference';
import { contributionOf } from './tool-contribution';

const path = join(checkout, 'package.json');
const manifest = JSON.parse(readFileSync(path, 'utf8'));
manifest.contributes.languageModelTools = OUTSIDE_TOOLS.map(contributionOf);
writeFileSync(path, `${JSON.stringify(manifest, null, 2)}\n`);
void renderReference().then((page) => writeFileSync(REFERENCE_PATH, page));
void renderRecipesSchema().then((schema) => writeFileSync(RECIPES_SCHEMA_PATH, schema));
