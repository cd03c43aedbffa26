import { type Budget, isWithin, type Limits, total } from './budget';
import type { Candidate } from './candidates';

export interface Costed extends Candidate {
  cost: Budget;
}

/** Those that stay, in their order. Priority: edit sources, the newest, pins, what is new, then the rest. */
export function keepWithinBudget(candidates: Costed[], { budget, ceiling }: Limits): Costed[] {
  let kept = candidates;
  const costOf = (some: Costed[]) => total(some.map(({ cost }) => cost));
  const drop = (leaving: Costed[]) => (kept = kept.filter((candidate) => !leaving.includes(candidate)));
  const unsourced = () => kept.filter(({ role }) => role !== 'source');

  // Half go at once, because each ageing costs the provider's cache. A tool can be run again; the user's
  // pictures go last.
  for (;;) {
    const rest = unsourced().filter(({ seen, pinned }) => seen && !pinned);
    if (rest.length === 0 || isWithin(costOf(kept), budget)) break;
    const byAge = [
      ...rest.filter(({ role }) => role === 'tool'),
      ...rest.filter(({ role }) => role !== 'tool'),
    ];
    drop(byAge.slice(0, Math.ceil(rest.length / 2)));
  }

  const fresh = unsourced().filter(({ pinned }) => !pinned);
  const leastWantedFirst = [
    ...fresh.slice(0, -1),
    ...kept.filter(({ pinned }) => pinned).reverse(),
    ...fresh.slice(-1),
    ...kept.filter(({ role }) => role === 'source').reverse(),
  ];
  for (const candidate of leastWantedFirst) {
    if (isWithin(costOf(unsourced()), budget) && isWithin(costOf(kept), ceiling)) break;
    drop([candidate]);
  }
  return kept;
}
