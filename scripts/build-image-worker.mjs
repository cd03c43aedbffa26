import { copyFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));

/** The codecs read these from the bundle's own folder. */
const WASM_FILES = [
  '@silvia-odwyer/photon-node/photon_rs_bg.wasm',
  '@jsquash/webp/codec/dec/webp_dec.wasm',
  '@jsquash/webp/codec/enc/webp_enc.wasm',
];

/** Writes `worker.cjs` and its wasm files to `outdir`, and returns esbuild's metafile. */
export async function buildImageWorker(outdir, { minify = false } = {}) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ['src/imaging/worker.ts'],
    outfile: resolve(outdir, 'worker.cjs'),
    bundle: true,
    platform: 'node',
    format: 'cjs',
    target: 'node20',
    minify,
    metafile: true,
    // libwebp's loader mentions import.meta, but is handed its wasm and never needs it.
    logOverride: { 'empty-import-meta': 'silent' },
  });
  const require = createRequire(import.meta.url);
  await Promise.all(WASM_FILES.map((file) => copyFile(require.resolve(file), join(outdir, basename(file)))));
  return metafile;
}
