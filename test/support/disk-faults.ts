import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';

const restorers: (() => void)[] = [];

/**
 * Makes a function of `node:fs/promises` fail with `code` for the calls that `when` picks by their arguments.
 * Tests may run as root, for whom no folder is read-only.
 */
export function failWith(name: keyof typeof fs, code: string, when: (...args) => unknown = () => true) {
  return replaceOnDisk(name, (real, ...args) => {
    if (!when(...args)) return real(...args);
    return Promise.reject(Object.assign(new Error(`${code}: ${name} '${args[0]}'`), { code }));
  });
}

export function replaceOnDisk(name: keyof typeof fs, replacement: (real, ...args) => unknown) {
  const real = fs[name];
  Object.assign(fs, { [name]: (...args) => replacement(real, ...args) });
  syncBuiltinESMExports();
  restorers.push(() => Object.assign(fs, { [name]: real }));
}

/** Call it after each test that injects a fault. */
export function healDisk() {
  for (const restore of restorers.splice(0).reverse()) restore();
  syncBuiltinESMExports();
}
