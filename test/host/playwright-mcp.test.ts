import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { decode, pixelAt } from '../support/images';
import { setUserSettings, useEasel } from '../support/in-host';
import { MODELS, text, toolCall } from '../support/provider';

describe('the real Playwright MCP server', () => {
  const { EASEL_TEST_REPO, EASEL_CHROMIUM } = process.env;
  const playwright = {
    command: 'node',
    args: [
      join(EASEL_TEST_REPO, 'node_modules', '@playwright', 'mcp', 'cli.js'),
      ...['--headless', '--isolated', '--no-sandbox', '--viewport-size', '800x600'],
      ...['--executable-path', EASEL_CHROMIUM],
    ],
  };
  const world = useEasel({
    'easel.mcpServers': { playwright },
    'easel.tools.autoApprove': ['playwright__*'],
  });
  const site = createServer(({ url }, response) => {
    response
      .writeHead(200, { 'content-type': 'text/html' })
      .end(`<body style="background: ${url.slice(1)}">`);
  });
  before(() => once(site.listen(0, '127.0.0.1'), 'listening'));
  after(async () => {
    await setUserSettings({ 'easel.mcpServers': undefined });
    await vscode.commands.executeCommand('easel.restartMcpServers');
    site.close();
  });

  it('takes screenshots that the model sees in their turn, that stay out of the workspace, and that are never resent', async function () {
    this.timeout(120_000);
    const filesBefore = readdirSync(world.folder.fsPath);
    const session = await world.easel.createSession({ model: MODELS.anthropic });
    const colours = { red: [255, 0, 0, 255], blue: [0, 0, 255, 255] };
    for (const [colour, pixel] of Object.entries(colours)) {
      const url = `http://127.0.0.1:${(site.address() as AddressInfo).port}/${colour}`;
      world.server.reply(toolCall('playwright__browser_navigate', { url }));
      world.server
        .reply(toolCall('playwright__browser_take_screenshot', { type: 'png' }))
        .reply(text('Seen.'));
      const turn = await session.send(`Look at the ${colour} page`);
      assert.deepEqual([turn.text, turn.notices, turn.media.length], ['Seen.', [], 1]);
      assert.deepEqual(pixelAt(decode(readFileSync(turn.media[0].original.fsPath)), 400, 300), pixel);
      const seen = world.server.lastRequest.images.map(({ bytes }) => pixelAt(decode(bytes), 400, 300));
      assert.deepEqual(seen, [pixel]);
    }
    assert.deepEqual(
      world.server.requests.map(({ imageCount }) => imageCount),
      [0, 0, 1, 0, 0, 1],
    );
    assert.deepEqual([readdirSync(world.folder.fsPath), world.server.rejections], [filesBefore, []]);
  });
});
