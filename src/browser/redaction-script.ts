/** What runs inside each frame while a picture with redactions is taken. */
import { FIND } from './target-scripts';

const TREE = `
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
  const childrenOf = (element) => {
    const assigned = element.assignedNodes?.() ?? [];
    return assigned.length > 0 ? assigned : (element.shadowRoot ?? element).childNodes;
  };
  /** Visits the nodes in the order in which they are drawn, each with the element around it. */
  const walk = (element, visit) => {
    for (const node of childrenOf(element)) {
      if (node.nodeType === Node.TEXT_NODE) visit(node, element);
      if (node.nodeType !== Node.ELEMENT_NODE || node.matches('head, script, style, noscript')) continue;
      visit(node, element);
      walk(node, visit);
    }
  };
  const textOf = (node) => node.nodeType === Node.TEXT_NODE ? node.data : node.matches('textarea, input:not([type=password], [type=hidden])') ? node.value : '';`;

/** A step takes the innermost element that has a text. Here it also matches in those around it, wherever it occurs. */
const MATCHES = `
  const search = () => {
    const found = { roots: [document], frames: [], pieces: [], text: '' };
    walk(document, (node, parent) => {
      const isElement = node.nodeType === Node.ELEMENT_NODE;
      if (node.shadowRoot) found.roots.push(node.shadowRoot);
      if (isElement && node.matches('iframe, frame')) found.frames.push(node);
      const text = textOf(node).replace(/\\p{Default_Ignorable_Code_Point}/gu, '').normalize();
      if (!text) return;
      const element = isElement ? node : (parent.closest('select') ?? parent);
      found.pieces.push({ element, start: found.text.length, end: (found.text += text).length });
    });
    return found;
  };
  const find = ${FIND};
  const matchesOf = ({ parts, pattern }, { pieces, text }) => [
    ...(find(parts, 'look') ?? []).map(([element]) => (element.matches('option') && element.closest('select')) || element),
    ...[...(pattern ? text.matchAll(new RegExp(pattern, 'giu')) : [])].flatMap(({ index, 0: { length } }) =>
      pieces.filter(({ start, end }) => start < index + length && end > index).map(({ element }) => element)),
  ];`;

/** A box is [left, top, right, bottom]. Where a clip is in doubt there is none, so that too much is covered. */
const BOXES = `
  const ALL = [-Infinity, -Infinity, Infinity, Infinity];
  const edgesOf = ({ left, top, right, bottom }) => [left, top, right, bottom];
  const within = (a, b) => a.map((edge, side) => (side < 2 ? Math.max : Math.min)(edge, b[side]));
  const isOnTop = (element) => element.matches(':modal, :popover-open');
  const clipAround = (element) => {
    const { position } = getComputedStyle(element);
    if (position === 'fixed' || isOnTop(element)) return ALL;
    let parent = parentOf(element);
    while (parent && position === 'absolute' && getComputedStyle(parent).position === 'static' && !isOnTop(parent))
      parent = parentOf(parent);
    return parent ? clipInside(parent) : ALL;
  };
  const clipInside = (element) => {
    if (element === document.body || element === document.documentElement) return ALL;
    const { display, overflowX, overflowY, overflowClipMargin } = getComputedStyle(element);
    const canClip = !/^(inline|contents|table-.*(row|group))$/.test(display) && overflowClipMargin === '0px';
    const own = edgesOf(element.getBoundingClientRect()).map((edge, side) =>
      canClip && [overflowX, overflowY][side % 2] !== 'visible' ? edge : ALL[side]);
    return within(own, clipAround(element));
  };
  const isDrawn = (element) =>
    getComputedStyle(element).display === 'contents' ||
    element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  /** A text has a box for each of its lines, which may lie outside its element. */
  const boxesOf = (node, parent) => {
    const isText = node.nodeType === Node.TEXT_NODE;
    if (!isDrawn(isText ? parent : node) || (isText && !node.data.trim())) return [];
    const range = new Range();
    range.selectNodeContents(node);
    const clip = isText ? clipInside(parent) : clipAround(node);
    return [...(isText ? range : node).getClientRects()].map((rect) => within(edgesOf(rect), clip));
  };
  /** Gives where a box of the page inside a frame lies. A frame that is turned or mirrored is covered whole. */
  const placerOf = (frame) => {
    const [outer] = boxesOf(frame);
    if (!outer) return () => [];
    for (let each = frame; each; each = parentOf(each)) {
      const { transform, rotate, scale } = getComputedStyle(each);
      const { a, b, c, d, is2D } = new DOMMatrix(transform);
      if (b || c || a < 0 || d < 0 || !is2D || rotate !== 'none' || scale.includes('-')) return () => [outer];
    }
    const { left, top, width, height } = frame.getBoundingClientRect();
    const { paddingLeft, paddingTop } = getComputedStyle(frame);
    const factors = [width / frame.offsetWidth, height / frame.offsetHeight];
    const insets = [frame.clientLeft + parseFloat(paddingLeft), frame.clientTop + parseFloat(paddingTop)];
    return (box) => [within(box.map((edge, side) => [left, top][side % 2] + (insets[side % 2] + edge) * factors[side % 2]), outer)];
  };`;

/**
 * A function of what is wanted and the elements of the frames that are watched too. Until `stop`, it looks for
 * matches before each paint, hides them and notes their boxes. Hiding deals with what moves between two looks, and
 * with what has no box of its own, such as a shadow. The boxes deal with a style that forbids hiding.
 */
export const WATCH_MATCHES = `(wanted, ...watchedFrames) => {
  ${TREE}
  ${MATCHES}
  ${BOXES}
  const [matched, texts, masks, looks] = [new Set(), new Set(), new Map(), new Map()];
  // Unlike a style, an animation needs no change to the document, and no leave from its security policy.
  const hide = (element) => {
    if (masks.has(element)) return;
    const mask = element.animate({ maskImage: Array(2).fill('linear-gradient(#0000, #0000)') }, 1000);
    mask.pause();
    masks.set(element, mask);
  };
  const observer = new MutationObserver(() => look());

  const look = () => {
    const found = search();
    for (const root of found.roots)
      observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    const matches = wanted.flatMap((each) => {
      const elements = matchesOf(each, found);
      if (elements.length > 0) matched.add(each.target);
      return elements;
    });
    const boxes = [];
    for (const match of new Set(matches)) {
      let text = '';
      const note = (node, parent) => {
        boxes.push(...boxesOf(node, parent));
        text += textOf(node);
        texts.add(textOf(node));
        if (node.nodeType !== Node.ELEMENT_NODE) return;
        for (const name of ['alt', 'title', 'aria-label']) texts.add(node.getAttribute(name) ?? '');
        if (!parent || isOnTop(node) || getComputedStyle(parent).display === 'contents') hide(node);
      };
      note(match);
      walk(match, note);
      texts.add(text);
    }
    // Nobody looks into these.
    for (const frame of found.frames.filter((each) => !watchedFrames.includes(each))) boxes.push(...boxesOf(frame));
    const { pageLeft, pageTop, offsetLeft, offsetTop } = visualViewport;
    const view = { offset: [offsetLeft, offsetTop], scroll: [pageLeft - offsetLeft, pageTop - offsetTop] };
    const key = JSON.stringify([boxes, view, watchedFrames.map((frame) => boxesOf(frame))]);
    looks.set(key, { boxes, view, placers: watchedFrames.map(placerOf) });
  };

  let request;
  const lookOnEachPaint = () => {
    request = requestAnimationFrame(lookOnEachPaint);
    look();
  };
  lookOnEachPaint();
  return {
    /** Takes the boxes in each watched frame, or null for one that did not answer. Gives those in the page or its window. */
    stop(inFrames, isInPage) {
      look();
      cancelAnimationFrame(request);
      observer.disconnect();
      for (const mask of masks.values()) mask.cancel();
      const boxes = [...looks.values()].flatMap(({ boxes, view: { offset, scroll }, placers }) =>
        [...boxes, ...placers.flatMap((place, index) => (inFrames[index] ?? [ALL]).flatMap(place))]
          .filter(([left, top, right, bottom]) => right > left && bottom > top)
          .map((box) => box.map((edge, side) => edge + (isInPage ? scroll[side % 2] : -offset[side % 2]))));
      return { boxes, matched: [...matched], texts: [...texts] };
    },
  };
}`;
