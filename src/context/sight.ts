import type { ModelProfile } from '../providers/model';
import type { History } from '../session/history';
import { type Budget, DEFAULT_BUDGET } from './budget';
import { copiesWanted, planRequest } from './plan';
import { reportedTokens } from './tokens';

// What the next request will hold, as far as can be told without fitting a picture.

/** The ids of the pictures whose pixels it is to carry, if its budget has room. */
export function picturesInSight(history: History, profile: ModelProfile, budget: Budget): Set<string> {
  const wanted = copiesWanted({ history, profile, budget, system: '', tools: [] });
  return new Set(wanted.map(({ media }) => media.id));
}

/** How full the model's context is: by the provider's last count, or else by an estimate of the text. */
export function contextUse(history: History, profile: ModelProfile): { tokens: number; window: number } {
  const input = { history, profile, budget: DEFAULT_BUDGET, system: '', tools: [] };
  const tokens = reportedTokens(history.branch) || planRequest(input, new Map()).tokens;
  return { tokens, window: profile.contextWindow };
}
