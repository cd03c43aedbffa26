import assert from 'node:assert/strict';
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../../src/base/hash';
import { erasableAt, findErasable } from '../../../src/cleanup/erase';
import { findUnused } from '../../../src/cleanup/removable';
import { restoreFile } from '../../../src/library/restore-file';
import { saveToWorkspace, setMark } from '../../../src/sessions/changes';
import { fileOfBytes } from '../../../src/sessions/attachments';
import { exportSession } from '../../../src/sessions/export/export';
import { saveCopy } from '../../../src/sessions/save-copy';
import { failWith, healDisk } from '../../support/disk-faults';
import { GPS_LATITUDE, jpeg, mp4, withExif } from '../../support/images';
import { box } from '../../support/located';
import { MODELS, text, toolCall } from '../../support/provider';
import { filesIn, send } from '../../support/window';
import { deleteTurn, useStudio } from './studio';

describe('a workspace file without its original’s position', () => {
  const world = useStudio();
  const photo = withExif(jpeg({ width: 64, height: 40 }), { gps: true });
  const read = (path: string) => readFileSync(world.studio.at(path));

  async function attach(bytes = photo, name = 'photo.jpg') {
    world.server.reply(text('Seen.'));
    await send(world.session, 'Look.', { files: [fileOfBytes(name, bytes)] });
    return world.session.history.allRecords().at(-1);
  }

  it('is what every way in writes, and the store keeps all', async () => {
    const { studio, session, window } = world;
    const generated = await studio.generate(session, 'generated', photo);
    rmSync(studio.at(generated.path));
    await restoreFile(studio.library, generated.media);
    await saveToWorkspace(session, (await attach(photo, 'later.jpg')).id);
    studio.write('replaced.jpg', 'not a picture yet');
    for (const path of ['copy.jpg', 'replaced.jpg']) {
      const { notices } = await saveCopy(session, generated.media, path);
      assert.match(notices.join(), /position .* was removed/);
    }
    failWith('link', 'ENOSPC');
    const failed = await studio.generate(session, 'retried', photo);
    healDisk();
    await saveToWorkspace(session, failed.media.id);
    window.settings.saveToWorkspace = 'all';
    await attach(photo, 'all.jpg');
    await exportSession(session, { format: 'markdown', path: studio.at('log.md'), overwrite: false });
    await exportSession(session, { format: 'html', path: studio.at('log.html'), overwrite: false });

    const photos = filesIn(studio.at('')).filter((path) => path.endsWith('.jpg'));
    const embedded = Buffer.from(/image\/jpeg;base64,([^"]*)/.exec(read('log.html').toString())[1], 'base64');
    assert.equal(photos.length, 7, photos.join());
    for (const bytes of [...photos.map(read), embedded])
      assert.deepEqual([bytes.length, bytes.includes(GPS_LATITUDE)], [photo.length, false]);
    assert.match(read('log.md').toString(), /position .* was removed/);
    assert.deepEqual(await studio.store.originals.read(generated.media), photo);
  });

  it('is not edited, is followed, has its recipe, and is ticked once unused', async () => {
    const { studio, session, window } = world;
    window.settings.recipes = true;
    const made = await studio.generate(session, 'a tower', photo);
    const written = read(made.path);
    assert.deepEqual(
      (await studio.library.recipes.present()).map(({ hash }) => hash),
      [sha256(written)],
    );
    renameSync(studio.at(made.path), studio.at('moved.jpg'));
    assert.deepEqual(await studio.library.stateOf(made.media), { state: 'present', path: 'moved.jpg' });
    writeFileSync(studio.at('moved.jpg'), Buffer.from(written).fill(1, 700, 701));
    assert.equal((await studio.library.stateOf(made.media)).state, 'edited');
    writeFileSync(studio.at('moved.jpg'), written);
    await deleteTurn(session, made);
    const [file] = await findUnused(studio.library);
    assert.deepEqual([file.label, file.cautions], ['moved.jpg', []]);
  });

  for (const from of ['card', 'file']) {
    it(`is erased with its original, from the ${from}`, async () => {
      const { studio, session, machine } = world;
      const { media, path } = await studio.generate(session, 'a tower', photo);
      const hashes = [media.hash, sha256(read(path))];
      const erasable = from === 'card' ? media : await erasableAt(studio.library, path);
      await studio.cleanup.erase(await findErasable(studio.library, erasable), { turns: true });
      const isNamed = (file: string) =>
        hashes.some((hash) => file.includes(hash) || readFileSync(join(machine.home, file)).includes(hash));
      assert.deepEqual([filesIn(machine.folder), filesIn(machine.home).filter(isNamed)], [[], []]);
    });
  }

  it('is excluded with its original, by its path and as an attachment', async () => {
    const { studio, session, window, server } = world;
    const { media, path } = await studio.generate(session, 'a tower', photo);
    await setMark(session, media.id, 'excluded');
    for (const asker of [session, await window.session(MODELS.anthropic)]) {
      server.reply(toolCall('view_media', { source: path })).reply(text('Done.'));
      await send(asker, 'Look at the file.');
      assert.deepEqual(server.lastRequest.images, []);
    }
    await attach(read(path));
    assert.deepEqual(server.lastRequest.images, []);
  });

  it('is not written where the position cannot be removed, nor exported', async () => {
    const { studio, session } = world;
    const film = await attach(Buffer.concat([mp4(), box('gps ', '\0\0\0\0')]), 'drive.mp4');
    const refusal = /drive\.mp4 may tell where it was made.* its GPS log lies among the frames/;
    await assert.rejects(saveToWorkspace(session, film.id), refusal);
    const missing = await exportSession(session, {
      format: 'markdown',
      path: studio.at('a.md'),
      overwrite: false,
    });
    assert.match(missing.join(), refusal);
    assert.deepEqual(filesIn(studio.at('')), ['a.md']);
  });
});
