import assert from 'node:assert/strict';
import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { findUnused } from '../../../src/cleanup/removable';
import { undoEdits } from '../../../src/sessions/changes';
import { picture } from '../../support/cleanup';
import { failWith, healDisk } from '../../support/disk-faults';
import { text, toolCall } from '../../support/provider';
import { appendTo, filesIn, send } from '../../support/window';
import { deleteTurn, useStudio } from '../cleanup/studio';

describe('Undo Edits', () => {
  const world = useStudio();
  const write = (path: string, content = 'new') => toolCall('write_file', { path, content });
  const save = (path: string, more = {}) => toolCall('save_media', { source: 'logo.png', path, ...more });
  const contentOf = (path: string) => readFileSync(world.studio.at(path), 'utf8');
  const turn = (...calls) => {
    world.server.reply(...calls).reply(text('Done.'));
    return send(world.session, 'Edit');
  };
  /** What the next request says was undone. */
  const toldIn = async (session, options = {}) => {
    await send(session, 'Well?', options);
    return world.server.lastRequest.text.match(/(?<=undid the earlier edits to )[\w., ]+/g) ?? [];
  };
  beforeEach(() => {
    for (const path of ['a.css', 'b.css']) world.studio.write(path, 'old');
    world.studio.write('logo.png', picture(1));
  });

  it('is told to the model once, on every revision and in forks from before and after it', async () => {
    const { session, window } = world;
    const { promptId } = await turn(write('a.css'), write('c.css'));
    const second = await send(session, 'Well?');
    const before = await window.sessions.fork(session);
    await undoEdits(session, promptId);
    assert.deepEqual(
      [contentOf('a.css'), filesIn(world.machine.folder)],
      ['old', ['a.css', 'b.css', 'logo.png']],
    );

    const told = ['a.css, c.css'];
    assert.deepEqual(await toldIn(session, { revises: second.promptId }), told);
    assert.deepEqual(await toldIn(session), told);
    assert.deepEqual(await toldIn(before), told);
    assert.deepEqual(await toldIn(await window.sessions.fork(session, promptId)), told);
    assert.deepEqual(await toldIn(session, { revises: promptId }), [], 'this revision never saw the edits');
    world.studio.write('a.css', 'new');
    await undoEdits(before, promptId);
    assert.equal(contentOf('a.css'), 'new');
  });

  it('takes a turn for undone where a log of format 2 says so', async () => {
    const { promptId } = await turn(write('a.css'));
    await appendTo(world.session, [{ type: 'undo', target: promptId }]);
    const fork = await world.window.sessions.fork(world.session);
    assert.deepEqual(
      [await undoEdits(fork, promptId), contentOf('a.css')],
      [{ restored: [], kept: [] }, 'new'],
    );
  });

  it('tries again only what it had to leave, and says what each try did', async () => {
    const { session, studio } = world;
    const { promptId } = await turn(write('a.css'), write('b.css'), save('icon.png', { size: '16' }));
    studio.write('b.css', 'mine');
    renameSync(studio.at('icon.png'), studio.at('moved.png'));
    const moved = { path: 'icon.png', why: 'has been moved since' };
    const kept = [{ path: 'b.css', why: 'has changed since' }, moved];
    assert.deepEqual(await undoEdits(session, promptId), { restored: ['a.css'], kept });
    studio.write('a.css', 'new');
    assert.deepEqual(await undoEdits(session, promptId), { restored: [], kept });
    assert.deepEqual(await toldIn(session), ['a.css']);
    studio.write('b.css', 'new');
    assert.deepEqual(await undoEdits(session, promptId), { restored: ['b.css'], kept: [moved] });
    assert.deepEqual([contentOf('a.css'), await toldIn(session)], ['new', ['a.css', 'b.css']]);
  });

  it('is finished by the next window, when it was cut off after its first file', async () => {
    const { session, window } = world;
    const { promptId } = await turn(write('a.css'), write('b.css'));
    failWith('open', 'EIO', () => contentOf('a.css') === 'old');
    await undoEdits(session, promptId).catch(() => undefined);
    assert.deepEqual(['a.css', 'b.css'].map(contentOf), ['old', 'new']);
    await window.sessions.dispose();
    healDisk();
    const reopened = await (await window.reload()).sessions.open(session.id);
    assert.deepEqual(['a.css', 'b.css'].map(contentOf), ['old', 'old']);
    assert.deepEqual(await toldIn(reopened), ['a.css, b.css']);
  });

  it('still works on a deleted turn after a cleanup, and what it leaves behind has a name', async () => {
    const { session, studio } = world;
    studio.write('hero.png', picture(2));
    const edit = await turn(write('a.css'), save('hero.png'));
    await deleteTurn(session, edit);
    await studio.clean();
    assert.deepEqual(await undoEdits(session, edit.promptId), { restored: ['a.css', 'hero.png'], kept: [] });
    assert.deepEqual([contentOf('a.css'), readFileSync(studio.at('hero.png'))], ['old', picture(2)]);
    const names = async () => new Set((await findUnused(studio.library)).map(({ label }) => label));
    const expected = new Set(['Earlier version of a.css', 'Earlier version of hero.png']);
    assert.deepEqual(await names(), expected);
    await studio.cleanup.deleteSession(session, 'keep-all');
    assert.deepEqual(await names(), expected);
  });

  describe('leaves the folder as it was', () => {
    /** Git does not see an empty directory. */
    const state = () => [
      world.studio.git('status', '--porcelain'),
      readdirSync(world.machine.folder, { recursive: true, encoding: 'utf8' })
        .filter((path) => !path.startsWith('.git'))
        .sort(),
    ];
    const commit = () => {
      world.studio.git('init');
      world.studio.git('add', '.');
      world.studio.git('-c', 'user.name=A', '-c', 'user.email=a@example.com', 'commit', '-m', 'Start');
      return state();
    };
    beforeEach(() => (world.window.settings.recipes = true));

    it('without the directories and the recipes file that it made, in whichever order turns are undone', async () => {
      world.studio.write('web/.keep', '');
      const before = commit();
      const first = await turn(save('web/icons/small/a.png', { size: '16' }), write('src/new/c.css'));
      const second = await turn(
        save('web/icons/b.png', { size: '32' }),
        save('web/icons/b.png', { size: '48' }),
      );
      for (const { promptId } of [first, second]) await undoEdits(world.session, promptId);
      assert.deepEqual(state(), before);
    });

    for (const [name, recipes] of Object.entries({
      'no entries': '{\n  "version": 2,\n  "assets": {}\n}\n',
      'an entry for the same path': `// Ours\r\n{ "version": 2, "assets": {\r\n  "small.png": {\r\n    "operation": "save_media" // Later\r\n  }\r\n} }`,
    })) {
      it(`with a recipes file that had ${name}`, async () => {
        world.studio.write('.easel/recipes.json', recipes);
        const before = commit();
        const turns = [
          await turn(save('copy.png'), save('small.png', { size: '16' })),
          await turn(save('again.png')),
        ];
        assert.match(contentOf('.easel/recipes.json'), /again\.png/);
        for (const { promptId } of turns) await undoEdits(world.session, promptId);
        assert.deepEqual([contentOf('.easel/recipes.json'), state()], [recipes, before]);
      });
    }
  });
});
