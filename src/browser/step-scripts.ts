/** What runs inside a page, on the element that a step is for. */
import { ELEMENTS, NAMES } from './target-scripts';

/** Declares `hitAt(x, y)`: the element that a pointer would touch there, in the frame's own coordinates. */
const HIT = `
  const hitAt = (x, y) => {
    let hit = document.elementFromPoint(x, y);
    for (let inner; (inner = hit?.shadowRoot?.elementFromPoint(x, y)) && inner !== hit; ) hit = inner;
    return hit;
  };
  const receiverOf = (element) => closest(element, CONTROL + ', label') ?? element;
  /** Text in a slot is hit as its host. */
  const reaches = (hit, element) =>
    holds(receiverOf(element), hit) || closest(hit, 'label')?.control === element ||
    (hit === element.getRootNode().host && element.querySelector('slot') !== null);`;

/**
 * Gives `{ point, cover? }` for a point of the element in its frame's window, uncovered if there is one. `point` is
 * absent if none is in the window.
 */
export const AIM = `(element) => {
  ${ELEMENTS}
  ${NAMES}
  ${HIT}
  // It would otherwise move under the pointer. One that never ends is taken off, as it will be for the picture.
  for (let each = element; each; each = parentOf(each)) {
    for (const animation of each.getAnimations()) {
      if (animation.playState !== 'running' || !(animation.timeline instanceof DocumentTimeline)) continue;
      if (Number.isFinite(animation.effect.getComputedTiming().endTime) && animation.playbackRate) animation.finish();
      else animation.cancel();
    }
  }
  const { offsetLeft, offsetTop, width, height } = visualViewport;
  const points = rectsOf(element).slice(0, 8).flatMap((rect) => {
    const [left, right] = [Math.max(rect.left, offsetLeft), Math.min(rect.right, offsetLeft + width)];
    const [top, bottom] = [Math.max(rect.top, offsetTop), Math.min(rect.bottom, offsetTop + height)];
    if (right - left < 1 || bottom - top < 1) return [];
    const shares = [0.5, 0.15, 0.85];
    return shares.flatMap((down) => shares.map((across) => ({ x: left + (right - left) * across, y: top + (bottom - top) * down })));
  });
  const hits = points.map((point) => ({ point, hit: hitAt(point.x, point.y) }));
  // The middle of a row or a card may hold a button of its own.
  const free = hits.find(({ hit }) => hit && receiverOf(hit) === receiverOf(element)) ??
    hits.find(({ hit }) => reaches(hit, element) && !closest(hit, CONTROL)) ?? hits.find(({ hit }) => reaches(hit, element));
  const control = element.control ?? closest(element, CONTROL) ?? element;
  return {
    point: (free ?? hits[0])?.point,
    cover: free || !hits[0]?.hit ? undefined : describe(hits[0].hit),
    isDisabled: control.matches(':disabled') || Boolean(closest(element, '[aria-disabled=true], [inert]')),
  };
}`;

/** The same for a point of a frame, on the element that holds the frame. */
export const AIM_THROUGH_FRAME = `(owner, { x, y }) => {
  ${ELEMENTS}
  ${NAMES}
  ${HIT}
  const [rect, style] = [owner.getBoundingClientRect(), getComputedStyle(owner)];
  const point = {
    x: rect.left + ((owner.clientLeft + parseFloat(style.paddingLeft) + x) * rect.width) / owner.offsetWidth,
    y: rect.top + ((owner.clientTop + parseFloat(style.paddingTop) + y) * rect.height) / owner.offsetHeight,
  };
  const hit = hitAt(point.x, point.y);
  return hit ? { point, cover: hit === owner ? undefined : describe(hit) } : {};
}`;

export const SCROLL = `(element, block) => element.scrollIntoView({ block, inline: 'nearest', behavior: 'instant' })`;

/** To the top of the window, or just below what stays there. */
export const SCROLL_TO = `(element) => {
  ${ELEMENTS}
  element.scrollIntoView({ block: 'start', inline: 'nearest', behavior: 'instant' });
  const { left, top, width } = element.getBoundingClientRect();
  let bar = document.elementFromPoint(left + width / 2, top + 1);
  while (bar && !/fixed|sticky/.test(getComputedStyle(bar).position)) bar = parentOf(bar);
  const covered = bar && !holds(bar, element) ? bar.getBoundingClientRect().bottom - top : 0;
  if (covered <= 0 || covered > innerHeight / 2) return;
  const { scrollMarginTop } = element.style;
  element.style.scrollMarginTop = covered + 'px';
  element.scrollIntoView({ block: 'start', inline: 'nearest', behavior: 'instant' });
  element.style.scrollMarginTop = scrollMarginTop;
}`;

/**
 * The page can move between aiming and clicking. This keeps a click that lands elsewhere from the page, and gives a
 * function that ends the watch and says whether that happened.
 */
export const GUARD_CLICK = `(element) => {
  ${ELEMENTS}
  ${HIT}
  const { localName, textContent } = element;
  const isRedrawn = (other) => !element.isConnected && other.localName === localName && other.textContent === textContent;
  const watch = new AbortController();
  let hasMissed;
  const check = (event) => {
    if (!event.isTrusted) return;
    const path = event.composedPath();
    hasMissed ??= !reaches(path[0], element) && !path.some(isRedrawn);
    if (!hasMissed) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  for (const type of ['pointerdown', 'touchstart', 'mousedown', 'pointerup', 'touchend', 'mouseup', 'click'])
    addEventListener(type, check, { capture: true, passive: false, signal: watch.signal });
  return () => (watch.abort(), hasMissed === true);
}`;

/** Gives how the element takes text. If that is by typing, it has the focus and all of it is selected. */
export const START_FILLING = `(element) => {
  ${ELEMENTS}
  if (!isField(element) || element.type === 'file') return 'never';
  if (element.readOnly) return 'read-only';
  // Its underlines come when they come.
  element.spellcheck = false;
  element.focus({ preventScroll: true });
  if (/^(color|date|datetime-local|month|range|time|week)$/.test(element.type)) return 'value';
  if (element.isContentEditable) getSelection().selectAllChildren(element);
  else element.select();
  const focused = element.getRootNode().activeElement;
  return focused && holds(focused, element) && (focused === element || focused.isContentEditable) ? 'keys' : 'unfocused';
}`;

const ANNOUNCE = `for (const type of ['input', 'change']) element.dispatchEvent(new Event(type, { bubbles: true, composed: type === 'input' }));`;

/** For a field with a picker. Gives whether it takes this value. */
export const SET_VALUE = `(element, text) => {
  const trial = Object.assign(element.cloneNode(), { value: text });
  const isSame = element.type === 'range' ? Number(trial.value) === Number(text) : trial.value.toLowerCase() === text.toLowerCase();
  if (!isSame) return false;
  // React replaces the element's own setter, and would see no change.
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set.call(element, text);
  ${ANNOUNCE}
  return true;
}`;

/** Gives how many characters a field that still has the focus holds. */
export const LENGTH_TYPED = `(element) => (element.matches(':focus') ? element.value?.length : undefined)`;

/** Gives null for anything but a \`select\`. */
export const LIST_OPTIONS = `(element) =>
  element.localName === 'select'
    ? [...element.options].map((option) => ({ label: option.label, value: option.value, isDisabled: option.matches(':disabled') }))
    : null`;

export const CHOOSE_OPTION = `(element, index) => {
  if (!element.isConnected) return false;
  element.focus({ preventScroll: true });
  element.options[index].selected = true;
  ${ANNOUNCE}
  return true;
}`;
