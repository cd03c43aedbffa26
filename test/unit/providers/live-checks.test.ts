import assert from 'node:assert/strict';
import { CHECKS } from '../../live/checks';
import { runChecks } from '../../live/run-checks';
import { VIDEO_CHECKS } from '../../live/video-checks';
import { png, wav } from '../../support/images';
import { audio, commentary, image, KEY, text, thinking, toolCall, usage } from '../../support/provider';
import { sampleClip, startVideoService } from '../../support/provider/videos';
import { useProviders } from './fixture';

describe('the live checks, against the scripted provider', () => {
  const fixture = useProviders();

  async function run(keys: object) {
    const { url } = fixture.server;
    const addresses = {
      EASEL_LIVE_GEMINI_URL: `${url}/gemini/v1beta`,
      EASEL_LIVE_OPENAI_URL: `${url}/responses/v1`,
      EASEL_LIVE_ANTHROPIC_URL: `${url}/anthropic/v1`,
      EASEL_LIVE_OPENROUTER_URL: `${url}/openrouter/v1`,
      EASEL_LIVE_OPENROUTER_IMAGES_API_MODEL: 'vendor/brush-2',
      EASEL_LIVE_GATEWAY_URL: `${url}/chat/v1`,
    };
    const lines = [];
    const counts = await runChecks({ ...addresses, ...keys }, (line) => lines.push(line));
    return { counts, output: lines.join('\n') };
  }

  it('all pass when the provider behaves as reported', async () => {
    fixture.server.respond(({ model, tools, messages, api, system, body }) => {
      if (model.includes('-tts')) return [audio(wav().subarray(44))];
      if (messages[0].images[0]?.fileId) return [text('Red, then blue.')];
      if (system.length > 9000)
        return [
          thinking('Count.'),
          commentary('Looking.'),
          toolCall('look'),
          usage(7000, 50, { cached: 6000, cost: 0.01 }),
        ];
      const shape = body.size ?? body.aspect_ratio ?? body.generationConfig?.imageConfig?.aspectRatio;
      if (shape) {
        const [across, down] = shape.split(/[x:]/);
        return [
          image(png({ width: Math.round((30 * across) / down), height: 30 })),
          usage(10, api === 'gemini' ? 1120 : 300, { cost: 0.07 }),
        ];
      }
      if (tools.length > 0)
        return [thinking('Next.'), messages.length < 5 ? toolCall('look') : text('Red, blue.')];
      return [
        thinking('Plan.'),
        image(png(), api === 'openai-chat' && !model.includes('/') ? { via: 'markdown' } : {}),
      ];
    });
    const names = [
      'GEMINI_API_KEY',
      'OPENAI_API_KEY',
      'ANTHROPIC_API_KEY',
      'OPENROUTER_API_KEY',
      'EASEL_LIVE_GATEWAY_KEY',
    ];
    const { counts, output } = await run({
      ...Object.fromEntries(names.map((name) => [name, KEY])),
      EASEL_LIVE_OLLAMA_URL: `${fixture.server.url}/ollama/v1`,
    });
    assert.deepEqual(counts, { passed: CHECKS.length, failed: 0, skipped: 0 }, output);
    assert.match(output, /anthropic: an image can age.*the request is refused/);
  });

  it('fail when it does not, and say which keys were missing', async () => {
    const { counts, output } = await run({ GEMINI_API_KEY: KEY });
    assert.deepEqual([counts.passed, counts.failed], [1, 7]);
    assert.match(output, /skipped openai: .*set OPENAI_API_KEY/);
  });

  it('for video pass only for a clip that starts from the first frame', async () => {
    const videos = await startVideoService();
    const env = {
      ...videos.env,
      EASEL_LIVE_OPENROUTER_URL: videos.settings['openrouter'].baseUrl,
      EASEL_LIVE_GEMINI_URL: videos.settings['gemini'].baseUrl,
    };
    const ofOpenRouter = VIDEO_CHECKS.filter(({ provider }) => provider === 'openrouter');
    try {
      assert.deepEqual(await runChecks(env, () => {}, VIDEO_CHECKS), { passed: 3, failed: 2, skipped: 0 });
      videos.clip = sampleClip('color=color=0xc81e1e:');
      assert.deepEqual(await runChecks(env, () => {}, ofOpenRouter), { passed: 3, failed: 0, skipped: 0 });
    } finally {
      await videos.close();
    }
  });

  it('send nothing with no key, and say so', async () => {
    assert.match((await run({})).output, /Nothing was checked/);
    assert.equal(fixture.server.requests.length, 0);
  });
});
