import type { Model } from '../providers/model';
import type { EntryOf } from '../session/entries';
import type { SessionLog } from '../session/log';
import type { Tool } from '../tools/tool';
import type { Activity } from './activity';
import type { Approvals } from './approvals';
import type { Project } from './project';
import type { SessionMedia } from './session-media';
import type { Writer } from './writer';

/** The parts of a session that work under its lock may use. */
export interface SessionScope {
  id: string;
  project: Project;
  log: SessionLog;
  writer: Writer;
  media: SessionMedia;
  activity: Activity;
  approvals: Approvals;
}

/** What stays the same through all the steps of a turn. */
export interface TurnScope extends SessionScope {
  prompt: EntryOf<'prompt'>;
  model: Model;
  system: string;
  tools: Tool[];
  keyVariables: string[];
  signal: AbortSignal;
  /** A reply came with a notice, which says better than any guess why a picture is missing. */
  hasReplyNotice?: boolean;
}
