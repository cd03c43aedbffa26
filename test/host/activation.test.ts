import assert from 'node:assert/strict';
import * as vscode from 'vscode';

describe('the extension', () => {
  it('activates', async () => {
    const easel = vscode.extensions.getExtension('easel.easel');
    await easel?.activate();
    assert.equal(easel?.isActive, true);
  });
});
