import assert from 'node:assert/strict';
import {
  afterSending,
  chosenSource,
  imageOptionsOf,
  isEditing,
  hasBadSize,
  withAddition,
} from '../../../src/webview/composer/draft-fields';

describe('a draft', () => {
  it('reads sizes as the tools do, within the limits', () => {
    const options = (size) => ({ size, count: 1, transparent: false });
    for (const [written, size] of [
      [' 1200 × 630 ', { width: 1200, height: 630 }],
      ['400', { width: 400 }],
      ['x300', { height: 300 }],
      ['x8px', { height: 8 }],
    ] as const) {
      assert.deepEqual(imageOptionsOf(options(written)).size, size);
      const takenBack = withAddition({ text: '' }, { imageOptions: { size } }).imageOptions;
      assert.deepEqual(imageOptionsOf(takenBack).size, size);
    }
    for (const bad of ['wide', '0x10', '20000x1', '16000x16000', '1.5x2', '2x', '50%'])
      assert.ok(hasBadSize(options(bad)), bad);
    assert.ok(!hasBadSize(options('Auto')));
  });

  it('keeps size and transparency after sending, but not the count', () => {
    const { imageOptions } = afterSending({
      text: 'x',
      imageOptions: { size: '64', count: 3, transparent: true },
    });
    assert.deepEqual(imageOptionsOf(imageOptions), {
      size: { width: 64 },
      count: undefined,
      transparent: true,
    });
    assert.equal(imageOptionsOf({ size: '', count: 1, transparent: false }), undefined);
  });

  const fox = { id: 'fox', name: 'fox.png' };

  it('keeps a chosen source whatever arrives, until it is sent and has a result', () => {
    const chosen = withAddition({ text: '' }, { source: fox });
    assert.equal(chosenSource(chosen, 'newer').id, 'fox');
    const sent = afterSending(chosen, 'newer');
    assert.equal(chosenSource(sent, 'newer').id, 'fox');
    assert.equal(chosenSource(sent, 'result'), undefined);
    assert.equal(chosenSource(withAddition(sent, { source: fox }), 'result').id, 'fox');
  });

  it('edits the picture that was just drawn, unless that is turned off for this message', () => {
    const drawn = { isNew: true, mark: 'none', uri: 'fox' };
    const off = { text: '', editing: false };
    assert.deepEqual(
      [isEditing({ text: '' }, drawn), isEditing(off, drawn), isEditing(afterSending(off), drawn)],
      [true, false, true],
    );
    for (const other of [{ isNew: false }, { mark: 'excluded' }, { uri: undefined }])
      assert.equal(isEditing({ text: '' }, { ...drawn, ...other }), false);
  });

  it('counts each box once, and takes a question for no edit', () => {
    const edit = (fields, text: string) => withAddition(fields, { box: 'edit', source: fox, text });
    const corrected = edit(edit({ text: 'Hello' }, 'Left: '), 'Top: ');
    assert.equal(corrected.text, 'Hello\n\nTop: ');
    const typed = { ...corrected, text: 'Top: red' };
    assert.equal(edit(typed, 'Top: ').text, 'Top: red');
    assert.equal(edit(typed, 'Left: ').text, 'Top: red\n\nLeft: ');
    const asked = withAddition(corrected, { box: 'ask' });
    assert.deepEqual([asked.text, asked.editing], ['Hello', false]);
  });

  it('takes a message back without replacing what has been typed since', () => {
    const file = { kind: 'file', label: 'a.md' } as const;
    const typed = { text: 'Later', path: 'new.png', mentions: [file] };
    const first = withAddition(typed, { text: 'Ear', path: 'old.png', mentions: [file] });
    const { text, path, mentions } = withAddition(first, { text: 'lier' }, true);
    assert.deepEqual({ text, path, mentions }, { ...typed, text: 'Later\n\nEarlier' });
  });
});
