import { EaselError } from '../base/errors';
import { plural } from '../base/units';
import { callsWithoutModel, findTurn } from '../log/turns';
import { pinSlots } from '../request/budget';
import { pinnedMedia } from '../request/candidates';
import type { Session } from './session';

/** Gives the reason why an action cannot be done now, if there is one. `promptId` names the turn that it is about. */
type Condition = (session: Session, promptId?: string) => string | undefined;

const writable: Condition = ({ readOnly }) => readOnly?.message;

const idle: Condition = ({ jobs, approvals }) => {
  if (approvals.pending) return 'Easel is waiting for your approval. Answer it, or press Stop.';
  return jobs.length > 0 ? 'Easel is still working in this session. Wait for it, or press Stop.' : undefined;
};

const trusted: Condition = ({ project }) =>
  project.services.isTrusted() ? undefined : 'Files are not edited in an untrusted workspace.';

const roomForPin: Condition = ({ project, history }) => {
  const slots = pinSlots(project.settings.budget);
  // Finding the pins takes a pass over the history, and this is asked for every frame of a reply.
  if (history.marks.size < slots || pinnedMedia(history).length < slots) return undefined;
  return `Pins may fill half the image budget, which is ${plural(slots, 'picture')}. Unpin one, or raise easel.budget.images.`;
};

const sentToModel: Condition = ({ history }, promptId) => {
  const turn = promptId === undefined ? undefined : findTurn(history, promptId);
  if (!turn || callsWithoutModel(turn).length === 0) return undefined;
  return 'This was not a message to a model, so it has no text to change.';
};

const prompted: Condition = ({ history }, promptId) =>
  promptId !== undefined && findTurn(history, promptId)?.prompt.unprompted
    ? 'The agent went on by itself here, so there is no message to send again.'
    : undefined;

/** What a user can do to a session. Those without `idle` also act during a turn, and a message joins the queue. */
const CONDITIONS = {
  send: [writable],
  rename: [writable],
  pin: [writable, roomForPin],
  mark: [writable],
  resetLimits: [writable],
  fork: [writable],
  forkSession: [writable, idle],
  regenerate: [writable, prompted, idle],
  revise: [writable, prompted, sentToModel, idle],
  continue: [writable, idle],
  compact: [writable, idle],
  delete: [writable, idle],
  restore: [writable, idle],
  select: [writable, idle],
  undoEdits: [writable, trusted, idle],
  applyFixes: [writable, trusted, idle],
  addMedia: [writable, idle],
  save: [writable, idle],
  retryDownload: [writable, idle],
  cleanUp: [idle],
  takeOver: [idle],
} satisfies Record<string, Condition[]>;

export type Action = keyof typeof CONDITIONS;

/** Why `action` cannot be done now. Undefined when it acts at once. */
export function whyNot(session: Session, action: Action, promptId?: string): string | undefined {
  for (const condition of CONDITIONS[action]) {
    const reason = condition(session, promptId);
    if (reason !== undefined) return reason;
  }
  return undefined;
}

/** The reason for each action that cannot be done now. */
export function unavailableActions(session: Session): Partial<Record<Action, string>> {
  const actions = Object.keys(CONDITIONS) as Action[];
  return Object.fromEntries(actions.map((action) => [action, whyNot(session, action)]));
}

/** Call it with no await before the action, or a turn may start in between and the action would wait for that. */
export function assertAvailable(session: Session, action: Action, promptId?: string): void {
  const reason = whyNot(session, action, promptId);
  if (reason !== undefined) throw new EaselError(reason);
}
