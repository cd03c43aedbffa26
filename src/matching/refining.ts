/** Second looks at what a search has kept. Landmarks are found only to a part of a pixel, and a render tells close guesses apart. */
import type { Mark } from './alignment';
import type { Declaration } from './declarations';
import type { NumberParameter } from './parameter';
import { distanceOn, hasRoughText, MIN_GAIN, type Search } from './search';
import { precisionOf } from './solver';

/** Less than this is not worth a render. */
const WORTH_A_RENDER = 20 * MIN_GAIN;
const MAX_NEIGHBOURS = 4;

/** Tries the values beside each size of type whose words or icons have not come out exact. `tried` has those that had their turn. */
export async function tryNeighbours(search: Search, tried: Set<Declaration>): Promise<void> {
  for (const [declaration, { parameter: kept }] of [...search.kept]) {
    const { current, parameters, conventions } = search;
    const { elements, longhand, key } = kept;
    if (tried.has(declaration) || !/^(font-size|letter-spacing)$/.test(longhand)) continue;
    const wrong = distanceOn(current, elements);
    if (wrong < WORTH_A_RENDER || hasRoughText(current, elements)) continue;
    const parameter = parameters.declared(current.values).find((each) => each.key === key);
    if (parameter?.type !== 'number' || !isInexact(parameter, await search.marks())) continue;
    tried.add(declaration);

    const reach = precisionOf(parameter) / (parameter.pixels ?? 1);
    const numbers = conventions.numbersAround(parameter, longhand, reach).slice(0, MAX_NEIGHBOURS);
    for (const number of numbers) {
      search.checkTime();
      const next = await search.attempt(parameter.set(number), elements);
      const left = distanceOn(next, elements);
      if (
        left < distanceOn(search.current, elements) / 2 &&
        next.distance.total < search.current.distance.total
      )
        search.keep(next, [parameter]);
      if (left < wrong / 20) break;
    }
  }
}

function isInexact({ elements }: NumberParameter, marks: Mark[]): boolean {
  return marks.some(
    ({ element, kind, finding }) =>
      kind !== 'edge' && elements.includes(element) && typeof finding === 'object' && finding.misfit > 0.0015,
  );
}

/** Tries other properties in the place of each change, if the page is not exact. */
export async function tryRivals(search: Search): Promise<void> {
  const { parameters } = search;
  for (const [declaration, kept] of [...search.kept].reverse()) {
    let chosen = declaration;
    for (const { parameter, value } of kept.rivals?.splice(0) ?? []) {
      const { current } = search;
      if (current.distance.total < WORTH_A_RENDER) return;
      if (parameter.declaration !== chosen && search.kept.has(parameter.declaration)) continue;
      search.checkTime();
      const values = parameters.with(
        parameters.without(current.values, [chosen]),
        parameter.declaration,
        value,
      );
      const next = await search.attempt(values, [...kept.parameter.elements, ...parameter.elements]);
      const gain = current.distance.total - next.distance.total;
      if (gain < current.distance.total / 3) continue;
      search.current = next;
      search.kept.delete(chosen);
      chosen = parameter.declaration;
      search.kept.set(chosen, { ...kept, parameter, gain: (kept.gain += gain) });
    }
  }
}
