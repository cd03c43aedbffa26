import assert from 'node:assert/strict';
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import {
  copyAtomically,
  removeFile,
  removeTree,
  renamePath,
  TEMPORARY_NAME,
  temporaryPath,
  writeAtomically,
  writeUserFile,
} from '../../../src/base/durable';
import { walk, type WalkOptions } from '../../../src/base/walk';
import { failWith, healDisk, replaceOnDisk } from '../../support/disk-faults';
import { filesIn } from '../../support/window';

describe('files on a disk', () => {
  let root: string;
  beforeEach(() => (root = mkdtempSync(join(tmpdir(), 'easel-'))));
  afterEach(() => {
    healDisk();
    rmSync(root, { recursive: true });
  });
  const at = (path: string) => join(root, path);
  const write = (path: string, content = path) => {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content, { mode: 0o600 });
  };
  const contents = () =>
    Object.fromEntries(filesIn(root).map((path) => [path, readFileSync(at(path), 'utf8')]));

  describe('a copy', () => {
    it('takes the first free name, with the mode of a new file', async () => {
      for (const name of ['source', 'taken']) write(name);
      assert.equal(await copyAtomically(at('source'), temporaryPath(root), ['taken']), undefined);
      assert.equal(await copyAtomically(at('source'), temporaryPath(root), ['taken', 'free']), 'free');
      assert.deepEqual(contents(), { source: 'source', taken: 'taken', free: 'source' });
      writeFileSync(at('new'), '');
      assert.equal(statSync(at('free')).mode, statSync(at('new')).mode);
    });

    it('has succeeded even if its temporary name cannot be removed', async () => {
      failWith('rm', 'EBUSY');
      assert.equal(await copyAtomically(Buffer.from('new'), temporaryPath(root), ['copy']), 'copy');
    });

    it('is never half-written under its name, while it runs or after it fails', async () => {
      write('source');
      let midway: string[];
      replaceOnDisk('copyFile', async (_real, _from, to) => {
        writeFileSync(to, 'sou');
        midway = filesIn(root).filter((name) => !TEMPORARY_NAME.test(name));
        throw Object.assign(new Error('full'), { code: 'ENOSPC' });
      });
      await assert.rejects(copyAtomically(at('source'), temporaryPath(root), ['copy']), { code: 'ENOSPC' });
      assert.deepEqual([midway, contents()], [['source'], { source: 'source' }]);
    });
  });

  describe("a file of the user's configuration", () => {
    it('keeps its mode, and the link that leads to it, even a broken one', async function () {
      if (process.platform === 'win32') this.skip();
      write('dotfiles/config');
      chmodSync(at('dotfiles/config'), 0o640);
      for (const name of ['config', 'new']) {
        symlinkSync(`dotfiles/${name}`, at(name));
        await writeUserFile(at(name), 'changed');
        assert.ok(lstatSync(at(name)).isSymbolicLink());
        assert.equal(readFileSync(at(`dotfiles/${name}`), 'utf8'), 'changed');
      }
      assert.equal(statSync(at('config')).mode & 0o777, 0o640);
    });

    for (const [step, code] of [
      ['access', 'EACCES'],
      ['rename', 'ENOSPC'],
    ] as const) {
      it(`stays whole when ${step} fails`, async () => {
        write('config');
        failWith(step, code);
        await assert.rejects(writeUserFile(at('config'), 'changed'), { code });
        assert.deepEqual(contents(), { config: 'config' });
      });
    }
  });

  describe('a file that may not be renamed over', () => {
    beforeEach(() => {
      write('file', 'old');
      failWith('rename', 'EPERM', (_from, to) => to === at('file'));
    });
    const replace = () => writeAtomically(at('file'), 'new');

    it('is replaced without being written to', async () => {
      const { ino } = statSync(at('file'));
      await replace();
      assert.deepEqual(contents(), { file: 'new' });
      assert.notEqual(statSync(at('file')).ino, ino);
    });

    it('stays when it cannot be moved aside', async () => {
      failWith('rename', 'EBUSY', (from) => from === at('file'));
      await assert.rejects(replace(), { code: 'EBUSY' });
      assert.deepEqual(contents(), { file: 'old' });
    });

    it('is put back when the new one cannot take its name', async () => {
      failWith('link', 'ENOSPC', (from) => from.endsWith('.tmp'));
      await assert.rejects(replace(), { code: 'ENOSPC' });
      assert.deepEqual(contents(), { file: 'old' });
    });

    it('is left whole, under a name that is not temporary, when it cannot be put back', async () => {
      failWith('link', 'EIO');
      await assert.rejects(replace(), { code: 'EIO' });
      assert.match(JSON.stringify(contents()), /^{"file\.\w+\.backup":"old"}$/);
    });

    it('is not moved when it is a directory', async () => {
      rmSync(at('file'));
      write('file/inner');
      await assert.rejects(replace(), { code: 'EPERM' });
      assert.deepEqual(filesIn(root), ['file/inner']);
    });
  });

  it('waits for a file that is held for a moment, whatever is to be done with it', async () => {
    for (const path of ['renamed', 'removed', 'tree/inner']) write(path);
    const tried = new Set<string>();
    for (const call of ['rename', 'rm'] as const)
      failWith(call, 'EBUSY', (path) => !tried.has(path) && tried.add(path));
    await renamePath(at('renamed'), at('moved'));
    await removeFile(at('removed'));
    await removeTree(at('tree'));
    assert.deepEqual(contents(), { moved: 'renamed' });
  });

  describe('a walk', () => {
    const walked = async (options?: WalkOptions) => {
      const found = [];
      for await (const paths of walk(at('in'), options)) found.push(...paths);
      return found;
    };
    beforeEach(() => {
      for (const path of ['in/a/b/deep', 'in/a/middle', 'in/top', 'out/linked']) write(path);
      symlinkSync(at('out'), at('in/link'), 'junction');
    });

    it('goes shallowest first, and through a link or into a directory only as told', async () => {
      assert.deepEqual(await walked(), ['top', 'a/middle', 'a/b/deep']);
      assert.deepEqual(await walked({ start: 'a/b' }), ['a/b/deep']);
      const enters = (path: string) => path !== 'a';
      assert.deepEqual(await walked({ enters, followLinks: true }), ['top', 'link/linked']);
    });

    it('passes over what is gone, and over what cannot be read only as told', async () => {
      assert.deepEqual(await walked({ start: 'gone' }), []);
      failWith('readdir', 'EACCES', (path) => path === at('in/a'));
      await assert.rejects(walked(), { code: 'EACCES' });
      assert.deepEqual(await walked({ skipUnreadable: true }), ['top']);
    });
  });
});
