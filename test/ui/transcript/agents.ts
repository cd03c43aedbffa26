import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  AGENT,
  ask,
  begin,
  callEasel,
  content,
  crash,
  finish,
  imageBlock,
  inBackground,
  plan,
  refuse,
  say,
  ScriptedAgent,
  startDetachedChild,
  think,
  untilCancelled,
  update,
} from '../../support/agent';
import { image, MODELS } from '../../support/provider';
import { drawing, eventually, loadedWidth, type Studio } from './studio';

export function describeAgents(studio: Studio) {
  describe('with an outside agent', () => {
    after(() =>
      studio.editor.updateSettings({ 'easel.agents': undefined, 'easel.imageModel': MODELS.images }),
    );

    it('is chosen, set up and followed, shows only what is true, and goes on after a reload', async () => {
      const { chat, editor, server } = studio;
      const { quickInput } = editor;
      const agent = new ScriptedAgent(join(editor.home, 'agent'));
      const diff = {
        type: 'diff',
        path: studio.path('styles/site.css'),
        oldText: 'header {\n  gap: 0px;\n}\n',
        newText: 'header {\n  gap: 8px;\n}\n',
      };
      const steps = (first: string, second: string) =>
        plan({ 'Look at the page': first, 'Draw the hero': second });
      agent.on(
        'Give the page a hero',
        think('The page first.'),
        steps('in_progress', 'pending'),
        begin('1', 'Take a screenshot'),
        finish('1', { content: [content(imageBlock(drawing('a harbour', { height: 160 })))] }),
        begin('2', 'Edit styles/site.css', { kind: 'edit', content: [diff] }),
        ask('2'),
        finish('2'),
        steps('completed', 'in_progress'),
        callEasel('generate_image', { prompt: 'a red hero' }),
        say('The hero is **in place**.'),
        update('usage_update', { used: 90_000, size: 200_000 }),
      );
      await editor.updateSettings({
        'easel.agents': { scripted: agent.entry, broken: { command: 'no-such-agent' } },
      });
      await studio.startOver(MODELS.chat);
      server.reply(image(drawing('a fox', { height: 160 })));

      await chat.frame.locator('.model').click();
      await quickInput.type('agent/');
      await quickInput.row('broken').getByText("not on the editor's PATH").waitFor();
      await quickInput.row('Claude Code').waitFor();
      await studio.shot('agent-picker');
      await quickInput.pick('scripted');
      await chat.button('Mode and model').waitFor();
      assert.deepEqual([await editor.setting('easel.model'), agent.events], [AGENT, []]);

      await chat.input.pressSequentially('/re');
      await chat.frame.getByRole('option', { name: /review/ }).waitFor();
      await studio.shot('agent-commands');
      await chat.input.press('Tab');
      assert.equal(await chat.input.inputValue(), '/review ');
      await chat.button('Mode: Ask').click();
      await quickInput.pick('Plan');
      await chat.button('Mode: Plan').waitFor();

      await chat.type('Give the page a hero');
      await chat.frame.getByRole('alertdialog').locator('.added', { hasText: 'gap: 8px' }).waitFor();
      await chat.button('Always allow').click({ trial: true });
      await studio.shot('agent-approval');
      await chat.button('Always allow').click();
      await chat.button('Allow for Session').click();
      await chat.idle();
      assert.deepEqual(
        agent.all('outcome').map(({ optionId }) => optionId),
        ['always', 'yes'],
      );
      assert.equal(await loadedWidth(chat.cards.last().locator('img')), 600);
      assert.deepEqual(
        readFileSync(studio.path('generated-media/red-hero.png')),
        Buffer.from(drawing('a fox', { height: 160 })),
      );
      const counts = ['.card', '.plan', '.row > .diff', '.send-state', '[aria-label^="Pin"]'].map((each) =>
        chat.frame.locator(each).count(),
      );
      assert.deepEqual(await Promise.all(counts), [2, 1, 1, 0, 0]);
      assert.match(await chat.turnEnds.innerText(), /^scripted · \$[\d.]+ through Easel$/);
      await chat.frame.getByText('45% full').waitFor();
      await studio.assertAccessible('an agent’s turn');
      await studio.shot('agent-turn');

      await studio.fromMenu(chat.cards.first(), 'Erase Image…');
      await editor
        .dialog()
        .getByText(/keeps a history of its own.*: scripted\./)
        .waitFor();
      await studio.shot('agent-erase');
      await editor.dialog().getByRole('button', { name: 'Cancel' }).click();

      await editor.reload();
      await eventually('the agent to end with its window', () => agent.running.length === 0);
      await chat.send('Are you there?');
      await chat.frame.getByText('OK in plan with small.').first().waitFor();
      assert.equal(agent.prompts[1].sessionId, agent.prompts[0].sessionId);

      agent.on('Crash', crash(1, 'Error: out of memory'));
      await chat.send('Crash');
      await chat.frame.getByText(/exited with code 1.*out of memory/).waitFor();
      await studio.shot('agent-crash');
    });

    it('leads from a missing adapter through a failed sign-in to a reply, and shows what comes later', async () => {
      const { chat, editor } = studio;
      const agent = new ScriptedAgent(join(editor.home, 'agent-new'));
      const bin = join(editor.home, 'agent-bin');
      const settings = { 'easel.agents': { claude: { env: { PATH: bin } } }, 'easel.model': 'agent/claude' };
      await editor.updateSettings({
        ...settings,
        'easel.imageModel': undefined,
        'terminal.integrated.gpuAcceleration': 'off',
      });
      await chat.startNew();
      const welcome = chat.frame.locator('.welcome');
      await welcome.getByText('cannot be started').waitFor();
      assert.equal(await welcome.getByText('Try “').count(), 0);
      await studio.shot('agent-missing');
      await chat.send('Hello');
      await chat.button('Install…').waitFor();

      const run = [agent.entry.command, ...agent.entry.args].map((word) => `"${word}"`).join(' ');
      const script = `#!/bin/sh\n[ $# = 0 ] && exec ${run}\necho "No browser to sign in with"\nexit 3\n`;
      mkdirSync(bin);
      writeFileSync(join(bin, 'claude-agent-acp'), script, { mode: 0o755 });
      await chat.frame.getByText('was not installed when this was sent').first().waitFor();
      await chat.button('Mode and model').waitFor();
      await studio.shot('agent-installed');
      await chat.startNew();
      await studio.shot('agent-suggestion');
      await welcome.getByText(/Try “.*as an SVG/).click();

      agent.set({ before: { 'session/new': [refuse(-32000, 'Authentication required')] } });
      await chat.input.press('Enter');
      await chat.button('Sign In…').click();
      await editor.page.locator('.xterm-rows', { hasText: /No browser.*exit code 3/ }).waitFor();
      await studio.shot('agent-sign-in');
      await editor.executeCommand('workbench.action.terminal.killAll');

      const later = inBackground(agent.pause('built'), say('The build has passed.'));
      agent.set({ before: {} }).on('Build', say('It is building.'), later);
      await chat.send('Build');
      agent.proceed('built');
      const unprompted = chat.frame.getByRole('group', { name: 'Claude Code went on by itself.' });
      await unprompted.waitFor();
      await chat.frame.getByText('The build has passed.', { exact: true }).first().waitFor();
      await chat.idle();
      assert.equal(await unprompted.getByRole('button', { name: 'Edit and Resend' }).count(), 0);

      agent.on('Stall', say('Let me see.'), untilCancelled);
      await chat.type('Stall');
      await chat.frame.locator('.live', { hasText: 'Let me see.' }).getByText('Working…').waitFor();
      await studio.shot('agent-later');
      await editor.executeCommand('easel.stop');

      await editor.executeCommand('easel.getStarted');
      await editor.page.locator('[data-step-id$="#easel.agent"] .codicon.complete').waitFor();
      await studio.shot('agent-get-started');
    });

    it('shows the latest mode before a message is sent, in a fork and after a kill during a turn', async () => {
      const { chat, editor } = studio;
      const agent = new ScriptedAgent(join(editor.home, 'agent-modes'));
      agent.on('Edit it', startDetachedChild, begin('1', 'Edit index.html', { kind: 'edit' }), ask('1'));
      await editor.updateSettings({ 'easel.agents': { scripted: agent.entry }, 'easel.model': AGENT });
      await chat.startNew();
      await chat.button('Mode and model').waitFor();
      const choose = async (from: string, to: string) => {
        await chat.button(`Mode: ${from}`).click();
        await editor.quickInput.pick(to);
        await chat.button(`Mode: ${to}`).waitFor();
      };
      await chat.send('Which mode?');
      await choose('Ask', 'Plan');
      await chat.button('Fork from Here').first().click();
      await chat.frame.getByRole('button', { name: 'More', exact: true }).waitFor();
      await chat.button('Mode: Plan').waitFor();
      await studio.shot('agent-fork-mode');

      await chat.type('Edit it');
      await chat.frame.getByRole('alertdialog').waitFor();
      await choose('Plan', 'Ask');
      process.kill(agent.all('parent').at(-1), 'SIGKILL');
      await eventually('the agent and its command to end', () => agent.running.length === 0);
      await editor.reload();
      await chat.button('Mode: Ask').waitFor();
      await studio.shot('agent-killed-mode');
      await chat.send('And now?');
      await eventually(
        'the reply',
        async () => (await chat.frame.getByText('OK in ask with small.').count()) === 2,
      );
    });
  });
}
