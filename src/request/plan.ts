import { base64Length } from '../base/units';
import { kindOf, SVG } from '../imaging/media-types';
import type { Entry, NewEntry, Restrictions } from '../log/entries';
import type { History } from '../log/history';
import { mediaOf } from '../log/turns';
import type { ModelMessage, ModelProfile, ToolSpec } from '../providers/model';
import { type Budget, costOf, DEFAULT_BUDGET, limitsOf } from './budget';
import { type Candidate, type Costed, findCandidates, keepWithinBudget, withhold } from './candidates';
import { appearancesIn, type Conversation, conversationOf, keyOf } from './conversation';
import type { Copy } from './fitted-copies';
import type { Absence } from './placeholder';
import { combined, learnedLimits, unconfirmedLimits, UNRESTRICTED } from './refusals';
import { render, type Rendered } from './render';
import { shortenedTo, textBytesOf } from './shortening';
import { BYTES_PER_TOKEN, estimateTokens, reportedTokens } from './tokens';

interface PlanInput {
  history: History;
  profile: ModelProfile;
  budget?: Budget;
  system?: string;
  tools?: ToolSpec[];
  /** Defaults to all that the model reads of the history. */
  conversation?: Conversation;
  /** Tried for this request alone, on top of what has been learned. */
  trial?: Restrictions;
  /** The tiles that go as the name of an uploaded file, by their bytes. */
  fileIds?: ReadonlyMap<Uint8Array, string>;
}

export interface Plan {
  messages: ModelMessage[];
  /** To append before sending: pins that are shown again, a cut if there is one, and the request itself. */
  entries: NewEntry[];
  shown: Costed[];
  /** Pictures that the model was meant to see for the first time, and will not. */
  omitted: Omission[];
  cost: Budget;
  /** What the session's other pictures would have added, had they been resent. */
  bytesLeftBehind: number;
  tokens: number;
  /** The conversation's own text, without the system prompt and the tools. */
  text: { bytes: number; isShortened: boolean; exceedsWindow: boolean; leftOutThrough?: string };
  /** The same for two plans that send the same. */
  digest: string;
}

export type Omission = Absence & Pick<Candidate, 'media' | 'role'>;

/** Of the context window. The rest is for the reply, and for the error of an estimate. */
const TEXT_SHARE = 0.9;
/** Of the room for text: what the sources of all SVGs may take together. */
const SVG_SHARE = 0.3;

/** All that can be decided before a picture is fitted. */
function survey(input: PlanInput) {
  const { history, profile, budget = DEFAULT_BUDGET, system = '', tools = [], conversation, trial } = input;
  const tried = [unconfirmedLimits(history.branch), trial].filter((each) => each !== undefined);
  const restrictions = tried.reduce(combined, learnedLimits(history.entries, profile.ref) ?? UNRESTRICTED);
  const limits = limitsOf(profile, budget, restrictions);

  const windowBytes =
    profile.contextWindow * TEXT_SHARE * BYTES_PER_TOKEN - Buffer.byteLength(system + JSON.stringify(tools));
  const room = Math.max(0, Math.min(windowBytes, restrictions.maxTextBytes ?? Infinity));
  const whole = conversation ?? conversationOf(history, profile, restrictions);
  const read = conversation ?? shortenedTo(room, whole);
  const isShortened = read !== whole;
  const exceedsWindow = isShortened && room >= windowBytes;
  const text = { bytes: textBytesOf(read), isShortened, exceedsWindow, leftOutThrough: read.leftOutThrough };

  const { candidates, expired, ...found } = findCandidates(history, read.entries, limits);
  const svgs = candidates.filter(isSvg);
  const svgBytes = Math.floor((Math.max(0, windowBytes) * SVG_SHARE) / svgs.length);
  const seesImages = limits.ceiling.images > 0;
  for (const svg of svgs)
    svg.fit = { ...svg.fit, maxSourceBytes: svgBytes, ...(!seesImages && { maxTiles: 0 }) };
  const sendable = candidates.filter((each) => seesImages || (isSvg(each) && profile.readsHistory));
  // Pictures that would not fit the budget even at one tile each are never fitted.
  const placed = keepWithinBudget(
    sendable.map((each) => ({ ...each, cost: { images: seesImages ? 1 : 0, bytes: 0 } })),
    limits,
  );
  const unplaced = sendable.filter(({ key }) => !placed.some((each) => each.key === key));
  const leaving = [...expired, ...unplaced.map((each) => withhold(each, 'aged'))];
  const unsendable = new Set(candidates.filter((each) => !sendable.includes(each)).map(({ key }) => key));
  return { ...found, read, text, limits, placed, leaving, unsendable, isTrial: tried.length > 0 };
}

const isSvg = ({ media }: Candidate) => media.mimeType === SVG;

/** The appearances that `planRequest` needs a copy of. */
export function copiesWanted(input: PlanInput): Candidate[] {
  return survey(input).placed;
}

/** Pure: what to send for a history, and what to log about it. `copies` is by appearance. */
export function planRequest(input: PlanInput, copies: ReadonlyMap<string, Copy> = new Map()): Plan {
  const { history, profile, system = '', tools = [] } = input;
  const { read, text, limits, isTrial, placed, pinsToAdd, withheld, leaving, restored, unsendable } =
    survey(input);

  const usable: Costed[] = [];
  for (const candidate of placed) {
    const copy = copies.get(candidate.key) ?? { type: 'missing' };
    if (copy.type === 'missing') leaving.push(withhold(candidate, 'missing'));
    else if (copy.type === 'unusable') leaving.push(withhold(candidate, 'unusable', copy.detail));
    else
      usable.push({
        ...candidate,
        cost: { images: 'tiles' in copy ? copy.tiles.length : 0, bytes: copy.bytes },
      });
  }
  const shown = keepWithinBudget(usable, limits);
  leaving.push(...usable.filter((each) => !shown.includes(each)).map((each) => withhold(each, 'aged')));
  for (const each of leaving) withheld.set(keyOf(each), each);

  // A pin that cannot go out is not added, and leaves no trace.
  const addedPins = pinsToAdd.filter(({ id }) => shown.some(({ entryId }) => entryId === id));
  const absenceAt = (key: string): Absence | undefined =>
    unsendable.has(key) ? { reason: 'no-vision' } : withheld.get(key);
  const shownKeys = new Set(shown.map(({ key }) => key));
  const dropped = droppedThinking(history.branch, input.trial?.thinking === true);
  const rendered = render(
    { ...read, entries: [...read.entries, ...addedPins] },
    {
      profile,
      setup: [system, tools],
      droppedThinking: dropped,
      fileIds: input.fileIds,
      contentAt: (key) => (shownKeys.has(key) ? copies.get(key) : absenceAt(key)),
    },
  );

  const logged = leaving.filter(({ entryId }) => history.has(entryId));
  const cut = cutFor(history.branch, rendered, dropped);
  const entries: NewEntry[] = addedPins.map(({ media }) => ({ type: 'show-again', media }));
  // What is only being tried may turn out not to help, so it leaves no trace.
  if (!isTrial && (cut || logged.length > 0 || restored.length > 0)) {
    const back = restored.map(({ entryId, media }) => ({ entryId, mediaId: media.id }));
    entries.push({ type: 'cut', withheld: logged, restored: back, droppedThinking: cut ?? [] });
  }
  const images = shown.map(({ media }) => media.id);
  entries.push({ type: 'request', model: profile.ref, digest: rendered.digest, images });

  const newest = appearancesIn(read.entries.slice(read.entries.findLastIndex(isRequest) + 1));
  const omitted = newest.flatMap(({ key, media, role }): Omission[] => {
    const absence = absenceAt(key);
    return absence && !(role === 'frame' && absence.reason === 'aged') ? [{ ...absence, media, role }] : [];
  });
  const behind = mediaOf(history).filter(
    ({ id, width, mimeType }) => width !== undefined && kindOf(mimeType) === 'image' && !images.includes(id),
  );
  return {
    messages: rendered.messages,
    entries,
    shown,
    omitted,
    text,
    digest: rendered.digest,
    cost: costOf(shown),
    bytesLeftBehind: behind.reduce((sum, { size }) => sum + base64Length(size), 0),
    tokens: estimateTokens(
      { system, tools, messages: rendered.messages },
      shown.flatMap(({ key }) => copies.get(key) ?? []),
    ),
  };
}

const isRequest = (entry: Entry) => entry.type === 'request';
const isThinking = (entry: Entry) => entry.type === 'reply' && entry.part.type === 'reasoning';

/** The ids of the thinking that must go for good, since this request does not start as the last one did. Undefined if it does. */
function cutFor(
  branch: readonly Entry[],
  rendered: Rendered,
  dropped: ReadonlySet<string>,
): string[] | undefined {
  const last = branch.findLast(isRequest);
  if (!last || rendered.extendedRequests.has(last.id)) return undefined;
  return branch
    .filter((entry) => isThinking(entry) && !dropped.has(entry.id) && !rendered.keptThinking.has(entry.id))
    .map(({ id }) => id);
}

function droppedThinking(branch: readonly Entry[], all: boolean): Set<string> {
  const refusedAt = all
    ? branch.length
    : branch.findLastIndex((entry) => entry.type === 'refusal' && entry.thinking === true);
  return new Set(
    branch.flatMap((entry, index) => {
      if (entry.type === 'cut') return entry.droppedThinking;
      return index < refusedAt && entry.type === 'reply' ? [entry.id] : [];
    }),
  );
}

// What the next request will hold, as far as can be told without fitting a picture.

/** The ids of the pictures whose pixels it is to carry, if its budget has room. */
export function picturesToSend(history: History, profile: ModelProfile, budget: Budget): Set<string> {
  return new Set(copiesWanted({ history, profile, budget }).map(({ media }) => media.id));
}

/** How full the model's context is: by the provider's last count, or else by an estimate of the text. */
export function contextUse(history: History, profile: ModelProfile): { tokens: number; window: number } {
  const tokens = reportedTokens(history.branch) || planRequest({ history, profile }).tokens;
  return { tokens, window: profile.contextWindow };
}
