import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { liveEntries, mediaOf, turnsOf } from '../../../src/log/turns';
import { ProviderError } from '../../../src/providers/model';
import { pinnedMedia } from '../../../src/request/candidates';
import { addImage } from '../../../src/sessions/add-media';
import { deleteEntry, setMark } from '../../../src/sessions/changes';
import { fileOfBytes } from '../../../src/sessions/attachments';
import type { Session } from '../../../src/sessions/session';
import { png } from '../../support/images';
import {
  cutOff,
  distort,
  dropConnection,
  endEarly,
  httpError,
  image,
  MODELS,
  type ReceivedRequest,
  refusal,
  type Step,
  text,
  thinking,
  toolCall,
} from '../../support/provider';
import { DISTORTIONS } from '../../support/provider/faults';
import { estimateTokens } from '../../support/provider/rules';
import { startScriptedProvider } from '../../support/provider/server';
import { send, TestMachine, type TestWindow } from '../../support/window';

export const EVERY_MODEL = [
  MODELS.gemini,
  MODELS.geminiImage,
  MODELS.responses,
  MODELS.responsesNoPictures,
  MODELS.images,
  MODELS.chat,
  MODELS.chatImage,
  MODELS.anthropic,
];

const complaint = fc.record({
  status: fc.constantFrom(400, 400, 401, 403, 404, 408, 413, 415, 422, 429, 500, 502, 503, 529),
  message: fc.constantFrom(
    'Nope.',
    'Die Anfrage ist zu groß.',
    '画像を処理できません',
    'Request too large',
    'prompt is too long',
    'Could not process image',
    'Too many images',
    'This model does not support image input.',
    'Invalid `signature` in `thinking` block',
    'Blocked by content policy',
  ),
});
/** A bad key and a rate limit are never taken for a limit on content. */
const limitComplaint = complaint.filter(({ status }) => status !== 401 && status !== 429);
const rarely = <T>(what: fc.Arbitrary<T>, oneIn: number) =>
  fc.oneof({ weight: oneIn - 1, arbitrary: fc.constant(undefined) }, what);

/** What goes wrong with one request. */
const fault = fc.record({
  turnsAway: rarely(complaint, 4),
  distortion: rarely(fc.constantFrom(...Object.keys(DISTORTIONS)), 3),
  ending: rarely(fc.constantFrom('drop', 'early', 'error', 'safety', 'length'), 3),
  endsBeforeOutput: fc.boolean(),
});

const message = fc.record({
  is: fc.constant('message'),
  attaches: fc.nat(3),
  words: fc.constantFrom(1, 1, 1, 5000),
  reply: fc.constantFrom('text', 'picture', 'picture', 'data URL', 'generate_image', 'view_media'),
  sized: fc.boolean(),
  edits: fc.boolean(),
  faults: fc.array(fault, { maxLength: 3 }),
});
const change = fc.record({
  is: fc.constantFrom(
    'add',
    'pin',
    'exclude',
    'delete',
    'fork',
    'compact',
    'switch model',
    'restart',
    'outage begins or ends',
  ),
  which: fc.nat(100),
  faults: fc.array(fault, { maxLength: 1 }),
});

/** It counts requests, so that it can begin and end anywhere in a turn. A 408 stands in for silence. */
const outage = fc.record({
  startsAfter: fc.constantFrom(0, 0, 0, 1, 2),
  length: fc.integer({ min: 1, max: 9 }),
  answers: fc.array(fc.constantFrom('drop', 401, 402, 403, 408, 429, 499, 500, 502, 503, 529), {
    minLength: 1,
    maxLength: 2,
  }),
  reply: fc.constantFrom('text', 'picture', 'view_media'),
});

const history = fc.record({
  imageModel: fc.constantFrom(MODELS.geminiImage, MODELS.images, MODELS.chatImage),
  /** They hold while the server behaves too. Each has room for a short message alone. */
  limits: fc.record({
    images: rarely(fc.nat(2), 3),
    bytes: rarely(fc.integer({ min: 18_500, max: 63_500 }), 3),
    tokens: rarely(fc.integer({ min: 1000, max: 9000 }), 3),
    refusal: limitComplaint,
  }),
  outage: complaint,
  passingOutage: outage,
  uploadOnce: fc.boolean(),
  actions: fc.array(fc.oneof(message, change), { minLength: 1, maxLength: 8, size: 'max' }),
});

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
const refuse = ({ status, message }) =>
  httpError(status, { message: `${message} Try again in 0ms`, headers: { 'retry-after': '0' } });

/** Without the marks and ids that differ from one try to the next. */
const contentOf = ({ system, text, images, asksForPictures }: ReceivedRequest) => ({
  system,
  text: text.replace(/\bm[a-z\d]{8}\b/g, 'ID'),
  images: images.map(({ bytes }) => createHash('sha256').update(bytes).digest('hex')),
  asksForPictures,
});

/** A user and a server that misbehaves, with what an outside observer knows: the server's records, and the disk. */
class Trial {
  private window: TestWindow;
  private session: Session;
  private action;
  private faults = [];
  private count = 0;
  private isDown = false;
  /** Set while a passing outage is tried: the answers to the next requests, which nothing else then disturbs. */
  private script: (Step | undefined)[] | undefined;
  private readonly answered: ReceivedRequest[] = [];
  private readonly delivered: Buffer[] = [];
  private readonly mayBeBilled = new Set<string>();
  private readonly paidTwice: string[] = [];

  constructor(
    private readonly machine: TestMachine,
    private readonly plan,
  ) {
    machine.server.respond((request) => this.answer(request));
  }

  async run(model: string) {
    this.window = await this.machine.open();
    this.window.settings.imageModel = this.plan.imageModel;
    this.window.settings.uploadOnce = this.plan.uploadOnce;
    this.session = await this.window.session(model);
    for (const action of this.plan.actions) {
      [this.action, this.faults] = [action, [...action.faults]];
      await this.play(action);
      await this.assertNotStuck();
      this.assertFromOutside();
    }
    await this.assertOutageLeavesNoTrace();
    this.assertFromOutside();
  }

  private picture(): Buffer {
    return png({ seed: ++this.count, width: 64, height: 48, noiseRows: 40 });
  }

  private async play(action) {
    const { session } = this;
    const pick = <T>(items: readonly T[]) => items[action.which % items.length];
    const media = mediaOf(session.history);
    const file = () => fileOfBytes(`${this.count}.png`, this.picture());
    switch (action.is) {
      case 'message':
        return send(session, `Message ${++this.count}.${' word'.repeat(action.words)}`, {
          files: Array.from({ length: action.attaches }, file),
          sources: action.edits ? media.slice(-1).map(({ id }) => id) : [],
          imageOptions: action.sized ? { size: { width: 16, height: 16 } } : undefined,
        });
      case 'add':
        return addImage(session, file());
      case 'pin':
        if (pinnedMedia(session.history).length === 4) return;
        return media.length > 0 && setMark(session, pick(media).id, 'pinned');
      case 'exclude':
        return media.length > 0 && setMark(session, pick(media).id, 'excluded');
      case 'delete':
        return deleteEntry(session, pick(turnsOf(liveEntries(session.history)))?.prompt.id ?? '');
      case 'fork':
        return (this.session = await this.window.sessions.fork(session));
      case 'compact':
        return session.compact().catch((error) => assert.ok(error instanceof ProviderError, error));
      case 'switch model':
        return session.chooseModel(pick(EVERY_MODEL));
      case 'restart':
        this.window = await this.window.reload();
        return (this.session = await this.window.sessions.open(session.id));
      default:
        this.isDown = !this.isDown;
    }
  }

  private answer(request: ReceivedRequest): Step[] {
    const { images = Infinity, bytes = Infinity, tokens = Infinity, refusal: overLimit } = this.plan.limits;
    const isOverLimit =
      request.imageCount > images || request.bytes > bytes || estimateTokens(request) > tokens;
    const { turnsAway, distortion, ending, endsBeforeOutput } = this.faults.shift() ?? {};
    const turnedAway = this.script
      ? undefined
      : this.isDown
        ? this.plan.outage
        : isOverLimit
          ? overLimit
          : turnsAway;
    const failure = this.script?.shift();

    this.action.mark ??= `for ${++this.count}`;
    const isAfterCall = request.messages.some(({ toolCalls }) =>
      JSON.stringify(toolCalls).includes(this.action.mark),
    );
    if (request.asksForPictures) {
      const which = `${this.action.mark}: ${request.text.includes(`A picture ${this.action.mark}`) && !isAfterCall ? 'generate_image' : `reply ${isAfterCall ? 2 : 1}`}`;
      if (this.mayBeBilled.has(which)) this.paidTwice.push(which);
      if ((turnedAway?.status ?? failure?.['status'] ?? 500) >= 500) this.mayBeBilled.add(which);
    }
    if (turnedAway || failure) return [failure ?? refuse(turnedAway)];
    this.answered.push(request);

    // The Images API sends all or nothing.
    const isWhole = request.api === 'openai-images';
    const output =
      ending && (endsBeforeOutput || isWhole) ? [] : this.output(request, isAfterCall, distortion);
    const endings = {
      drop: dropConnection(),
      early: endEarly(),
      error: refuse({ status: 503, message: 'Overloaded.' }),
      safety: refusal(),
      length: cutOff(),
    };
    return [
      ...(distortion ? [distort(DISTORTIONS[distortion])] : []),
      ...output,
      ...(ending ? [endings[ending]] : []),
    ];
  }

  private output(request: ReceivedRequest, isAfterCall: boolean, distortion: string | undefined): Step[] {
    const { reply, mark } = this.action;
    const deliver = () => this.delivered[this.delivered.push(this.picture()) - 1];
    const isSummary = request.system.startsWith('You summarise');
    const mayCall = request.tools.length > 0 && !isAfterCall;
    if (request.api === 'openai-images' || request.system === '')
      return request.asksForPictures ? [image(deliver())] : [text('No.')];
    if (reply === 'picture' && request.asksForPictures) return [text('Here.'), image(deliver())];
    // Text that is doubled or misshapen piece by piece is no longer a picture that the server has sent.
    if (reply === 'data URL' && !isSummary && (!distortion || distortion === 'junk between'))
      return [text(`Here: ![it](data:image/png;base64,${deliver().toString('base64')}) Done.`)];
    if (reply === 'generate_image' && mayCall)
      return [
        thinking('Draw.'),
        toolCall(reply, { prompt: `A picture ${mark}`, size: '16x16' }, `call_${this.count}`),
      ];
    const source = mediaOf(this.session.history).at(-1)?.id;
    if (reply === 'view_media' && mayCall)
      return [thinking('Look.'), toolCall(reply, { source, note: mark })];
    return [thinking('Answer.'), text('OK.')];
  }

  /** In a fork, so that asking does not mend the session for the steps that follow. */
  private async assertNotStuck() {
    const { isDown } = this;
    [this.isDown, this.faults] = [false, []];
    const fork = await this.window.sessions.fork(this.session);
    const hello = () => {
      this.action = { reply: 'text' };
      return send(fork, 'Hello?');
    };
    const first = await hello();
    // Only a paid request could show that a pin is at fault, so that is left to the user.
    if (first.outcome !== 'done' && (await fork.model()) === MODELS.images)
      for (const { id } of pinnedMedia(fork.history)) await setMark(fork, id, 'none');
    const { outcome, failure } = first.outcome === 'done' ? first : await hello();
    assert.equal(outcome, 'done', `a text message failed twice: ${failure?.message}`);
    this.isDown = isDown;
  }

  /** Two forks get the same message, and one meets an outage. Try Again must then send what the other one sent. */
  private async assertOutageLeavesNoTrace() {
    const { startsAfter, length, answers, reply } = this.plan.passingOutage;
    await addImage(this.session, fileOfBytes('last.png', this.picture()));
    this.faults = [];
    const tryUntilDone = async (script: Step[]) => {
      const fork = await this.window.sessions.fork(this.session);
      const before = fork.history.entries.length;
      this.script = script;
      for (let revises; ;) {
        const wasWell = script.length === 0;
        this.action = { reply, mark: `for ${++this.count}` };
        this.answered.length = 0;
        const turn = await send(fork, 'And this?', { revises });
        revises = turn.promptId;
        if (turn.outcome !== 'done' && !wasWell) continue;
        const added = fork.history.entries.slice(before);
        return {
          outcome: turn.outcome,
          learned: added.filter((entry) => entry.type === 'refusal' || entry['isExcerpt']).length,
          requests: this.answered.filter((request) => request.text !== 'Reply with "OK".').map(contentOf),
        };
      }
    };
    const undisturbed = await tryUntilDone([]);
    const failures = Array.from({ length }, (_, index) => answers[index % answers.length]).map((status) =>
      status === 'drop' ? dropConnection() : refuse({ status, message: 'Not now.' }),
    );
    assert.deepEqual(await tryUntilDone([...Array(startsAfter), ...failures]), undisturbed);
  }

  private assertFromOutside() {
    const { directory } = this.session.project.store;
    for (const bytes of this.delivered) {
      const path = join(directory, 'originals', `${createHash('sha256').update(bytes).digest('hex')}.png`);
      assert.ok(
        existsSync(path) && readFileSync(path).equals(bytes),
        'a delivered picture is not in the store',
      );
    }
    assert.deepEqual(this.paidTwice, [], 'a paid request was made twice');

    const logs = readdirSync(join(directory, 'sessions')).filter((name) => name.endsWith('.jsonl'));
    const lines = logs.flatMap((name) =>
      readFileSync(join(directory, 'sessions', name), 'utf8')
        .trim()
        .split('\n'),
    );
    assert.ok(!lines.some((line) => line.includes('iVBORw0KGg')), 'a log holds base64');
    // A fork repeats entries under their ids.
    const usages = new Map(
      lines
        .filter((line) => line.includes('"type":"usage"'))
        .map((line) => JSON.parse(line))
        .map(({ id, bytes }) => [id, bytes]),
    );
    assert.equal(
      sum([...usages.values()]),
      sum(this.machine.server.requests.map(({ bytes }) => bytes)) + this.machine.server.fileStore.bytes,
      'the meter differs from the server',
    );
    assert.deepEqual(
      this.window.diagnostics.filter((line) => line.startsWith('A turn failed')),
      [],
    );
  }
}

/** Plays random histories that begin with `model`, and checks the promises after every step. */
export async function checkHistories(model: string, options: { seed: number; numRuns: number }) {
  const check = fc.asyncProperty(history, async (plan) => {
    const machine = new TestMachine(await startScriptedProvider());
    try {
      await new Trial(machine, structuredClone(plan)).run(model);
    } finally {
      await machine.close();
    }
  });
  await fc.assert(check, options);
}
