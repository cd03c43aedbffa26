/** More of a cycle is not shown, and not looked for. */
const MAX_CYCLE = 50;

/**
 * The keys of `sources`, each after those that it is made from. One that `isLate` waits while any other can go.
 * `cycles` has those that can never go, each with the cycle that it is in or waits for.
 */
export function inOrder(
  sources: ReadonlyMap<string, string[]>,
  isLate: (path: string) => boolean,
): { order: string[]; cycles: Map<string, string[]> } {
  const waiting = new Map<string, Set<string>>();
  const users = new Map<string, string[]>([...sources.keys()].map((path) => [path, []]));
  for (const [path, all] of sources) {
    const built = new Set(all.filter((source) => sources.has(source)));
    waiting.set(path, built);
    for (const source of built) users.get(source)?.push(path);
  }

  const [early, late] = [new Array<string>(), new Array<string>()];
  const release = (path: string) => {
    if (waiting.get(path)?.size !== 0) return;
    waiting.delete(path);
    (isLate(path) ? late : early).push(path);
  };
  for (const path of sources.keys()) release(path);
  const order = [];
  for (let [e, l] = [0, 0], path; (path = e < early.length ? early[e++] : late[l++]) !== undefined;) {
    order.push(path);
    for (const user of users.get(path) ?? []) {
      waiting.get(user)?.delete(path);
      release(user);
    }
  }

  const cycleFrom = (start: string) => {
    const walked = [];
    for (let path: string | undefined = start; path !== undefined && walked.length < MAX_CYCLE;) {
      const first = walked.indexOf(path);
      walked.push(path);
      if (first >= 0) return walked.slice(first);
      [path] = waiting.get(path) ?? [];
    }
    return walked;
  };
  return { order, cycles: new Map([...waiting.keys()].map((path) => [path, cycleFrom(path)])) };
}
