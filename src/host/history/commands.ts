import type { Commands } from '../commands';
import { sessionFrom } from '../sessions/commands';
import { moveStores } from '../storage/move';
import { reconnect } from '../storage/reconnect';
import { exportTo } from './export';
import { findSession } from './find';
import { Watches } from './watches';

export const historyCommands: Commands = {
  'easel.watchImages': (app, target) => app.feature(Watches).start(target),
  'easel.stopWatching': (app) => app.feature(Watches).stop(),
  'easel.findSession': findSession,

  async 'easel.exportSession'(app, argument, target) {
    const session = await sessionFrom(app, argument);
    if (session) await exportTo(session, target);
  },

  'easel.moveStores': moveStores,
  'easel.reconnectStore': reconnect,
};
