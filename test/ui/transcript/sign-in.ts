import assert from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { type OAuthServer, startOAuthServer } from '../../support/mcp/oauth-server';
import { MODELS, text, toolCall } from '../../support/provider';
import type { Studio } from './studio';

export function describeSignIn(studio: Studio) {
  describe('an MCP server that needs a sign-in', () => {
    let guarded: OAuthServer;
    before(async function () {
      // A desktop editor would open the machine's own browser.
      if (!studio.editor.page.url().startsWith('http')) this.skip();
      guarded = await startOAuthServer();
      mkdirSync(studio.path('.vscode'), { recursive: true });
      writeFileSync(
        studio.path('.vscode/mcp.json'),
        JSON.stringify({ servers: { design: { url: guarded.url } } }),
      );
    });
    after(() => {
      rmSync(studio.path('.vscode/mcp.json'), { force: true });
      guarded?.close();
    });

    it('is offered by a turn, signed in to in the browser, and signed out of', async () => {
      const { chat, server, editor } = studio;
      const { quickInput, page } = editor;
      const choose = (name: string) => editor.dialog().getByRole('button', { name, exact: true }).click();
      await studio.startOver(MODELS.chat);
      await chat.type('Hello');
      await choose('Allow');
      await chat.frame.getByText('It needs a sign-in').first().waitFor();
      await studio.shot('sign-in-needed');
      await editor.notification('needs you to sign in').getByRole('button', { name: 'Sign In' }).click();
      await editor.dialog().getByText(guarded.service.origin).waitFor();
      await studio.shot('sign-in-origin');
      const opened = page.context().waitForEvent('page');
      await choose('Continue');
      // The tests' editor forwards no ports, so the tab shows an error, and the test goes the rest of the way.
      const tab = await opened;
      await tab.waitForURL(/authorize/);
      const { search } = new URL(tab.url());
      await tab.close();
      const answer = await fetch(`${guarded.service.origin}/authorize${search}`, { redirect: 'manual' });
      await quickInput.answer('Finish in your browser', 'https://example.test/');
      await quickInput.waitFor('That is not the address');
      await studio.shot('sign-in-waiting');
      await quickInput.answer('Sign in to "design"', answer.headers.get('location'));
      await editor.notification('Signed in to "design"').waitFor();

      server.reply(toolCall('design__scopes', {}));
      server.reply(text('Done.'));
      await chat.type('Go');
      await chat.button('Allow Once').click();
      await chat.frame.getByText('Done.').first().waitFor();
      assert.match(server.lastRequest.body.messages.at(-1).content, /^read/);
      await editor.runCommand('Easel: Sign Out of MCP Server');
      await quickInput.pick('design');
      await editor.notification('Signed out of "design".').waitFor();
      assert.equal(guarded.provider.grants.size, 0);
    });
  });
}
