import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';
import { png } from '../support/images';
import { useEasel } from '../support/in-host';

describe('history commands, given their arguments', () => {
  const world = useEasel();
  const run = vscode.commands.executeCommand;

  it('watch a file whose name looks like a glob, and export it without overwriting', async () => {
    const session = await world.easel.createSession();
    await session.show();
    const plot = vscode.Uri.joinPath(world.folder, 'plot [1] {a,b}.png');
    await run('easel.watchImages', plot);
    writeFileSync(plot.fsPath, png());
    while ((await session.media()).length === 0) await delay(50);
    await run('easel.stopWatching');

    const target = vscode.Uri.joinPath(world.folder, 'watched.md');
    await run('easel.exportSession', session.id, target);
    const [, address] = /!\[.*\]\((.*)\)/.exec(readFileSync(target.fsPath, 'utf8'));
    const copy = vscode.Uri.joinPath(world.folder, decodeURIComponent(address));
    assert.ok(readFileSync(copy.fsPath).equals(png()));

    writeFileSync(target.fsPath, 'edited');
    await run('easel.exportSession', session.id, target);
    assert.equal(readFileSync(target.fsPath, 'utf8'), 'edited');
    await session.delete();
  });
});
