/** What runs inside a page to list the elements that a picture of it shows, and the rules that style them. */
import { ROOTS } from './page-scripts';
import { SELECTORS } from './selectors';

export const MAX_ELEMENTS = 5000;
export const MAX_WORDS = 500_000;
export const MAX_RULES_EACH = 24;

/**
 * Declares `stateOf(place)`: what clips an element, and the layer that it is painted in. A place is
 * `{ element, parent, origin }`, where `origin` is the top left of its frame in the window.
 */
const PAINTING = `
  const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };
  const within = (a, b) => ({
    left: Math.max(a.left, b.left), top: Math.max(a.top, b.top), right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom),
  });
  const hasArea = ({ left, top, right, bottom }) => right > left && bottom > top;
  const rectOf = (thing, { x, y }) => {
    const { left, top, right, bottom } = thing.getBoundingClientRect();
    return { left: left + x, top: top + y, right: right + x, bottom: bottom + y };
  };

  const newLayer = (z) => ({ z, own: [], inner: [] });
  const ground = newLayer(0);
  const inPaintOrder = ({ own, inner }) => {
    const sorted = inner.toSorted((a, b) => a.z - b.z);
    const those = (test) => sorted.filter(test).flatMap(inPaintOrder);
    return [...own.slice(0, 1), ...those(({ z }) => z < 0), ...own.slice(1), ...those(({ z }) => z >= 0)];
  };

  const OUTSIDE = { layer: ground, stack: ground, forFlow: EVERYWHERE, forAbsolute: EVERYWHERE, forFixed: EVERYWHERE };
  const stateOf = (place) => (place ? (place.state ??= workOutState(place)) : OUTSIDE);
  const workOutState = ({ element, parent, rect }) => {
    const style = getComputedStyle(element);
    const { position, display, zIndex, opacity } = style;
    const isOnTop = position !== 'static' && element.matches(':modal, :popover-open');
    const outer = isOnTop && element.ownerDocument === document ? OUTSIDE : stateOf(parent);
    const clip = position === 'fixed' ? outer.forFixed : position === 'absolute' ? outer.forAbsolute : outer.forFlow;
    const isFrame = element.localName === 'iframe';
    const holdsFixed = isFrame || style.transform !== 'none' || style.translate !== 'none' || style.filter !== 'none';
    const hasZ = zIndex !== 'auto' && (position !== 'static' || /flex|grid/.test(outer.display));
    const isStack = isOnTop || hasZ || holdsFixed || opacity < 1 || /fixed|sticky/.test(position) || style.isolation === 'isolate';
    let { layer } = outer;
    if (isStack || position !== 'static') outer.stack.inner.push((layer = newLayer(isOnTop ? 2 ** 31 : hasZ ? Number(zIndex) : 0)));

    // The overflow of these two is the window's, which a picture of the whole page goes beyond.
    const isPage = /^(html|body)$/.test(element.localName);
    const cuts = (overflow) => !isPage && (isFrame || (overflow !== 'visible' && !/^(inline|contents)$/.test(display)));
    const forFlow = within(clip, {
      ...EVERYWHERE,
      ...(cuts(style.overflowX) && { left: rect.left, right: rect.right }),
      ...(cuts(style.overflowY) && { top: rect.top, bottom: rect.bottom }),
    });
    return {
      style, display, clip, layer, forFlow, isPage,
      stack: isStack ? layer : outer.stack,
      forAbsolute: holdsFixed || position !== 'static' ? forFlow : outer.forAbsolute,
      forFixed: holdsFixed ? forFlow : outer.forFixed,
      isClear: outer.isClear || opacity === '0',
      // What is typed may be a secret, and a page that masks a text means it not to be read.
      isPrivate: element.isContentEditable || (style.webkitTextSecurity ?? 'none') !== 'none',
    };
  };`;

/**
 * Declares `rulesOf(entries, sheets)`. `entries` is a map from an element to its entry, to which it adds the rules that
 * match, the last in the cascade first. See `MappedRule`.
 */
const RULES = `
  const rulesOf = (entries, sheets) => {
    ${ROOTS}
    const rules = [];
    const roots = rootsOf();
    const classes = new Set(roots.flatMap((root) => [...root.querySelectorAll('[class]')].flatMap((element) => [...element.classList])));
    // Most rules of a framework are for classes that the page lacks, and a search for each would be slow.
    const isPossible = (part) => {
      if (/::|:(hover|focus|active)(?![\\w-])/.test(part)) return false;
      for (const [, name] of part.matchAll(/\\.([\\w\\u0080-\\uFFFF-]+)/g)) if (!classes.has(name)) return false;
      return true;
    };
    const mayMatch = (selector) => {
      if (/^\\.[\\w-]+$/.test(selector)) return classes.has(selector.slice(1));
      if (selector.includes('\\\\')) return true;
      const bare = selector.replace(/\\[.*?\\]/g, '').replace(/\\([^()]*\\)/g, '');
      return bare.includes('(') || bare.split(',').some(isPossible);
    };
    const applies = (rule) =>
      rule.media ? matchMedia(rule.media.mediaText).matches : !(rule instanceof CSSSupportsRule) || CSS.supports(rule.conditionText);
    sheets.forEach((sheet, live) => {
      const topOf = (each) => (each.parentStyleSheet ? topOf(each.parentStyleSheet) : each);
      const top = topOf(sheet);
      const users = top.ownerNode ? [top.ownerNode.getRootNode()] : roots.filter((root) => root.adoptedStyleSheets.includes(top));
      const counts = new Map();
      const visit = (list, outer, isOn) => {
        for (let at = 0; at < list.length; at++) {
          const rule = list[at];
          const own = rule.selectorText;
          if (own === undefined) {
            if (rule.cssRules) visit(rule.cssRules, outer, isOn && applies(rule));
          } else if (mayMatch(own) && rule instanceof CSSStyleRule) {
            const selector = outer ? outer.selector + '{' + own : own;
            const whole = outer ? own.replaceAll('&', () => ':is(' + outer.whole + ')') : own;
            const nth = counts.get(selector) ?? 0;
            counts.set(selector, nth + 1);
            const isTelling = isOn && rule.style.length > 0 && !/^\\*(,|$)/.test(whole);
            const matching = (isTelling ? users : []).flatMap((root) => [...root.querySelectorAll(whole)]).flatMap((element) => entries.get(element) ?? []);
            for (const entry of matching) entry.rules = [rules.length, ...entry.rules].slice(0, ${MAX_RULES_EACH});
            if (matching.length > 0) rules.push({ live, selector, nth });
            if (rule.cssRules?.length) visit(rule.cssRules, { selector, whole }, isOn);
          }
        }
      };
      visit(sheet.cssRules, undefined, applies(sheet));
    });
    return rules;
  };`;

/** `shown` and `covered` are regions of the page in CSS pixels, and so is all that it gives, as JSON. */
export const LIST_ELEMENTS = `(sheets, shown, covered) => {
  ${SELECTORS}
  ${PAINTING}
  ${RULES}
  const edgesOf = ({ x, y, width, height }) => ({ left: x, top: y, right: x + width, bottom: y + height });
  const regionOf = ({ left, top, right, bottom }) => ({ x: left, y: top, width: right - left, height: bottom - top });
  const [picture, blocks] = [edgesOf(shown), covered.map(edgesOf)];
  const isInside = (a, b) => a.left >= b.left - 1 && a.top >= b.top - 1 && a.right <= b.right + 1 && a.bottom <= b.bottom + 1;
  const visiblePart = (rect, clip, { style, isClear }) => {
    const part = within(within(rect, picture), clip);
    // One pixel each way is how a page hides a text that is meant for screen readers.
    const isSpeck = part.right - part.left <= 1 && part.bottom - part.top <= 1;
    return hasArea(part) && !isSpeck && !isClear && style.visibility === 'visible' ? part : undefined;
  };

  const entries = new Map();
  let words = '';
  const say = (text) => (words += text.slice(0, ${MAX_WORDS} - words.length));
  const range = document.createRange();
  const addText = (node, place) => {
    if (!node.data.trim()) return words.endsWith(' ') || say(' ');
    range.selectNode(node);
    const rect = rectOf(range, place.origin);
    if (!hasArea(within(rect, picture))) return;
    const state = stateOf(place);
    const isShown = !state.isPrivate && visiblePart(rect, state.forFlow, state);
    if (!isShown) return say(' ');
    if (!blocks.some((block) => hasArea(within(rect, block)))) return say(node.data);
    say(node.data.replace(/\\S+/g, (word, at) => {
      range.setStart(node, at);
      range.setEnd(node, at + word.length);
      // A block reaches a little beyond what it is for, and into the lines above and below.
      const { left, top, right, bottom } = rectOf(range, place.origin);
      const core = { left: left + 1, right: right - 1, top: top + 3, bottom: bottom - 3 };
      return hasArea(core) && !blocks.some((block) => hasArea(within(core, block))) ? word : '';
    }));
  };

  const addElement = (element, parent, origin, around, frame = '') => {
    const rect = rectOf(element, origin);
    const place = { element, parent, origin, rect };
    const tag = element.localName;
    const state = hasArea(within(rect, picture)) ? stateOf(place) : undefined;
    if (state && !element.checkVisibility()) return;
    const part = state && visiblePart(rect, state.clip, state);
    const isCovered = part && blocks.some((block) => isInside(part, block));
    const breaks = tag === 'br' || (state && state.display !== 'inline');
    if (breaks) say(' ');
    let entry;
    if (part && !isCovered && tag !== 'html' && entries.size < ${MAX_ELEMENTS}) {
      const { backgroundColor, backgroundImage } = state.style;
      const hasFill = !/^rgba\\(.*, 0\\)$|\\/ 0\\)$/.test(backgroundColor) || backgroundImage !== 'none';
      entry = {
        selector: frame + selectorOf(element), tag, classes: element.getAttribute('class') ?? '',
        parent: around, box: regionOf(rect), part: regionOf(part), start: words.length, rules: [],
        isSolid: !state.isPage && (hasFill || /^(img|video|canvas|iframe)$/.test(tag)),
      };
      around = entries.size;
      entries.set(element, entry);
      state.layer.own.push(entry);
      // Never the value of a field.
      const label = tag === 'input' && /^(button|submit|reset)$/.test(element.type) ? 'value' : tag === 'img' ? 'alt' : 'placeholder';
      if (!blocks.some((block) => hasArea(within(part, block)))) say(element.getAttribute(label) ?? '');
    }

    const isIcon = tag === 'svg' && Math.max(rect.right - rect.left, rect.bottom - rect.top) <= 64;
    const framed = tag === 'iframe' && entry && element.contentDocument?.documentElement;
    if (framed) {
      const inner = { x: rect.left + element.clientLeft + parseFloat(state.style.paddingLeft), y: rect.top + element.clientTop + parseFloat(state.style.paddingTop) };
      addElement(framed, place, inner, around, entry.selector + ' >>> ');
    } else if (!isIcon && !isCovered && !/^(head|script|style|textarea|select|iframe)$/.test(tag)) {
      const slotted = tag === 'slot' ? element.assignedNodes() : [];
      for (const node of slotted.length > 0 ? slotted : (element.shadowRoot ?? element).childNodes) {
        if (node.nodeType === Node.TEXT_NODE) addText(node, place);
        if (node.nodeType === Node.ELEMENT_NODE) addElement(node, place, origin, around, frame);
      }
    }
    if (entry) entry.end = words.length;
    if (breaks) say(' ');
  };

  addElement(document.documentElement, undefined, { x: scrollX, y: scrollY });
  inPaintOrder(ground).forEach((entry, layer) => (entry.layer = layer));
  const rules = rulesOf(entries, sheets);
  return JSON.stringify({ elements: [...entries.values()], words, rules });
}`;
