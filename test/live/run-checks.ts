import { scrub } from '../../src/providers/failures';
import { RemoteProvider } from '../../src/providers/remote-provider';
import { registryOf } from '../support/provider/client';
import { type Access, CHECKS, MODEL_IDS, type ModelIds } from './checks';
import { COMFYUI_MODELS } from './comfyui-checks';

const TIMEOUT_MS = 300_000;

/** Runs the checks of every provider that `env` has a key for. */
export async function runChecks(env: NodeJS.ProcessEnv, print: (line: string) => void, checks = CHECKS) {
  const option = (name: string) => env[`EASEL_LIVE_${name.toUpperCase()}`] || undefined;
  const ids = Object.fromEntries(
    Object.entries(MODEL_IDS).map(([name, id]) => [name, option(name) ?? id]),
  ) as ModelIds;
  const settings = Object.fromEntries(
    CHECKS.map(({ provider }) => [provider, { baseUrl: option(`${provider}_URL`) }]),
  );
  if (option('gateway_URL'))
    Object.assign(settings.gateway, { api: 'openai-chat', apiKeyEnv: 'EASEL_LIVE_GATEWAY_KEY' });
  else delete settings.gateway;
  Object.assign(settings, {
    comfyui: { api: 'comfyui', baseUrl: option('comfyui_URL'), models: COMFYUI_MODELS },
  });
  const statuses = await registryOf({ settings, env, timeoutMs: TIMEOUT_MS }).status();

  const counts = { passed: 0, failed: 0, skipped: 0 };
  for (const check of checks) {
    const report = (outcome: keyof typeof counts, note?: string | void) => {
      counts[outcome]++;
      print(`${outcome.padEnd(8)}${check.provider}: ${check.claim}${note ? ` (${note})` : ''}`);
    };
    const status = statuses.find(({ provider }) => provider.name === check.provider);
    const provider = status?.provider as RemoteProvider;
    const isLocal = ['ollama', 'comfyui'].includes(check.provider);
    if (status && !(status.provider instanceof RemoteProvider)) {
      // Its entry in the settings is broken, and any call says how.
      await status.provider.model('').catch((error) => report('failed', error.message));
    } else if (isLocal && !option(`${check.provider}_URL`)) {
      report('skipped', `no server: set EASEL_LIVE_${check.provider.toUpperCase()}_URL`);
    } else if (!isLocal && !status?.hasKey) {
      const wanted =
        provider?.definition.keyVariables[0] ?? 'EASEL_LIVE_GATEWAY_URL and EASEL_LIVE_GATEWAY_KEY';
      report('skipped', `no key: set ${wanted}`);
    } else {
      const key = (await (await provider.findKey())?.read()) as string | undefined;
      await check.run(accessTo(provider, key), ids).then(
        (note) => report('passed', note),
        (error) => report('failed', scrub(error.message, key ? [key] : [], 600)),
      );
    }
  }
  print(`\n${counts.passed} passed, ${counts.failed} failed, ${counts.skipped} skipped for want of a key.`);
  if (counts.skipped === checks.length) print('Nothing was checked.');
  return counts;
}

function accessTo(provider: RemoteProvider, key: string | undefined): Access {
  const { baseUrl, chatModel, imageModel, videoModel } = provider.definition;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  async function send(path: string, body?: object) {
    const response = await fetch(baseUrl + path, {
      method: body ? 'POST' : 'GET',
      headers: { ...(key && { authorization: `Bearer ${key}` }), 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
      redirect: 'error',
    });
    return { status: response.status, text: await response.text() };
  }
  return {
    model: (id, options) => provider.model(id, { signal, ...options }),
    video: async () => ({ service: await provider.video(), videoModel }),
    tryKey: (tried = key) => provider.tryKey(tried, signal),
    ids: async () => ({
      listed: (await provider.listModels(signal)).map(({ id }) => id),
      defaults: [chatModel, imageModel].filter(Boolean),
    }),
    post: send,
    get: send,
  };
}
