import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { png } from '../../support/images';
import { callTool, useProgram } from '../../support/program';
import { gate, image, MODELS, startScriptedProvider } from '../../support/provider';
import { faults, startVideoService, type VideoService } from '../../support/provider/videos';

describe('jobs of the program that ships', function () {
  this.timeout(180_000);
  const program = useProgram();
  let videos: VideoService;
  const json = async (...args: string[]) => {
    const { status, stdout } = await program.run(...args, '--json');
    return { status, ...JSON.parse(stdout) };
  };

  beforeEach(async () => {
    videos = await startVideoService();
    program.env = videos.env;
    program.configure({ providers: videos.settings });
  });
  afterEach(async () => {
    await videos.close();
    assert.deepEqual(videos.violations, []);
  });

  it('go on after Ctrl+C, which says what is billed, and come with easel jobs --wait', async function () {
    if (process.platform === 'win32') this.skip();
    videos.holdsJobs = true;
    const running = program.run('video', 'A fox', '--path', 'web/fox.mp4', '--seconds', '8');
    while (videos.requests.poll === 0) await sleep(20);
    running.child.kill('SIGINT');
    const { status, stdout, stderr } = await running;
    assert.deepEqual([status, stdout], [130, '']);
    assert.match(stderr, /Stopped waiting.*charges for it \(about \$0\.80\).*easel jobs --wait/);
    assert.match((await program.run('jobs')).stdout, /^m\w{8}\tsubmitted\t20\S+\tweb\/fox\.mp4\tA fox\n$/);

    videos.finish();
    const { ok, media, cost, message } = await json('jobs', '--wait');
    assert.deepEqual(
      [ok, media[0].path, cost, program.read('web/fox.mp4')],
      [true, 'web/fox.mp4', { usd: 0.42 }, videos.clip],
    );
    assert.equal((await json('jobs', '--job', media[0].id)).jobs[0].path, 'web/fox.mp4');
    assert.match(message, /lasts 4 seconds, although 8 were ordered/);
  });

  it('fail with the choices that the user has, where nobody knows whether one was taken', async () => {
    videos.next('submit', faults.lies(502));
    const { status, job } = await json('video', 'A fox');
    assert.deepEqual([status, job.state], [1, 'uncertain']);
    const waited = await json('jobs', '--wait');
    assert.equal(waited.status, 1);
    assert.match(waited.message, new RegExp(`HTTP 502.*--found ${job.id}=ID.*--dismiss ${job.id}`));
    assert.deepEqual([(await json('jobs', '--dismiss', job.id)).jobs, videos.requests.submit], [[], 1]);
  });

  it('send progress over MCP, and can be asked about at another server', async () => {
    videos.holdsJobs = true;
    const [first, cancel] = [await program.connect(), new AbortController()];
    let id: string;
    const onprogress = ({ message = '' }) => {
      id ??= /^Job (\w+) is being made/.exec(message)?.[1];
      if (id) cancel.abort();
    };
    const call = { name: 'generate_video', arguments: { prompt: 'A fox' } };
    await assert.rejects(first.callTool(call, { signal: cancel.signal, onprogress }));
    await first.close();
    assert.ok(!existsSync(program.path('generated-media')));

    videos.finish();
    const second = await program.connect();
    const { text, pictures } = await callTool(second, 'wait_for_job', { job: id });
    assert.match(
      text,
      /^\[video m\w+: "fox\.mp4", video\/mp4, 1280x720, 4 s, saved as generated-media\/fox\.mp4\]$/,
    );
    assert.deepEqual([pictures, videos.requests.submit], [[], 1]);
    assert.match((await callTool(second, 'wait_for_job', { job: '../store' })).text, /no job with the id/);
  });

  it('tell of a picture whose process was killed', async () => {
    const [server, held] = [await startScriptedProvider(), gate()];
    program.env = server.env;
    program.configure({ providers: server.settings, imageModel: MODELS.images });
    server.reply(held, image(png()));
    const running = program.run('generate', 'A fox');
    await held.reached;
    running.child.kill('SIGKILL');
    await running;
    const { status, jobs } = await json('jobs', '--wait');
    await server.close();
    assert.deepEqual([status, jobs[0].prompt, server.requests.length], [1, 'A fox', 1]);
    assert.match(jobs[0].problem, /may have billed it/);
  });
});
