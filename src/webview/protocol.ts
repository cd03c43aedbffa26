import * as z from 'zod';
import type { Box } from './viewer-protocol';

// What a transcript page and the host say to each other. The page imports only the types.

const id = z.string().max(64);
const text = z.string().max(1_000_000);
const path = z.string().max(2000);

/** What `@` adds to a message as text. A file and the Problems list are read when it is sent. */
export const mentionSchema = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.enum(['file', 'problems']), label: path }),
  z.strictObject({
    kind: z.literal('selection'),
    label: path,
    text: z.string().max(100_000),
    /** Its file is known to hold no secrets. Otherwise the user is asked before it is sent. */
    isHarmless: z.boolean().optional(),
  }),
]);
export type Mention = z.infer<typeof mentionSchema>;

/** The fields of a draft that a user types into. The page has a copy of these, and the host alone has the rest. */
export const typedSchema = z.strictObject({
  /** Messages that came back can add up to more than may be sent. */
  text: z.string(),
  /** The Save As field, while it shows. */
  path: path.optional(),
  /** The picture options, while they show. */
  options: z
    .strictObject({ size: z.string().max(40), count: z.int().min(1).max(8), transparent: z.boolean() })
    .optional(),
  /** On the elements that were pointed at, by their numbers. Only the host adds or removes an element. */
  comments: z.record(id, z.string()).optional(),
  /** The edit boxes of earlier messages, by their rows' `editKey`. A closed one keeps its text. */
  edits: z.record(id, z.strictObject({ text: z.string(), isOpen: z.boolean() })),
});
export type Typed = z.infer<typeof typedSchema>;

/** `number` counts the page's changes. Both states go, so that the host can merge it with one that the page has not seen. */
const typing = { draftId: id, number: z.int(), was: typedSchema, now: typedSchema };

function message<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.strictObject({ type: z.literal(type), ...shape });
}

/** Media and turns are named by id, never by path, so a page can reach only what its session holds. */
export const toHostSchema = z.discriminatedUnion('type', [
  message('ready', {}),
  message('type', typing),
  /** Sends what the fields held in `was`, with the rest of the draft. */
  message('send', typing),
  message('edit', { id }),
  message('toggleEdit', {}),
  message('unmark', { number: z.int() }),
  message('unpoint', { number: z.int() }),
  message('mention', { mention: mentionSchema }),
  message('unmention', { label: path }),
  message('continue', {}),
  message('stop', { jobId: id.optional() }),
  message('answer', { id, verdict: z.union([z.enum(['once', 'session', 'decline']), z.int().min(0)]) }),

  message('attach', { name: z.string().max(1000), bytes: z.instanceof(Uint8Array) }),
  message('attachUris', { uris: z.array(z.string().max(4000)).max(64) }),
  message('attachEarlier', { id }),
  message('attachFile', { path }),
  message('tooLarge', { name: z.string().max(1000), size: z.number() }),
  message('pickAttachments', {}),
  message('detach', { id }),
  message('addAttachments', {}),

  message('media', {
    id,
    action: z.enum([
      'view',
      'open',
      'reveal',
      'compare',
      'lineage',
      'insertLink',
      'save',
      'saveAs',
      'export',
      'animate',
      'restore',
      'editCurrent',
      'erase',
      'applyFixes',
      'pin',
      'exclude',
      'unmark',
    ]),
  }),
  message('turn', {
    id,
    action: z.enum(['delete', 'restore', 'regenerate', 'select', 'fork', 'undoEdits']),
  }),
  message('revise', { id, text }),
  message('showWhole', { id, what: z.enum(['text', 'raw', 'approval']) }),
  message('openLink', { href: z.string().max(4000) }),
  message('command', {
    name: z.enum([
      'chooseModel',
      'chooseImageModel',
      'setApiKey',
      'compact',
      'takeOver',
      'repair',
      'showLog',
      'openSettings',
      'openDailyLimit',
      'reviewAllowed',
      'installAgent',
      'signInToAgent',
      'trustWorkspace',
    ]),
  }),
  message('useModel', { ref: z.string().max(300) }),
  message('resetLimits', {}),
  message('chooseAgentOption', { id: z.string().max(300).optional() }),
  message('retryDownload', { id }),
  message('job', { id, action: z.enum(['checkAgain', 'enterId', 'dismiss']) }),
  message('copy', { text }),

  // Questions. Each is answered by a message of the same type.
  /** All that the page is waiting for. What it no longer names has scrolled away. */
  message('thumbnails', { ids: z.array(id) }),
  /** For Copy Picture: the picture at its full size, in a format that a page can read. */
  message('fullSize', { id }),
  /** `query` starts with the sign that opened the list: `@`, or `/` for an agent's commands. */
  message('suggestions', { query: z.string().max(200) }),
  /** Drafts that an earlier Easel left in the page's state. They are stored by the time of the answer. */
  message('oldDrafts', { drafts: z.record(z.string(), z.unknown()) }),
  message('paths', { candidates: z.array(z.string().max(200)).max(100) }),
]);
export type ToHost = z.infer<typeof toHostSchema>;
export type MediaAction = Extract<ToHost, { type: 'media' }>['action'];
export type TurnAction = Extract<ToHost, { type: 'turn' }>['action'];
export type JobAction = Extract<ToHost, { type: 'job' }>['action'];
export type PageCommand = Extract<ToHost, { type: 'command' }>['name'];

export type ToPage =
  /** Starts over. Rows follow, the newest first. */
  | { type: 'show'; sessionId: string | undefined; isNew: boolean }
  | { type: 'rows'; splices: Splice[] }
  | { type: 'status'; status: Status }
  | { type: 'live'; live: Live | undefined }
  /** More of the text that is streaming. */
  | { type: 'append'; text: string }
  /** `Typed` as JSON, in pieces. `seen` is the number of the page's last change that is in it. */
  | { type: 'draft'; draftId: string; seen: number; piece: string; isLast: boolean }
  /** The page's changes up to that number are on disk. */
  | { type: 'stored'; seen: number }
  /** A command has prepared the message. */
  | { type: 'focus' }
  | { type: 'oldDrafts' }
  | { type: 'reveal'; target: Target }
  /** `uri` is absent when the original is gone. */
  | { type: 'thumbnails' | 'fullSize'; id: string; uri?: string }
  | { type: 'suggestions'; query: string; suggestions: Suggestion[] }
  /** Those of the candidates that exist in the folder. */
  | { type: 'paths'; found: string[] };

/** The picture that a copy was made from. */
export type Source = Pick<Chip, 'id' | 'name'>;

export type Suggestion = { label: string; detail: string } & (
  | { kind: 'text'; mention: Mention }
  | { kind: 'picture'; chip: Chip }
  | { kind: 'media-file'; path: string }
  | { kind: 'command' }
);

export type Target = { entryId: string } | { mediaId: string };

export interface Splice {
  start: number;
  deleteCount: number;
  rows: Row[];
}

/** `clipped` text has more, which `showWhole` opens in an editor. */
export type Row = { key: string } & (
  | {
      type: 'prompt';
      text: string;
      clipped: boolean;
      cards: Card[];
      sources: Chip[];
      parts: PartView[];
      /** The same for all its revisions, so that an open edit box outlasts Regenerate. */
      editKey: string;
      /** Of sending it again. */
      price?: string;
      /** Attachments that have a card further up. */
      attachedAgain: Chip[];
      /** What else came with it: files, the selection, a size. */
      extras: string[];
      revisions?: Revisions;
      /** False for an export and the like, whose text Easel wrote. */
      isMessage: boolean;
      /** An outside agent began the turn by itself. */
      isUnprompted?: boolean;
    }
  | { type: 'text' | 'reasoning' | 'compaction'; text: string; clipped: boolean }
  | { type: 'cards'; cards: Card[]; deletable: boolean }
  | { type: 'frames'; name: string; cards: Card[] }
  | { type: 'unsaved'; id: string; message: string; canSave: boolean }
  /** `cards` are of what it looked at or copied, and show only when the row is opened. */
  | {
      type: 'tool';
      label: string;
      name: string;
      input: string;
      result?: ToolResultView;
      cards: Card[];
      source?: Source;
    }
  /** A copy that the user saved. */
  | { type: 'copy'; label: string; cards: Card[]; source?: Source }
  | { type: 'plan'; steps: { text: string; status: 'pending' | 'in_progress' | 'completed' }[] }
  /** A paid picture whose download failed. */
  | { type: 'link'; id: string; message: string }
  /** Stands where a deleted turn or added media was. `otherRevision` is one that could show in its place. */
  | {
      type: 'deleted';
      id: string;
      what: 'turn' | 'revision' | 'item';
      undoLabel?: string;
      otherRevision?: string;
    }
  | { type: 'notice'; text: string; remedy?: PageCommand }
  | TurnEnd
);

export interface Revisions {
  index: number;
  count: number;
  previous?: string;
  next?: string;
}

interface ToolResultView {
  id: string;
  text: string;
  outcome: 'done' | 'failed' | 'declined' | 'stopped' | 'undone';
  diff?: string;
  /** The notice below says why it failed, so its line does not. */
  hasNotice?: boolean;
}

export interface TurnEnd {
  type: 'end';
  promptId: string;
  outcome: 'done' | 'stopped' | 'failed' | 'step-limit' | 'interrupted';
  failure?: { message: string; remedy?: PageCommand };
  /** What it cost and sent, in a line and in full. */
  summary: string;
  details: string[];
  isLast: boolean;
  /** What is offered if it is unfinished. Once a model's tools have run, going on is better than starting again. */
  goesOnBy: 'regenerate' | 'continue';
  /** There is no message to send again. */
  isUnprompted?: boolean;
  /** Says what Undo Edits covers. Absent where there is nothing to undo. */
  undoLabel?: string;
  /** Of Regenerate and Try Again. */
  price?: string;
}

/** A marked part. `box` lies around it, in a picture of `size`. */
export interface PartView {
  number: number;
  mediaId: string;
  box: Box;
  size: { width: number; height: number };
}

/** An element that the user pointed at. `box` is where it is in its capture, whose `uri` is absent once it is gone. */
export interface PointedView {
  number: number;
  selector: string;
  uri?: string;
  box: Box;
  pictureWidth: number;
}

/** What a message will edit, or would if it were on. */
export interface EditView {
  isOn: boolean;
  /** It edits what an earlier message is still to make, so it has no pictures yet. */
  isPending: boolean;
  pictures: Chip[];
  parts: PartView[];
}

/** Enough of a media record to show it small. */
export interface Chip {
  id: string;
  kind: 'image' | 'audio' | 'video' | 'other';
  name: string;
  /** Of the original. Absent when that is missing or was cleaned up. */
  uri?: string;
  /** Too heavy to show as it is: the page asks for a thumbnail. */
  isLarge: boolean;
}

export interface Card extends Chip {
  width?: number;
  height?: number;
  /** Dimensions or duration, and size. */
  facts: string;
  prompt?: string;
  isDemo: boolean;
  /** `unknown` lasts only until the host has looked. */
  file: { state: 'present' | 'edited' | 'deleted' | 'unavailable' | 'none' | 'unknown'; path?: string };
  /** Why the session no longer holds its original. */
  released?: 'cleaned-up' | 'erased';
  /** It is the newest or has just come, and its original loads sooner than a thumbnail can be made. */
  showsOriginalFirst: boolean;
  failure?: { message: string; canRetry: boolean };
  mark: 'pinned' | 'excluded' | 'none';
  /** Whether the next request carries its pixels. Absent with an outside agent, which builds its own requests. */
  willBeSent?: boolean;
  isAttached: boolean;
  /** For a picture of differences: the shares that differed so far, with its own last. */
  trend?: { share: number; label: string }[];
  match?: MatchView;
}

/** What matching a page to a mockup found. */
export interface MatchView {
  fixes: {
    number: number;
    selector: string;
    property: string;
    from: string;
    to: string;
    note?: string;
    explains?: string;
    /** `path:line`. */
    place?: string;
  }[];
  moreFixes: number;
  unexplained: { number: number; text: string }[];
  /** The share that would differ with the fixes. Absent if nothing would. */
  after?: string;
  canApply: boolean;
}

/** A clip or a picture that a provider is still working on, or that waits for the user. */
export interface JobCard {
  id: string;
  kind: 'image' | 'video';
  prompt: string;
  model: string;
  state: string;
  phase: 'working' | 'trouble' | 'ended';
  startedAt: number;
  /** What is billed, and what comes of it. */
  outlook: string;
  actions: JobAction[];
}

/** The reason for each action that cannot be done now. */
export type WhyNot = Partial<
  Record<
    | TurnAction
    | 'send'
    | 'revise'
    | 'continue'
    | 'compact'
    | 'pin'
    | 'mark'
    | 'save'
    | 'addMedia'
    | 'applyFixes'
    | 'resetLimits'
    | 'retryDownload',
    string
  >
>;

export interface Status {
  model: {
    ref: string;
    label: string;
    isDemo: boolean;
    makesImages: boolean;
    problem?: string;
    remedy?: PageCommand;
  };
  /** For an outside agent: its mode and model, and whether it has other options. All is unknown until it has run. */
  agent?: {
    isStarting: boolean;
    options: { id: string; name: string; value: string }[];
    others: 'unknown' | 'some' | 'none';
  };
  /** What `generate_image` draws with, for a model that has tools. `label` is absent while none is set. */
  imageModel?: { label?: string; problem?: string };
  /** For an empty transcript: the models that can be used as things stand. */
  offers: { ref: string; label: string }[];
  hasFolder: boolean;
  /** `remedy` is the way out, if there is one. */
  banner?: { text: string; remedy?: PageCommand };
  whyNot: WhyNot;
  busy: boolean;
  jobs: JobCard[];
  queue: { id: string; text: string; edit?: EditView; price?: string }[];
  attachments: Chip[];
  /** Some of those are new to the session. */
  canAddAttachments: boolean;
  mentions: Pick<Mention, 'kind' | 'label'>[];
  elements: PointedView[];
  edit?: EditView;
  /** Of sending the message, where the session's model bills for a picture or speech each time. */
  price?: string;
  /** Of the pictures that the message asks for, should the image model be called. */
  imagePrice?: string;
  /** The date of the catalogue that those prices are from. */
  pricesAsOf?: string;
  /** The keys of edit boxes whose messages have no row. */
  strandedEdits: string[];
  totals?: { cost: string; detail: string };
  /** What Easel has learned from the model's refusals. */
  limits?: string;
  context?: { percent: number; detail: string; canCompact: boolean };
  /** The answers that hold for the rest of the session. */
  allowed?: { label: string; detail: string };
  approval?: {
    id: string;
    title: string;
    detail: string;
    clipped: boolean;
    /** What Allow for Session would cover. Empty where that is not offered. */
    forSession: string;
    /** An outside agent's own ways to say yes. */
    choices: string[];
    format: 'diff' | 'command' | 'text';
  };
}

export interface Live {
  doing: 'waiting' | 'retrying' | 'compacting' | 'text' | 'reasoning' | 'tool' | 'agent';
  /** For `agent`, a line for each thing that it is doing. */
  text: string;
  /** How far the call that is running has come. */
  status?: string;
  /** For `retrying`, how long the wait is. */
  seconds?: number;
  drawing?: { draft?: string };
}
