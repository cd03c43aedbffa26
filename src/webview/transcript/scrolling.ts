import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Row, Target } from '../../protocol';
import { placeIn, rememberPlace } from './scroll-place';
import { isRowOf, pointOut } from './target';
import type { VirtualRows } from './virtual-rows';

const NEAR_END_PX = 24;

/** Keeps the list at its end while it grows, unless the user has scrolled away, and remembers where to. */
export function useScrolling(list: VirtualRows, sessionId: string, rows: Row[]) {
  const [follows, showFollows] = useState(true);
  const [state] = useState(() => ({
    follows: true,
    /** While a jump settles, scrolling is the list's doing and not the user's. */
    jumps: 0,
    top: 0,
    height: 0,
    toRestore: placeIn(sessionId),
  }));
  const setFollows = (value: boolean) => showFollows((state.follows = value));
  const stick = () => {
    const element = list.scrollElement;
    if (!state.follows || !element) return;
    element.scrollTop = element.scrollHeight;
    Object.assign(state, { top: element.scrollTop, height: element.scrollHeight });
  };

  const onScroll = () => {
    if (!list.scrollElement || state.jumps > 0) return;
    const { scrollTop: top, scrollHeight: height, clientHeight } = list.scrollElement;
    // Rows above that turn out shorter than was guessed move the top up too, but no more than the height.
    const wentUp = top < state.top - Math.max(0, state.height - height) - 1;
    if (height - top - clientHeight < NEAR_END_PX) setFollows(true);
    else if (wentUp) setFollows(false);
    Object.assign(state, { top, height });
    if (!state.follows) state.toRestore = undefined;
    const first = state.follows ? undefined : list.getVirtualItemForOffset(top);
    if (!state.toRestore)
      rememberPlace(sessionId, first && { key: String(first.key), offset: top - first.start });
  };

  const jump = (index: number, then: (row: HTMLElement) => void) => {
    state.toRestore = undefined;
    state.jumps++;
    setFollows(false);
    const key = rows[index]?.key ?? '';
    const onSettled = () => {
      state.jumps--;
      const row = list.elementsCache.get(key);
      if (row) then(row);
      onScroll();
    };
    list.scrollToIndex(index, { align: 'start', onSettled });
  };

  useLayoutEffect(() => {
    const observer = new ResizeObserver(stick);
    const element = list.scrollElement;
    for (const observed of [element, element?.firstElementChild]) if (observed) observer.observe(observed);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const place = state.toRestore;
    const index = place ? rows.findIndex(({ key }) => key === place.key) : -1;
    if (place && index >= 0) jump(index, () => list.scrollElement?.scrollBy(0, place.offset));
    else stick();
  }, [rows]);

  return {
    follows,
    onScroll,
    follow: () => {
      state.toRestore = undefined;
      list.cancelScroll();
      setFollows(true);
      stick();
    },
    /** False while no row holds the target. */
    goTo: (target: Target): boolean => {
      const index = rows.findIndex((row) => isRowOf(row, target));
      if (index >= 0) jump(index, (row) => pointOut(row, target));
      return index >= 0;
    },
  };
}
