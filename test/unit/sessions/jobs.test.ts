import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findErasable } from '../../../src/cleanup/erase';
import { findUnused } from '../../../src/cleanup/removable';
import { restoreSession } from '../../../src/cleanup/restore';
import { parentsOf } from '../../../src/library/lineage';
import { mediaOf } from '../../../src/log/turns';
import { costIn } from '../../../src/providers/cost';
import { Cleanup } from '../../../src/sessions/cleanup';
import type { Session } from '../../../src/sessions/session';
import { NO_MODEL, runCalls } from '../../../src/sessions/tool-session';
import { generateVideo } from '../../../src/tools/generate-video';
import { failWith, healDisk } from '../../support/disk-faults';
import { png } from '../../support/images';
import { gate, MODELS, text, toolCall } from '../../support/provider';
import {
  faults,
  OMNI,
  paddedClip,
  startVideoService,
  VEO,
  type VideoService,
} from '../../support/provider/videos';
import { filesIn, send, until, useWindow } from '../../support/window';

describe('a clip, as a job', () => {
  const world = useWindow();
  let videos: VideoService;
  let session: Session;

  beforeEach(async () => {
    videos = await startVideoService();
    Object.assign(world.server.env, videos.env);
    world.window.providers = videos.settings;
    session = await world.window.session(MODELS.chat);
  });
  afterEach(async () => {
    healDisk();
    await videos.close();
    assert.deepEqual(videos.violations, []);
  });

  async function order(input = {}, { signal } = new AbortController()) {
    const calls = { text: 'Order', tool: generateVideo, inputs: [{ prompt: 'A fox', ...input }], signal };
    const { text, isError = false } = (await runCalls(session, NO_MODEL, calls)).outcomes[0];
    return { text: text.join(' '), isError };
  }

  const jobs = () => session.project.jobs;
  const stateOf = () => jobs().open[0]?.state ?? 'closed';

  /** Cuts each pause short, until the first job has this state. */
  async function hurry(state = 'closed') {
    while (stateOf() !== state) {
      for (const { wake } of jobs()['followed'].values()) wake.fire();
      await sleep(10);
    }
    return jobs().open[0];
  }

  const files = () => filesIn(world.machine.folder);
  const read = (path: string) => readFileSync(join(world.machine.folder, path));
  const notices = () =>
    session.history.entries.flatMap((entry) => (entry.type === 'notice' ? entry.text : [])).join('\n');
  const spent = async () => (await session.project['ledger'].spentToday()).usd;
  const said = () => JSON.stringify(world.server.requests.at(-1).messages);

  it('lets the turn end, counts its price at once, and tells the model of the clip with the next message', async () => {
    videos.holdsJobs = true;
    world.server.reply(toolCall('generate_video', { prompt: 'A fox', path: 'web/fox.mp4' }));
    world.server.reply(text('It is on its way.'));
    assert.equal((await send(session, 'Make a clip')).outcome, 'done');
    assert.match(said(), /charges for it \(about \$0\.40\) whether or not anyone waits/);
    assert.deepEqual([await spent(), files()], [0.4, []]);

    videos.finish();
    await hurry();
    assert.deepEqual([await spent(), read('web/fox.mp4')], [0.42, videos.clip]);
    assert.equal(session.history.entries.at(-1)['bytes'], videos.received);
    world.server.reply(text('Good.'));
    await send(session, 'And?');
    assert.match(
      said(),
      /is done.*\[video m\w+: \\"fox\.mp4\\", video\/mp4, 1280x720, 4 s, saved as web\/fox\.mp4\]/,
    );
    assert.equal(world.server.requests.at(-1).images.length, 0);
    assert.deepEqual(readdirSync(session.project.store.jobs.directory), []);
  });

  it('joins a turn that is still running, between two of its steps', async () => {
    videos.holdsJobs = true;
    await order();
    const held = gate();
    world.server.reply(held, toolCall('list_files', {}));
    world.server.reply(text('There it is.'));
    const turn = send(session, 'Meanwhile');
    await held.reached;
    videos.finish();
    await hurry('done');
    held.open();
    await turn;
    assert.match(said(), /\[video m/);
    assert.equal(mediaOf(session.history).length, 1);
  });

  it('is waited for on request, and Stop ends only the waiting', async () => {
    videos.holdsJobs = true;
    await order();
    const { id } = await hurry('running');
    world.server.reply(toolCall('wait_for_job', { job: id }));
    const stopped = send(session, 'Wait');
    await until(session, () => session.activity.status);
    session.stop();
    assert.match(
      JSON.stringify((await stopped).results),
      /Stopped waiting.*charges for it.*saved when it comes/,
    );

    videos.finish();
    await hurry();
    world.server.reply(toolCall('wait_for_job', { job: id }));
    world.server.reply(text('Here.'));
    assert.deepEqual(
      (await send(session, 'Again')).media.map(({ path }) => path),
      ['generated-media/fox.mp4'],
    );
  });

  it('goes on after a reload, and is fetched and counted once by two windows', async () => {
    videos.holdsJobs = true;
    await order();
    const other = await world.machine.open();
    other.providers = videos.settings;
    session = await (await world.window.reload()).sessions.open(session.id);
    videos.finish();
    const all = [jobs(), (await other.project()).jobs];
    await Promise.all(all.map((each) => each.resume()));
    while (all.some(({ open }) => open.length > 0)) await sleep(20);
    await session.lifecycle.refresh();
    assert.deepEqual(
      [videos.requests.submit, videos.requests.download, files()],
      [1, 1, ['generated-media/fox.mp4']],
    );
    assert.deepEqual(
      [mediaOf(session.history).length, costIn(session.history.entries), await spent()],
      [1, { usd: 0.42 }, 0.42],
    );
  });

  it('is logged once and no longer held, after a kill between its log entry and its closing', async () => {
    const { store } = session.project;
    const [remove, removed] = [store.jobs.remove.bind(store.jobs), []];
    store.jobs.remove = (job) => (removed.push(job), remove(job));
    await order();
    await hurry();
    await store.held.hold(session.id, mediaOf(session.history)[0]);
    await store.jobs.write(removed[0]);

    await jobs().resume();
    await hurry();
    assert.deepEqual([removed.length, mediaOf(session.history).length, await store.held.all()], [2, 1, []]);
  });

  it('is not paid for again while it is open', async () => {
    videos.holdsJobs = true;
    world.window.settings['dailyLimit'] = 0.5;
    await order();
    assert.match((await order()).text, /ordered already, so nothing was sent/);
    assert.match((await order({ prompt: 'A duck' })).text, /daily limit of \$0\.50: \$0\.40 is spent/);
    assert.deepEqual([videos.requests.submit, jobs().open.length], [1, 1]);
  });

  it('starts from a picture, at its shape, and has it for a parent', async () => {
    writeFileSync(join(world.machine.folder, 'tall.png'), png({ width: 90, height: 160 }));
    await order({ source: 'tall.png', model: OMNI, seconds: 4 });
    await hurry();
    const [{ body, firstFrame }] = videos.jobs;
    assert.deepEqual(
      [firstFrame.width, body.response_format.aspect_ratio, body.response_format.resolution],
      [90, '9:16', '720p'],
    );
    const [source, clip] = mediaOf(session.history);
    assert.deepEqual(parentsOf(clip), [source.id]);
    // 2,000 tokens at $1.50, 23,168 at $12 and 1,000 at $9 for a million.
    assert.equal(await spent(), 0.290016);
    assert.match(notices(), /is 1280x720, although 720x1280 was ordered/);
  });

  it('comes from Gemini once its file is ready, or inside the answer to a poll', async () => {
    videos.fileState = 'PROCESSING';
    await order({ model: OMNI, path: 'linked.mp4' });
    await hurry('running');
    assert.equal(videos.requests.download, 0);
    videos.fileState = 'ACTIVE';
    await hurry();
    videos.isInline = true;
    await order({ model: OMNI, path: 'inline.mp4' });
    await hurry();
    assert.deepEqual(
      [read('linked.mp4'), read('inline.mp4'), videos.requests.download],
      [videos.clip, videos.clip, 1],
    );
  });

  it('shows its price first, and sends nothing if that is declined', async () => {
    world.window.settings.autoApprove = [];
    const panel = session.approvals.addPanel();
    for (const [input, price] of [
      [{}, /\$0\.40[^]*Length: 4 s\nSize: 1280x720/],
      [{ size: '1080p', seconds: 8 }, /\$0\.96[^]*1920x1080/],
      [{ size: '4K 9:16' }, /\$1\.20[^]*2160x3840/],
      [{ model: 'x-ai/grok-imagine-video-1.5', size: '480p' }, /\$0\.40[^]*5 s/],
      [{ model: 'openai/sora-2-pro' }, /openrouter\/openai\/sora-2-pro.*Price: unknown/],
    ] as const) {
      const call = order(input);
      await until(session, () => session.approvals.pending);
      assert.match(session.approvals.pending.detail, price);
      session.approvals.answer(session.approvals.pending.id, 'decline');
      await call;
    }
    panel.dispose();
    assert.deepEqual([videos.requests.submit, await spent()], [0, 0]);
  });

  it("takes the user's own price for a second", async () => {
    const models = { 'openai/sora-2-pro': { price: { second: 0.3 } } };
    world.window.providers = { openrouter: { ...videos.settings['openrouter'], models } };
    videos.holdsJobs = true;
    await order({ model: 'sora-2-pro' });
    assert.equal(await spent(), 1.2);
  });

  it('is refused before it is paid for, with what the model can do', async () => {
    writeFileSync(join(world.machine.folder, 'a.png'), png({ width: 16, height: 9 }));
    writeFileSync(join(world.machine.folder, 'a.mp4'), videos.clip);
    for (const [input, reason] of [
      [{ seconds: 5 }, /cannot make 5 seconds.*4, 6, 8 seconds/],
      [{ seconds: 2.5, model: OMNI }, /3 to 15 whole seconds/],
      [{ size: '500x500' }, /cannot make the size "500x500".*1280x720, 720x1280/],
      [{ size: '1:1' }, /cannot make the size "1:1"/],
      [{ size: 'big' }, /cannot be used/],
      [{ source: 'a.png', model: 'openai/sora-2-pro' }, /takes no first frame/],
      [{ source: 'a.mp4' }, /no still picture/],
      [{ path: 'a.gif' }, /makes MP4, not GIF/],
      [{ path: '../a.mp4' }, /path "..\/a.mp4" is refused/],
      [{ model: 'flux-video-upscale' }, /no video model.*openrouter\/google\/veo-3\.1-fast/],
    ] as const) {
      const { text, isError } = await order(input);
      assert.match(text, reason);
      assert.ok(isError);
    }
    assert.equal(videos.requests.submit, 0);
  });

  it('names a resolution and a ratio to a model that lists no sizes', async () => {
    await order({ model: 'openrouter/x-ai/grok-imagine-video-1.5', size: '480x480' });
    const { resolution, aspect_ratio, size } = videos.jobs[0].body;
    assert.deepEqual([resolution, aspect_ratio, size], ['480p', '1:1', undefined]);
  });

  it('costs nothing if it is turned away, or refused later', async () => {
    videos.next('submit', faults.refuses(402, 'Insufficient credits'));
    assert.match((await order()).text, /no credit/);
    await hurry();
    videos.holdsJobs = true;
    await order();
    videos.next('poll', faults.answers({ status: 'failed', error: 'Flagged by the safety filter' }));
    await hurry();
    assert.match(notices(), /clip “A fox” has ended.*refused.*safety filter/);
    assert.deepEqual([await spent(), costIn(session.history.entries)], [0, { usd: 0 }]);
  });

  for (const [what, fault] of Object.entries({
    'HTTP 500': faults.lies(500),
    'connection dropped': faults.drops(),
    'could not be read': faults.page(),
  }))
    it(`is never sent again where nobody knows whether it was taken: ${what}`, async () => {
      videos.next('submit', fault);
      for (const { text, isError } of [await order(), await order()]) {
        assert.match(
          text,
          new RegExp(`unconfirmed.*${what}.*may bill it \\(about \\$0\\.40\\).*user decides`),
        );
        assert.ok(isError);
      }
      assert.deepEqual([videos.requests.submit, await spent()], [1, 0.4]);
      await jobs().claim(jobs().open[0].id, videos.jobs[0].id);
      await hurry();
      assert.deepEqual([files(), await spent()], [['generated-media/fox.mp4'], 0.42]);
    });

  it('can be ordered again once the user has given it up, and both count', async () => {
    videos.next('submit', faults.drops());
    await order();
    await jobs().dismiss(jobs().open[0].id);
    await hurry();
    await order();
    await hurry();
    assert.deepEqual([videos.requests.submit, await spent()], [2, 0.82]);
  });

  it('outlasts an outage, a job that is unknown for a moment, and downloads that break off or lie', async () => {
    const outage = [
      faults.refuses(503),
      faults.drops(),
      faults.refuses(429),
      faults.refuses(500),
      faults.answers({}),
    ];
    videos.next('poll', faults.refuses(404), ...outage);
    videos.next('download', faults.half(true), faults.refuses(502), faults.half(true));
    await order();
    await hurry();
    videos.next('download', faults.half(false), faults.page());
    await order({ prompt: 'A duck' });
    await hurry();
    assert.deepEqual(
      [read('generated-media/fox.mp4'), read('generated-media/duck.mp4')],
      [videos.clip, videos.clip],
    );
    assert.deepEqual([videos.requests.submit, notices()], [2, '']);
  });

  it('is kept as it came if it is always cut short', async () => {
    videos.clip = videos.clip.subarray(0, 5000);
    await order();
    await hurry();
    assert.match(notices(), /cut short or damaged/);
    assert.deepEqual(read('generated-media/fox.mp4'), videos.clip);
  });

  it('names a link that has expired or is endless, and stays to be asked about again', async () => {
    const endless = (response) => response.writeHead(200, { 'content-length': 5e9 }).write('x');
    videos.next('download', ...Array(3).fill(faults.refuses(403, 'Request has expired')), endless);
    await order();
    assert.match((await hurry('blocked')).problem, /link has expired/);
    jobs().checkAgain(jobs().open[0].id);
    assert.match((await hurry('blocked')).problem, /5000 MB, over the limit of 1000 MB/);
    assert.match((await order()).text, /ordered already/);
    await hurry();
    assert.deepEqual(files(), ['generated-media/fox.mp4']);
  });

  it('goes to the workspace alone if it is past the size limit', async () => {
    videos.clip = paddedClip(100_000_001);
    videos.holdsJobs = true;
    await order();
    videos.finish();
    await hurry();
    assert.match(
      notices(),
      /over the limit of 100 MB an item\. It is kept in the workspace, as generated-media\/fox\.mp4/,
    );
    assert.equal(statSync(join(world.machine.folder, files()[0])).size, videos.clip.length);
  });

  it('waits in the store while the disk is full, and is not fetched again', async () => {
    failWith('copyFile', 'ENOSPC');
    await order();
    assert.match((await hurry('blocked')).problem, /disk is full/);
    healDisk();
    jobs().checkAgain(jobs().open[0].id);
    await hurry();
    assert.deepEqual([videos.requests.download, files()], [1, ['generated-media/fox.mp4']]);
  });

  it('is saved although its session was deleted, and comes back with it', async () => {
    videos.holdsJobs = true;
    await order();
    const { id, project } = session;
    await world.window.sessions.delete(session);
    videos.finish();
    await hurry();
    assert.deepEqual(files(), ['generated-media/fox.mp4']);
    await restoreSession(project.library, id);
    assert.equal(mediaOf((await world.window.sessions.open(id)).history).length, 1);
  });

  it('is kept by cleanup while it is in use, and leaves no copy after Erase', async () => {
    await order();
    await hurry();
    const { project, history } = session;
    assert.deepEqual(await findUnused(project.library), []);
    const erasure = await findErasable(project.library, mediaOf(history)[0]);
    await new Cleanup(world.window.sessions, project).erase(erasure, { turns: true });
    const { root } = world.machine;
    const holds = (what: string | Buffer) =>
      filesIn(root).filter((path) => readFileSync(join(root, path)).includes(what));
    assert.deepEqual([holds(videos.clip), holds('A fox')], [[], []]);
  });

  it('is picked up from a file of version 1', async () => {
    const { directory } = session.project.store.jobs;
    cpSync(
      join(import.meta.dirname, '../../fixtures/jobs/version-1.json'),
      join(directory, 'mk3fh1r0y.json'),
    );
    videos.jobs.push({ id: 'gen-vid-1', body: {}, isHeld: false });
    await jobs().resume();
    await hurry();
    assert.deepEqual(read('web/fox.mp4'), videos.clip);
  });

  it('has a recipe that no build runs', async () => {
    world.window.settings.recipes = true;
    await order({ model: VEO, seconds: 4 });
    await hurry();
    const { operation, input, prompt } = (await session.project.library.recipes.read()).recipes.get(
      'generated-media/fox.mp4',
    );
    assert.deepEqual([operation, input, prompt], ['generate_video', { seconds: 4 }, 'A fox']);
  });
});
