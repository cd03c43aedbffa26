import { LRUCache } from 'lru-cache';
import type { Library } from '../library/library';
import { findTurn } from '../log/turns';
import type { ProviderRegistry } from '../providers/registry';
import type { Model } from '../providers/model';
import type { Budget } from '../request/budget';
import type { FittedCopies } from '../request/fitted-copies';
import { BUILT_IN_TOOLS } from '../tools/built-in';
import type { Tool, ToolContext } from '../tools/tool';
import { commit, type Driver, record, type TurnContext, type TurnEvent } from './driver';
import { fileChangeEntries } from './file-changes';
import { readInstructions } from './instructions';
import { newNoticeEntries, noImageNotice, noticeEntries } from './notices';
import { offerTools } from './offered-tools';
import { describeProject } from './project-kind';
import { runStep } from './step';
import type { ModelTurn } from './step-request';
import { PROMPT_WITHOUT_TOOLS, type Situation, systemPrompt } from './system-prompt';
import { runToolCalls } from './tool-calls';

/** Tools that come from outside Easel. */
export interface ToolSource {
  /** Never rejects: a source that is broken says so in `notices`. */
  tools(signal: AbortSignal): Promise<{ tools: Tool[]; notices: string[] }>;
  dispose(): Promise<void>;
}

/** What the loop needs of one workspace folder. Functions are asked afresh each time. */
interface LoopServices {
  registry: Pick<ProviderRegistry, 'model' | 'imageModel'>;
  library: Library;
  copies: FittedCopies;
  toolSource: ToolSource;
  settings: () => { budget: Budget; stepLimit: number };
  imageModel: () => Promise<string | undefined>;
}

type SessionFacts = Pick<Situation, 'project' | 'imageModel'>;

/** Easel's own agent: it asks a model, runs the tools that the reply calls, and asks again. */
export class AgentLoop implements Driver {
  private readonly facts = new LRUCache<string, SessionFacts>({ max: 200 });

  constructor(private readonly services: LoopServices) {}

  async *run(context: TurnContext): AsyncGenerator<TurnEvent, void, void> {
    const { library, settings } = this.services;
    const fileChanges = await fileChangeEntries(library, context.history()).catch((error: unknown) => {
      library.diagnostics('Could not look for moved files', error);
      return [];
    });
    yield record(...fileChanges);

    const turn = yield* this.setUp(context);
    let hasReplyNotice = false;
    for (let step = 1; ; step++) {
      const reply = yield* runStep(turn, step === 1);
      hasReplyNotice ||= reply.hasNotice;
      yield* runToolCalls(turn, turn.callable, reply.calls);
      if (turn.signal.aborted) return yield { type: 'outcome', outcome: 'stopped' };
      yield commit();
      if (reply.calls.length === 0) break;
      await turn.logEndedJobs();
      if (step >= settings().stepLimit) return yield { type: 'outcome', outcome: 'step-limit' };
    }
    // A reply's own notice says better than any guess why a picture is missing.
    if (!hasReplyNotice) yield record(...noticeEntries([await this.missingImageNotice(turn)]));
  }

  private async *setUp(context: TurnContext): AsyncGenerator<TurnEvent, ModelTurn & { callable: Tool[] }> {
    const { registry, library, copies, toolSource, settings } = this.services;
    const { folder, originals } = library.store;
    const model = await registry.model(context.prompt.model, { signal: context.signal });
    yield record(...newNoticeEntries(context.history(), [model.profile.warning]));
    const turn = { ...context, model, copies, originals, budget: () => settings().budget };
    if (!model.profile.tools) return { ...turn, callable: [], tools: [], system: PROMPT_WITHOUT_TOOLS };

    const [outside, instructions, facts] = await Promise.all([
      toolSource.tools(context.signal),
      readInstructions(folder, context.toolContext.codec, model.profile.contextWindow),
      this.factsFor(context, model),
    ]);
    const own = BUILT_IN_TOOLS.filter(({ needsFolder }) => folder !== undefined || !needsFolder);
    const situation = { ...facts, instructions, chatModel: model.profile, hasFolder: folder !== undefined };
    const offer = offerTools(own, outside.tools, model.profile, systemPrompt(situation));
    const { callable, specs: tools } = offer;
    const system = systemPrompt(situation, offer.leftOut);
    const standing = newNoticeEntries(context.history(), [instructions.notice, ...offer.notices]);
    yield record(...noticeEntries(outside.notices), ...standing);
    const imageModel: ToolContext['imageModel'] = async (named, signal) =>
      registry.imageModel({ chosen: await this.imageModelBeside(model), named, signal });
    return { ...turn, toolContext: { ...context.toolContext, imageModel }, callable, tools, system };
  }

  /** Found once for a session and its image model. A system prompt that changed would cost the provider's cache. */
  private async factsFor({ history }: TurnContext, model: Model): Promise<SessionFacts> {
    const { registry, library } = this.services;
    const { folder } = library.store;
    const ref = await this.imageModelBeside(model);
    const key = `${history().entries[0]?.id ?? ''} ${ref ?? ''}`;
    const known = this.facts.get(key);
    if (known) return known;
    const [project, found] = await Promise.all([
      folder === undefined ? undefined : describeProject(folder),
      // `generate_image` says what is wrong with it, if it is called.
      ref === undefined ? undefined : registry.imageModel({ chosen: ref }).catch(() => undefined),
    ]);
    const facts = { project, imageModel: ref === undefined ? undefined : { ref, abilities: found?.profile } };
    this.facts.set(key, facts);
    return facts;
  }

  private async imageModelBeside({ profile }: Model): Promise<string | undefined> {
    return (await this.services.imageModel()) ?? (profile.imageOutput ? profile.ref : undefined);
  }

  private async missingImageNotice(turn: ModelTurn): Promise<string | undefined> {
    const { history, prompt, model, tools } = turn;
    const finished = findTurn(history(), prompt.id);
    const canMakeImages =
      model.profile.imageOutput || (tools.length > 0 && (await this.services.imageModel()) !== undefined);
    return finished && noImageNotice(finished, history(), canMakeImages);
  }
}
