import * as vscode from 'vscode';
import { DEMO_MODEL } from '../../providers/demo/provider';
import type { AgentRegistry } from '../../turn/acp/agents';
import type { Transcripts } from '../transcript/transcripts';
import type { Commands } from '../user-actions';
import { chooseAgentOption } from './agents';
import { type Accounts, removeApiKey, setApiKey } from './keys';
import { pickModel, rememberModel, useModel } from './picker';

export function modelCommands(accounts: Accounts, agents: AgentRegistry, transcripts: Transcripts): Commands {
  return {
    async 'easel.setApiKey'(provider) {
      if (!(await setApiKey(accounts, typeof provider === 'string' ? provider : undefined))) return;
      // A session on the demo switches to the new key's model.
      const transcript = transcripts.active;
      const keyed = await accounts.registry.defaultModel();
      if (keyed !== DEMO_MODEL && (await transcript.model()) === DEMO_MODEL)
        await useModel(transcript.session, keyed);
    },

    'easel.removeApiKey': () => removeApiKey(accounts),

    async 'easel.chooseModel'() {
      const transcript = transcripts.active;
      const current = await transcript.model();
      const { folder } = (await transcript.project()).store;
      const ref = await pickModel(accounts, {
        title: vscode.l10n.t('Model'),
        current,
        kind: 'chat',
        agents: await agents.list(folder),
      });
      if (ref !== undefined) await useModel(transcript.session, ref);
    },

    'easel.chooseAgentOption': () => chooseAgentOption(transcripts.active),

    async 'easel.chooseImageModel'() {
      const current = await (await transcripts.active.project()).imageModel();
      const title = vscode.l10n.t('Model for generate_image');
      const ref = await pickModel(accounts, { title, current, kind: 'image' });
      if (ref !== undefined) await rememberModel('imageModel', ref);
    },

    async 'easel.chooseVideoModel'() {
      const current = await (await transcripts.active.project()).videoModel();
      const ref = await pickModel(accounts, {
        title: vscode.l10n.t('Model for generate_video'),
        current,
        kind: 'video',
      });
      if (ref !== undefined) await rememberModel('videoModel', ref);
    },
  };
}
