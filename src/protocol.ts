import * as z from 'zod';

// What a transcript page and the host say to each other. The page imports only the types.

const id = z.string().max(64);
const text = z.string().max(1_000_000);

function message<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.strictObject({ type: z.literal(type), ...shape });
}

/** Media and turns are named by id, never by path, so a page can reach only what its session holds. */
export const toHostSchema = z.discriminatedUnion('type', [
  message('ready', {}),
  message('send', { text, source: id.optional(), path: z.string().max(2000).optional() }),
  message('stop', { jobId: id.optional() }),
  message('answer', { id, verdict: z.enum(['once', 'session', 'decline']) }),

  message('attach', { name: z.string().max(1000), bytes: z.instanceof(Uint8Array) }),
  message('attachUris', { uris: z.array(z.string().max(4000)).max(64) }),
  message('tooLarge', { name: z.string().max(1000), size: z.number() }),
  message('pickAttachments', {}),
  message('detach', { id }),
  message('addAttachments', {}),

  message('media', {
    id,
    action: z.enum(['open', 'reveal', 'save', 'saveAs', 'pin', 'exclude', 'unmark']),
  }),
  message('turn', {
    id,
    action: z.enum(['delete', 'regenerate', 'select', 'fork', 'undoEdits']),
  }),
  message('revise', { id, text }),
  message('showWhole', { id, what: z.enum(['text', 'raw', 'approval']) }),
  message('openLink', { href: z.string().max(4000) }),
  message('command', {
    name: z.enum(['chooseModel', 'setApiKey', 'compact', 'takeOver', 'repair', 'showLog', 'openSettings']),
  }),
  message('useModel', { ref: z.string().max(300) }),
]);
export type ToHost = z.infer<typeof toHostSchema>;
export type MediaAction = Extract<ToHost, { type: 'media' }>['action'];
export type TurnAction = Extract<ToHost, { type: 'turn' }>['action'];
export type PageCommand = Extract<ToHost, { type: 'command' }>['name'];

export type ToPage =
  /** Starts over. Rows follow, the newest first. */
  | { type: 'show'; sessionId: string | undefined; isNew: boolean }
  | { type: 'rows'; splices: Splice[] }
  | { type: 'status'; status: Status }
  | { type: 'live'; live: Live | undefined }
  /** More of the text that is streaming. */
  | { type: 'append'; text: string }
  /** A message that was retracted or could not be sent goes back into the composer. */
  | { type: 'giveBack'; text: string; path?: string }
  | { type: 'edit'; mediaId: string }
  | { type: 'reveal'; target: Target };

export type Target = { entryId: string } | { mediaId: string };

export interface Splice {
  start: number;
  deleteCount: number;
  rows: Row[];
}

/** `clipped` text has more, which `showWhole` opens in an editor. */
export type Row = { key: string } & (
  | { type: 'prompt'; text: string; clipped: boolean; cards: Card[]; sources: Card[]; revisions?: Revisions }
  | { type: 'text' | 'reasoning' | 'compaction'; text: string; clipped: boolean }
  | { type: 'cards'; cards: Card[]; deletable: boolean }
  | { type: 'frames'; name: string; cards: Card[] }
  | { type: 'unsaved'; id: string; message: string; canSave: boolean }
  | { type: 'tool'; name: string; summary: string; input: string; result?: ToolResultView }
  | { type: 'notice'; text: string }
  | TurnEnd
);

export interface Revisions {
  index: number;
  count: number;
  previous?: string;
  next?: string;
}

export interface ToolResultView {
  id: string;
  text: string;
  isError: boolean;
}

export interface TurnEnd {
  type: 'end';
  promptId: string;
  model: string;
  outcome: 'done' | 'stopped' | 'failed' | 'step-limit' | 'interrupted';
  failure?: { message: string; remedy?: PageCommand };
  /** What went out, in a line and in full. */
  sent?: { summary: string; detail: string };
  isLast: boolean;
  /** Tools have run, so going on is better than starting again. */
  hasToolResults: boolean;
  canUndoEdits: boolean;
}

export interface Card {
  id: string;
  kind: 'image' | 'audio' | 'video' | 'other';
  name: string;
  /** Absent when the original is missing. */
  uri?: string;
  width?: number;
  height?: number;
  /** Dimensions or duration, and size. */
  facts: string;
  prompt?: string;
  isDemo: boolean;
  file: { state: 'present'; path: string } | { state: 'none' | 'unavailable' };
  failure?: { message: string; canRetry: boolean };
  mark: 'pinned' | 'excluded' | 'none';
  /** Whether the next request carries its pixels. */
  inSight: boolean;
  placeholder: string;
}

export interface Status {
  model: { ref: string; label: string; isDemo: boolean; makesImages: boolean; problem?: string };
  /** For an empty transcript: the models that can be used as things stand. */
  offers: { ref: string; label: string }[];
  hasFolder: boolean;
  /** `remedy` is the way out, if there is one. */
  banner?: { text: string; remedy?: PageCommand };
  readOnly: boolean;
  busy: boolean;
  queue: { id: string; text: string }[];
  attachments: Card[];
  latestPicture?: Card;
  totals?: string;
  approval?: {
    id: string;
    tool: string;
    title: string;
    detail: string;
    clipped: boolean;
    format: 'diff' | 'command' | 'text';
  };
}

export interface Live {
  doing: 'waiting' | 'compacting' | 'text' | 'reasoning' | 'tool';
  text: string;
  drawing?: { draft?: string };
}
