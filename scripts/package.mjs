// `npm run package`: writes easel.vsix, or the file given.
import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { packageExtension } from './build/vsix.mjs';
import { checkout } from './checkout.mjs';

const vsix = resolve(process.argv[2] ?? join(checkout, 'easel.vsix'));
await packageExtension(vsix);
console.log(`Wrote ${vsix} (${(statSync(vsix).size / 1e6).toFixed(2)} MB)`);
