import assert from 'node:assert/strict';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import {
  EMPTY_MESSAGE,
  imageOptionsOf,
  typedIn,
  withTyping,
  wordsOf,
} from '../../../src/host/transcript/draft';
import { Drafts } from '../../../src/host/transcript/drafts';
import { importPageDrafts, importUnsent } from '../../../src/host/transcript/old-drafts';
import { reconnectStore } from '../../../src/library/store-move';
import { hasBadSize, TypedCopy } from '../../../src/webview/composer/typed';
import { Unstored } from '../../../src/webview/composer/unstored';
import { MODELS } from '../../support/provider';
import { send, useWindow } from '../../support/window';

const message = (text: string, more = {}) => ({ ...EMPTY_MESSAGE, text, ...more });
const area = { box: { x: 1, y: 2, width: 3, height: 4 } };

describe('a draft', () => {
  const opened: Drafts[] = [];
  const failures: unknown[] = [];
  // Before the window's own hook, which removes the store that a last write goes to.
  afterEach(async () => {
    for (const drafts of opened.splice(0)) await drafts.flush();
    assert.deepEqual(failures.splice(0), []);
  });
  const world = useWindow();
  const open = () => {
    opened.push(new Drafts(world.window.sessions, (...failure) => failures.push(failure)));
    return opened.at(-1);
  };
  const type = (draft, text: string) => draft.updateMessage((before) => ({ ...before, text }));

  it('has its waiting messages back after a kill, in order, but for one that was logged', async () => {
    const [drafts, session] = [open(), await world.window.session(MODELS.chat)];
    const draft = await drafts.of(session);
    const parts = [{ mediaId: 'fox', number: 1, area }];
    for (const text of ['logged', 'two', 'three']) draft.wait(text, message(text, { parts }));
    type(draft, 'four');
    await send(session, 'logged', { id: 'logged' });
    await drafts.flush();
    assert.deepEqual(JSON.parse(JSON.stringify((await open().of(session)).value)), {
      message: message('two\n\nthree\n\nfour', { parts }),
      edits: {},
      waiting: [],
    });
  });

  it('loses no comment on an element when a message comes back, or when two places type', async () => {
    const draft = await open().of(undefined);
    const element = (number: number, index: number, comment: string) => ({
      number,
      index,
      comment,
      mediaId: 'shot',
      map: 'map',
      selector: 'p',
      box: area.box,
    });
    const sent = message('', { elements: [element(1, 10, 'bigger'), element(2, 20, 'red')] });
    draft.wait('sent', sent);
    draft.updateMessage(() => message('', { elements: [element(1, 30, 'gone'), element(2, 10, 'bold')] }));
    draft.giveBack('sent', sent);
    const was = typedIn(draft.value);
    assert.deepEqual(was.comments, { 1: 'bigger\n\nbold', 2: 'red', 3: 'gone' });
    draft.update((value) => withTyping(value, was, { ...was, comments: { ...was.comments, 2: 'dark red' } }));
    draft.update((value) =>
      withTyping(value, was, { ...was, comments: { ...was.comments, 3: '', 9: 'late' } }),
    );
    assert.equal(wordsOf(draft.value.message), 'Element 1: bigger\n\nbold\n\nElement 2: dark red');
  });

  it('takes messages back in the order in which they were sent, whichever ends first', async () => {
    const drafts = open();
    const draft = await drafts.of(undefined);
    let round = 0;
    const check = (order: string[], typed: string) => {
      round++;
      type(draft, typed);
      for (const text of 'abcd') draft.wait(text + round, message(text));
      for (const text of order) draft.giveBack(text + round, message(text));
      assert.equal(draft.value.message.text, [...'abcd', typed].join('\n\n').trim());
    };
    fc.assert(
      fc.property(fc.shuffledSubarray([...'abcd'], { minLength: 4 }), fc.constantFrom('', 'e'), check),
      { seed: 1 },
    );
    await drafts.flush();
  });

  it('loses no text when a page or another window has not seen the latest', async () => {
    const [here, there] = await Promise.all([open().of(undefined), open().of(undefined)]);
    type(here, 'typed');
    const was = typedIn(here.value);
    here.wait('id', message('back'));
    here.giveBack('id', message('back'));
    here.update((draft) => withTyping(draft, was, { ...was, text: 'typed on' }));
    await here.flush();
    type(there, 'elsewhere');
    await there.flush();
    assert.equal((await open().of(undefined)).value.message.text, 'back\n\ntyped on\n\nelsewhere');
  });

  it('goes with a new session, and leaves no file once it is empty', async () => {
    const [drafts, session] = [open(), await world.window.session(MODELS.chat)];
    const draft = await drafts.of(undefined);
    type(draft, 'first');
    await drafts.flush();
    drafts.assign(draft, session);
    assert.equal((await drafts.of(undefined)).value.message.text, '');
    assert.equal((await open().of(session)).value.message.text, 'first');
    type(draft, '');
    await drafts.flush();
    assert.deepEqual(readdirSync(session.project.store.draftsDirectory), []);
  });

  it('is kept beside another one when two stores become one', async () => {
    const { window, machine } = world;
    const folder = join(machine.root, 'before');
    mkdirSync(folder);
    const [old, present] = [await window.sessions.projects.of(folder), await window.project()];
    for (const [{ store }, text] of [
      [old, 'there'],
      [present, 'here'],
    ] as const) {
      window.folders = [store.folder];
      const draft = await open().of(undefined);
      type(draft, text);
      await draft.flush();
    }
    await reconnectStore({ directory: old.store.directory, folder, identity: {} }, present.store);
    const drafts = open();
    await drafts.collectDeleted();
    await drafts.flush();
    assert.equal((await drafts.of(undefined)).value.message.text, 'here\n\nthere');
  });

  it('opens as Easel 0.3 stored it, in the page and in workspace state, and only once', async () => {
    const [drafts, session] = [open(), await world.window.session(MODELS.chat)];
    const { promptId } = await send(session, 'Sent');
    const services = { drafts, sessions: world.window.sessions };
    const mentions = [{ kind: 'file', label: 'a.md' }];
    const outgoing = { text: 'Queued', mentions, imageOptions: { size: { height: 8 }, count: 2 } };
    const state = new Map([['easel.unsentMessages', [{ id: 'u', sessionId: session.id, outgoing }]]]);
    const page = {
      [session.id]: {
        text: 'Typed',
        path: 'hero.png',
        editing: true,
        chosen: { id: 'fox', name: 'fox.png', area },
        boxText: 'Typed',
        edits: { [promptId]: 'Reworded' },
      },
      deleted: { text: 'Of a session that is gone', edits: { any: 'and its edit' } },
      '': null,
    };
    for (let time = 0; time < 2; time++) {
      await importUnsent(services, {
        get: (key) => state.get(key),
        update: async (key) => void state.delete(key),
      });
      await importPageDrafts(services, page);
    }
    const { message: stored, edits } = (await open().of(session)).value;
    assert.deepEqual(
      [stored.text, stored.path, stored.mentions, stored.parts, Object.values(edits)],
      [
        'Queued\n\nTyped',
        'hero.png',
        mentions,
        [{ mediaId: 'fox', number: 1, area }],
        [{ text: 'Reworded', isOpen: true }],
      ],
    );
    assert.deepEqual(imageOptionsOf(stored), { size: { height: 8 }, count: 2, transparent: undefined });
    assert.equal(
      (await open().of(undefined)).value.message.text,
      'Of a session that is gone\n\nand its edit',
    );
    assert.equal(state.size, 0);
  });
});

describe("a page's copy of a draft", () => {
  const kept = new Map<string, string>();
  const storage = {
    getItem: (key) => kept.get(key) ?? null,
    setItem: (key, value) => void kept.set(key, value),
    removeItem: (key) => void kept.delete(key),
  };
  const fromHost = (text: string, seen = 0) =>
    ({
      type: 'draft',
      draftId: 'd',
      seen,
      piece: JSON.stringify({ text, edits: {} }),
      isLast: true,
    }) as const;
  function load(stored: string) {
    const page = new TypedCopy(
      () => {},
      () => {},
      new Unstored(storage),
    );
    page.receive({ type: 'show', sessionId: 's', isNew: false });
    page.receive(fromHost(stored));
    return page;
  }

  it('types again what did not reach the host before a reload, but never what was sent', () => {
    for (const [isSent, stored, expected] of [
      [false, '', 'fox'],
      [false, 'f', 'fox'],
      [false, 'from another page', 'from another page'],
      [true, 'fo', 'fox'],
      [true, '', ''],
    ] as const) {
      const page = load('');
      for (const text of ['f', 'fo', 'fox']) page.change({ text });
      if (isSent) page.send();
      assert.equal(load(stored).value.text, expected);
      kept.clear();
    }
  });

  it('is not set back by an answer to earlier keys', () => {
    const page = load('');
    for (const text of ['f', 'fo']) page.change({ text });
    page.receive(fromHost('back\n\nf', 1));
    assert.equal(page.value.text, 'fo');
    page.receive(fromHost('back\n\nfo', 2));
    assert.equal(page.value.text, 'back\n\nfo');
  });

  it('reads sizes as the tools do, and keeps them for the next message, unlike the count', () => {
    const options = (size) => ({ size, count: 3, transparent: true });
    for (const bad of ['wide', '0x10', '20000x1', '16000x16000', '1.5x2', '2x', '50%'])
      assert.ok(hasBadSize(options(bad)), bad);
    assert.ok(!hasBadSize(options('Auto')));
    const page = load('');
    page.change({ options: options(' 1200 × 630 ') });
    page.send();
    assert.deepEqual(imageOptionsOf(page.value), {
      size: { width: 1200, height: 630 },
      count: undefined,
      transparent: true,
    });
  });
});
