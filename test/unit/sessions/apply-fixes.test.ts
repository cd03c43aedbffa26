import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { applyFixes } from '../../../src/sessions/apply-fixes';
import { undoEdits } from '../../../src/sessions/changes';
import { SourceFile } from '../../../src/tools/pages/sources/source-file';
import { send } from '../../support/window';
import { useStudio } from '../cleanup/studio';

describe('Apply Fixes', () => {
  const world = useStudio();
  const CSS = '.a {\n  top: 1px;\n}\n.b {\n  top: 1px;\n  left: 1px; right: 1px;\n}\n';
  const contentOf = (path: string) => readFileSync(world.studio.at(path), 'utf8');

  /** A fix of the `nth` "1px" of the sheet. */
  function fix(file: string, nth: number, to: string) {
    const { index: offset } = [...CSS.matchAll(/1px/g)][nth];
    return { file, edit: new SourceFile(file, CSS).edit({ offset, text: '1px' }, to) };
  }

  async function apply(...fixes) {
    let leftOut = [];
    const match = { fixes: fixes.map((each, index) => ({ number: index + 1, ...each })) };
    await applyFixes(world.session, match, (messages) => (leftOut = messages));
    return leftOut;
  }

  it('edits each file in its own form, tells the model, and is undone as one turn', async () => {
    const mixed = `\uFEFF${CSS.replaceAll('\n', '\r\n').replace('.b {\r\n', '.b {\n')}`;
    world.studio.write('a.css', mixed);
    world.studio.write('b.css', CSS);
    const rule = {
      file: 'b.css',
      edit: new SourceFile('b.css', CSS).edit({ offset: CSS.length - 1, text: '' }, '\n.c {}'),
    };
    const fixes = [
      fix('a.css', 1, '22px'),
      fix('a.css', 2, '$&'),
      fix('a.css', 3, '4px'),
      fix('a.css', 3, '4px'),
      rule,
      fix('b.css', 0, '5px'),
    ];
    assert.deepEqual(await apply(...fixes), []);
    assert.equal(
      contentOf('a.css'),
      '\uFEFF.a {\r\n  top: 1px;\r\n}\r\n.b {\n  top: 22px;\r\n  left: $&; right: 4px;\r\n}\r\n',
    );
    assert.equal(contentOf('b.css'), `${CSS.replace('1px', '5px')}.c {}\n`);
    assert.deepEqual(await apply(rule, fix('b.css', 0, '5px')), [
      'Fix 1, at b.css:7: it has been made already.',
      'Fix 2, at b.css:2: it has been made already.',
    ]);

    const prompt = world.session.history.entries.find(({ type }) => type === 'prompt');
    await send(world.session, 'Well?');
    assert.match(world.server.lastRequest.text, /Edited a\.css/);
    await undoEdits(world.session, prompt.id);
    assert.deepEqual([contentOf('a.css'), contentOf('b.css')], [mixed, CSS]);
  });

  it('writes the new rules for one selector as one', async () => {
    world.studio.write('a.css', CSS);
    const rule = (selector: string, declaration: string) => ({
      file: 'a.css',
      edit: new SourceFile('a.css', CSS).edit(
        { offset: CSS.length - 1, text: '' },
        `\n${selector} {\n  ${declaration};\n}`,
      ),
    });
    const fixes = [rule('.c', 'top: 0'), rule('.d', 'top: 0'), rule('.c', 'left: $&')];
    assert.deepEqual(await apply(...fixes), []);
    assert.equal(contentOf('a.css'), `${CSS}.c {\n  top: 0;\n  left: $&;\n}\n.d {\n  top: 0;\n}\n`);
    assert.equal((await apply(...fixes)).filter((line) => line.endsWith('made already.')).length, 3);
  });

  it('names each fix that it leaves out, and makes the others', async () => {
    world.studio.write('a.css', CSS.replace('right: 1px', 'right: 7px'));
    world.studio.write('moved.css', `\n${CSS}`);
    assert.deepEqual(
      await apply(
        fix('a.css', 0, '2px'),
        fix('a.css', 0, '3px'),
        fix('a.css', 2, '2px'),
        fix('moved.css', 0, '2px'),
        fix('gone.css', 0, '2px'),
        {},
      ),
      [
        'Fix 2, at a.css:2: another fix changes the same text.',
        'Fix 3, at a.css:6: the line has changed since the match.',
        'Fix 4, at moved.css:2: the line has changed since the match.',
        'Fix 5, at gone.css:2: the file is gone or cannot be read.',
        'Fix 6: Easel has no edit for it, so make it by hand.',
      ],
    );
    assert.equal(contentOf('a.css'), CSS.replace('right: 1px', 'right: 7px').replace('1px', '2px'));
  });
});
