import type { Easel } from '../api';
import type { LazyApp } from './app';

export function lazyApi(app: LazyApp): Easel {
  return {
    createSession: async (options) => (await app()).api.createSession(options),
    openSession: async (id) => (await app()).api.openSession(id),
    listSessions: async () => (await app()).api.listSessions(),
    cleanUp: async (options) => (await app()).api.cleanUp(options),
  };
}
