import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { png } from '../support/images';
import { setUserSettings, useEasel } from '../support/in-host';
import { scriptedEntry } from '../support/mcp/entries';
import { MODELS, text, toolCall } from '../support/provider';

describe('an MCP result that is read on a thread', () => {
  const world = useEasel({
    'easel.mcpServers': { big: scriptedEntry({}, process.env.EASEL_TEST_REPO) },
    'easel.tools.autoApprove': ['big__*'],
  });
  after(async () => {
    await setUserSettings({ 'easel.mcpServers': undefined });
    await vscode.commands.executeCommand('easel.restartMcpServers');
  });

  it('gives its picture byte for byte', async () => {
    const [path, picture] = [join(world.folder.fsPath, 'large.png'), png({ noiseRows: 800 })];
    writeFileSync(path, picture);
    world.server.reply(toolCall('big__picture', { path, repeat: true })).reply(text('Seen.'));
    const turn = await (await world.easel.createSession({ model: MODELS.chat })).send('Look');
    rmSync(path);
    assert.deepEqual([turn.text, turn.notices, turn.media.length], ['Seen.', [], 1]);
    assert.ok(readFileSync(turn.media[0].original.fsPath).equals(picture));
  });
});
