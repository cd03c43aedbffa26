import type { ModelProfile } from '../providers/model';
import type { History } from '../session/history';
import type { Budget } from './budget';
import { copiesWanted } from './plan';

/** The ids of the pictures whose pixels the next request is to carry, if its budget has room. */
export function picturesInSight(history: History, profile: ModelProfile, budget: Budget): Set<string> {
  const wanted = copiesWanted({ history, profile, budget, system: '', tools: [] });
  return new Set(wanted.map(({ media }) => media.id));
}
