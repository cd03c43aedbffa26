import { explain } from '../base/errors';
import { oneLine } from '../base/text';
import { unlessAborted } from '../base/waiting';
import { shownPartOf } from '../generation/shown-part';
import type { Originals } from '../library/originals';
import type { Restrictions } from '../log/entries';
import { type Model, ProviderError, type ToolSpec } from '../providers/model';
import type { Budget } from '../request/budget';
import type { Copy, FittedCopies } from '../request/fitted-copies';
import { partsOn } from '../request/marked-parts';
import { copiesWanted, type Plan, planRequest } from '../request/plan';
import { commit, record, type TurnContext, type TurnEvent } from './driver';
import { newNoticeEntries, omissionNotice } from './notices';

/** What stays the same through all the steps of a turn. */
export interface ModelTurn extends TurnContext {
  model: Model;
  system: string;
  /** Only what the model is sent, since requests are measured, priced and hashed as JSON. */
  tools: ToolSpec[];
  copies: FittedCopies;
  originals: Originals;
  budget: () => Budget;
  /** Set once an upload, or a request that named one, has failed. The rest of the turn then sends bytes. */
  hasGivenUpUploads?: boolean;
}

export async function makePlan(turn: ModelTurn, trial?: Restrictions): Promise<Plan> {
  const { input, fitted } = await fitPictures(turn, trial);
  const plan = planRequest(input, fitted);
  for (const { mediaId } of plan.entries.flatMap((entry) => (entry.type === 'cut' ? entry.withheld : []))) {
    const aged = input.history.record(mediaId);
    if (aged && !plan.shown.some(({ media }) => media.hash === aged.hash)) turn.copies.forget(aged);
  }
  return plan;
}

async function fitPictures(turn: ModelTurn, trial?: Restrictions) {
  const { history, model, system, tools, copies, originals, budget, prompt, signal } = turn;
  const input = { history: history(), profile: model.profile, budget: budget(), system, tools, trial };
  const fitted = new Map<string, Copy>();
  const fitting = async () => {
    for (const { key, media, role, fit } of copiesWanted(input)) {
      // An edit starts from what the picture shows, at its full resolution, unless an area of this very copy is marked.
      const part =
        role === 'source' && partsOn(prompt, media.id).length === 0 ? shownPartOf(media) : undefined;
      const isThere = part && (await originals.has(part.full).catch(() => false));
      const [original, crop] = isThere ? [part.full, part.isWhole ? undefined : part.region] : [media];
      if (!signal.aborted) fitted.set(key, await copies.copyOf(originals, original, { ...fit, crop }));
    }
  };
  // Stop does not wait for a huge picture to be fitted.
  await unlessAborted(fitting(), signal);
  return { input, fitted };
}

/** The same plan with its pictures uploaded and named, or else `plan` itself. */
export async function* withUploads(
  turn: ModelTurn,
  plan: Plan,
  isUp: boolean,
): AsyncGenerator<TurnEvent, Plan> {
  const { uploadOnce, model, system, tools, prompt, signal } = turn;
  const { meter } = turn.effects;
  const { files, profile } = model;
  if (!uploadOnce || !files || turn.hasGivenUpUploads || !uploadOnce.uploads.mayUploadTo(files)) return plan;
  // Checks the daily limit first, so that nothing is uploaded for a request that will be refused.
  const room = meter.assertRoom(
    model.pricing?.estimate({ system, tools, messages: plan.messages, pictures: 'allowed' }),
  );
  const hasRoom = await room.then(() => true).catch(() => false);
  if (!hasRoom) return plan;

  const { input, fitted } = await fitPictures(turn);
  const pictures = plan.shown.flatMap(({ key, media, role }) => {
    const copy = fitted.get(key);
    // Providers document masks only for inline images, so an edit's source is not uploaded.
    const tiles = copy?.type === 'pixels' && !(role === 'source' && prompt.markedParts) ? copy.tiles : [];
    return tiles.map((tile) => ({ image: { ...tile, type: 'image' as const }, original: media.hash }));
  });
  yield commit();
  try {
    const { uploads, sessionId } = uploadOnce;
    const fileIds = await uploads.idsOf(pictures, { sessionId, model: profile.ref, files, meter, signal });
    return planRequest({ ...input, fileIds }, fitted);
  } catch (error) {
    // The request itself would cut short a wait that was asked for, or wait out the same silence again.
    if (error instanceof ProviderError && (error.waitMs || (error.kind === 'timeout' && !isUp))) throw error;
    turn.hasGivenUpUploads = true;
    turn.toolContext.diagnostics(`Could not upload for ${profile.ref}: ${explain(error)}`);
    const text = `A picture could not be uploaded for ${profile.ref}, so pictures went inside each request. "Easel: Show Log" has the reason.`;
    yield record(...newNoticeEntries(turn.history(), [text]));
    return plan;
  } finally {
    const sent = meter.take();
    if (sent.bytes > 0) yield record({ type: 'usage', ...sent, bytesLeftBehind: 0 });
  }
}

/** An edit without its source would be paid for, and be some other picture. */
export function missingSource({ prompt, model }: ModelTurn, plan: Plan): ProviderError | undefined {
  const source = prompt.sources.find(({ id }) => !plan.shown.some(({ media }) => media.id === id));
  if (!source || !model.profile.imageOutput) return undefined;
  const omission = plan.omitted.find(({ media }) => media.id === source.id);
  const why = omission
    ? omissionNotice(omission, model.profile.ref)
    : `${oneLine(source.name, 200)} was rejected.`;
  const advice = 'No edit was made. Choose another picture or another model.';
  return new ProviderError('bad-request', `${why} ${advice}`);
}
