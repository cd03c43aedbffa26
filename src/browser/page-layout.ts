/**
 * What runs inside a page so that one picture can show more than its window does. The window keeps its size, since
 * `vh` and media queries depend on it.
 */
import type { JSHandle, Page } from 'puppeteer-core';
import * as z from 'zod';
import { ROOTS } from './page-scripts';

/** A tour goes through the page, or through one element, and notes how each part looks to a visitor who reaches it. */
export interface Tour {
  /** Notes what is in view, and scrolls on. False at the end. */
  next(): boolean;
  /** Scrolls back, and opens up the area that scrolls inside the page. False if all fitted the window. */
  finish(): boolean;
  /** Reapplies the styles that elements lost on scrolling out of view, and clears away what is fixed to the window. */
  restore(): void;
  /** Whether the page has taken out text that the tour saw, as a virtual list does. */
  hasGaps(): boolean;
}

const HELPERS = `
  ${ROOTS}
  const all = (selector) => rootsOf().flatMap((root) => [...root.querySelectorAll(selector)]);
  const html = document.documentElement;
  const page = document.scrollingElement ?? html;
  const styleOf = (element) => getComputedStyle(element);
  const boxOf = (element) => element.getBoundingClientRect();
  const parentOf = (element) => element.assignedSlot ?? element.parentElement ?? element.getRootNode().host;
  const ancestorsOf = (element) => (parentOf(element) ? [parentOf(element), ...ancestorsOf(parentOf(element))] : []);
  const holds = (outer, inner) => outer === inner || (inner !== undefined && holds(outer, parentOf(inner)));

  /** How many pixels of it only scrolling shows, along the axis X or Y. */
  const hiddenIn = (element, axis = 'Y') => {
    const extent = axis === 'Y' ? 'Height' : 'Width';
    const hidden = element['scroll' + extent] - element['client' + extent];
    // The window takes the body's overflow, unless the root has its own.
    const isWindow = element === html || (element === document.body && styleOf(html).overflow === 'visible');
    return hidden > 2 && !isWindow && /auto|scroll/.test(styleOf(element)['overflow' + axis]) ? hidden : 0;
  };

  /** The area that scrolls in place of the page, as in an application. */
  const mainArea = () => {
    if (page.scrollHeight > innerHeight * 1.5) return undefined;
    const shareOf = (element) => {
      const { left, right, top, bottom } = boxOf(element);
      const width = Math.max(0, Math.min(right, innerWidth) - Math.max(left, 0));
      return (width * (Math.min(bottom, innerHeight) - Math.max(top, 0))) / innerWidth / innerHeight;
    };
    return all(':not(textarea, select)')
      .filter((element) => hiddenIn(element) && isShown(element) && shareOf(element) >= 0.25)
      .sort((a, b) => shareOf(b) - shareOf(a))[0];
  };
  const isShown = (element) => element.checkVisibility({ checkOpacity: true, checkVisibilityCSS: true });`;

const TOUR = `(target, isFull, maxHeight) => {
  ${HELPERS}
  const undos = (window[Symbol.for('easel.tour')] ??= new Map());
  const force = (element, styles) => {
    const before = element.style?.cssText;
    if (element.style && !undos.has(element)) undos.set(element, () => (element.style.cssText = before));
    for (const [name, value] of Object.entries({ transition: 'none', ...styles })) element.style?.setProperty(name, value, 'important');
  };
  const setHeight = (element, pixels) => {
    const height = pixels + 'px';
    force(element, { 'box-sizing': 'border-box', height, 'min-height': height, 'max-height': height });
  };
  const positioned = (position) => all('*').filter((element) => styleOf(element).position === position);
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

  for (const element of all('*')) {
    const { contentVisibility, contain } = styleOf(element);
    if (contentVisibility === 'auto') force(element, { 'content-visibility': 'visible', contain: contain === 'strict' ? contain : 'content' });
  }
  if (target) for (const element of positioned('sticky')) force(element, { position: 'relative', inset: 'auto' });

  const cuts = (area) => hiddenIn(area) && (area === target ? isFull : boxOf(target).height > area.clientHeight + 1);
  const area = target ? [target, ...ancestorsOf(target)].find(cuts) : mainArea();
  const scroller = area ?? page;
  const view = () => (area ? boxOf(area) : { top: 0, bottom: innerHeight, height: innerHeight });
  const scrollTo = (top, element = scroller) => element.scrollTo({ top, behavior: 'instant' });
  // Snapping would take each half step back.
  force(area ?? html, { 'scroll-snap-type': 'none' });
  const isOwn = (element) => !target || holds(element, target) || holds(target, element);

  scrollTo(0, page);
  scrollTo(0);
  const overTarget = positioned('fixed').filter((element) => target && overlap(boxOf(element), boxOf(target)));
  const fits = () => !area && (target ? boxOf(target).height : page.scrollHeight) <= innerHeight;

  const LOOK = ['opacity', 'visibility', 'transform', 'translate', 'scale', 'rotate', 'filter', 'clipPath'];
  const lookOf = (element) => {
    const style = styleOf(element);
    return { class: element.getAttribute('class'), ...Object.fromEntries(LOOK.map((name) => [name, style[name]])) };
  };
  const isPinned = (element) =>
    element !== undefined && element !== area && (/fixed|sticky/.test(styleOf(element).position) || isPinned(parentOf(element)));
  const unseen = new Map(fits() ? [] : all('*').map((element) => [element, lookOf(element)]));
  const seen = new Map();
  const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const placeOf = (box) => box.top - view().top + scroller.scrollTop;
  const textPlaces = new Map();

  target?.scrollIntoView({ block: fits() ? 'center' : 'start', behavior: 'instant' });
  const start = scroller.scrollTop;

  const note = () => {
    const { top, bottom, height } = view();
    for (const element of all('*')) {
      const box = boxOf(element);
      if (box.bottom <= top || box.top >= bottom || isPinned(element)) continue;
      const look = lookOf(element);
      // What shows before scrolling keeps its first appearance. Other elements keep their most visible, then most
      // central.
      const isFirst = scroller.scrollTop === 0 && box.top < top + height / 2;
      const rank = isFirst ? Infinity : look.opacity * 1e6 - Math.abs(box.top + box.bottom - top - bottom);
      if (!(seen.get(element)?.rank >= rank)) seen.set(element, { look, rank });
      if (hasText(element) && isOwn(element)) textPlaces.set(element, placeOf(box));
    }
  };

  /** Makes the area as high as its content, and all that is around or beside it higher by as much. */
  const openUp = () => {
    const more = Math.min(hiddenIn(area), maxHeight);
    const before = new Map(all('*').map((element) => [element, boxOf(element)]));
    const own = before.get(area);
    // With a transform, the root element becomes the containing block of fixed elements, in place of the window.
    setHeight(html, page.scrollHeight + more);
    force(html, { transform: 'translate(0)' });
    for (const element of [...ancestorsOf(area).slice(0, -1), area]) setHeight(element, before.get(element).height + more);
    for (const [element, box] of before) {
      if (holds(element, area)) continue;
      const { top, height } = boxOf(element);
      if (holds(area, element)) {
        // Sections that are as high as the area would grow with it.
        if (height > box.height + 1) setHeight(element, box.height);
      } else if (box.top >= own.bottom - 1) {
        // A footer, in a grid whose rows have set heights.
        if (holds(parentOf(element), area) && Math.abs(top - box.top) < 1) force(element, { translate: '0 ' + more + 'px' });
      } else if (box.top < own.bottom - own.height / 2 && box.bottom >= own.bottom - 1 && box.bottom <= innerHeight + 1) {
        if (height < box.height + more - 1) setHeight(element, box.height + more);
      }
    }
    area.dispatchEvent(new Event('scroll'));
  };

  /** The browser draws what is fixed only where the window is. */
  const clearFixed = () => {
    for (const element of fits() ? [] : all('*')) {
      if (styleOf(element).backgroundAttachment.includes('fixed')) force(element, { 'background-attachment': 'scroll' });
    }
    for (const element of positioned('fixed')) {
      const box = boxOf(element);
      const fillsWindow = box.width >= innerWidth - 1 && box.top <= 0 && box.height >= innerHeight - 1;
      // A background, or the frame in which a library for smooth scrolling moves the whole page.
      if (fillsWindow && (!element.innerText?.trim() || (!area && element.scrollHeight >= page.scrollHeight - 1))) {
        if (!area && !fits()) setHeight(element, page.scrollHeight);
      } else if (!area && box.top >= innerHeight) {
        // A drawer that waits below the window.
        force(element, { opacity: '0' });
      } else if (target) {
        const wasOver = overTarget.includes(element) && (fits() ? scrollY === 0 : box.top < innerHeight / 2);
        if (!wasOver && !isOwn(element)) force(element, { opacity: '0' });
      }
    }
  };

  return {
    next() {
      if (fits()) return false;
      note();
      const from = scroller.scrollTop;
      const { top, height } = view();
      if (from - start > maxHeight || (target && target !== area && boxOf(target).bottom <= top + height / 2)) return false;
      scrollTo(from + Math.max(height / 2, Math.min(height * 0.75, scroller.scrollHeight / 24)));
      return scroller.scrollTop > from;
    },
    finish() {
      if (fits()) return false;
      scrollTo(area ? 0 : start);
      if (area) {
        scrollTo(0, page);
        openUp();
      }
      return true;
    },
    restore() {
      const lost = (element) => {
        const [first, best, now] = [unseen.get(element), seen.get(element).look, lookOf(element)];
        const hasFaded = best.opacity > Math.max(first.opacity, now.opacity);
        const isLost = (name) => now[name] === first[name] || (hasFaded && name !== 'class');
        return Object.entries(best).filter(([name, value]) => value !== now[name] && isLost(name));
      };
      const elements = [...seen.keys()].filter((element) => element.isConnected && unseen.has(element));
      // Classes are restored first, since they also bring back styles that were not noted, such as those of
      // pseudo-elements.
      for (const element of elements) {
        for (const [name, value] of lost(element)) if (name === 'class') element.setAttribute(name, value ?? '');
      }
      // Forced styles override a scroll-driven animation, and our animation overrides a script that rewrites the
      // styles.
      for (const [element, styles] of elements.map((each) => [each, lost(each)])) {
        if (styles.length === 0) continue;
        force(element, Object.fromEntries(styles.map(([name, value]) => [name.replace('clipPath', 'clip-path'), value])));
        const animation = element.animate([Object.fromEntries(styles)], { fill: 'forwards' });
        undos.set(animation, () => animation.cancel());
      }
      clearFixed();
    },
    hasGaps() {
      const gone = [...textPlaces].filter(([element]) => !element.isConnected).map(([, place]) => place);
      if (gone.length === 0) return false;
      const places = all('*').filter(hasText).map((element) => placeOf(boxOf(element)));
      const isAlone = (place) => !places.some((other) => Math.abs(other - place) < innerHeight / 2);
      return gone.filter(isAlone).length > 2;
    },
  };
}`;

/** Through `target`, or else the whole page. With `isFull`, a target that scrolls is opened up too. */
export async function startTour(
  page: Page,
  target: JSHandle | undefined,
  isFull: boolean,
  maxHeight: number,
): Promise<JSHandle<Tour>> {
  const start = (await page.evaluateHandle(TOUR)) as JSHandle<(...given: unknown[]) => Tour>;
  return start.evaluateHandle((call, ...given) => call(...given), target, isFull, maxHeight);
}

/** Scrolls the page, or the area that scrolls in its place. */
export const SCROLL_PAGE = `(top) => {
  ${HELPERS}
  (mainArea() ?? page).scrollTo({ top, behavior: 'instant' });
}`;

/** Takes back the sizes and styles that tours have forced, which would be wrong in another window. */
export const UNDO_TOURS = `(() => {
  const undos = window[Symbol.for('easel.tour')];
  undos?.forEach((undo) => undo());
  undos?.clear();
})()`;

const MEASURE = `(target) => {
  ${HELPERS}
  const nameOf = (element) =>
    element.localName + (element.id ? '#' + element.id : [...element.classList].slice(0, 2).map((name) => '.' + name).join(''));
  const hiddenBy = (element) => {
    const framed = element.contentDocument?.scrollingElement;
    const below = framed ? framed.scrollHeight - framed.clientHeight : hiddenIn(element);
    return { element, below: below > 2 ? below : 0, beside: hiddenIn(element, 'X') };
  };
  const cutsTarget = (area) => {
    const [outer, inner] = [boxOf(area), boxOf(target)];
    return holds(target, area) || (holds(area, target) && (inner.height > outer.height + 1 || inner.width > outer.width + 1));
  };
  const main = mainArea();
  return {
    width: page.scrollWidth,
    height: page.scrollHeight,
    inView: {
      x: visualViewport.pageLeft,
      y: visualViewport.pageTop,
      width: Math.round(visualViewport.width),
      height: Math.round(visualViewport.height),
    },
    zoom: visualViewport.scale,
    layoutWidth: html.clientWidth,
    title: String(document.title),
    brokenImages: [...document.images]
      .filter((image) => image.complete && image.naturalWidth === 0 && image.currentSrc.startsWith('http'))
      .map((image) => image.currentSrc)
      .slice(0, 100),
    scrollAreas: all('*')
      .map(hiddenBy)
      .filter(({ element, below, beside }) => below + beside > 0 && isShown(element) && (!target || cutsTarget(element)))
      .slice(0, 100)
      .map(({ element, ...hidden }) => ({ name: nameOf(element), isMain: element === main, ...hidden })),
  };
}`;

const measureSchema = z.object({
  width: z.number(),
  height: z.number(),
  /** The part of the page that the window shows. */
  inView: z.object({ x: z.number(), y: z.number(), width: z.number(), height: z.number() }),
  /** Below 1 where a phone has shrunk the page to fit. */
  zoom: z.number().positive(),
  /** What the page is laid out for. On a phone, its viewport meta tag decides that. */
  layoutWidth: z.number(),
  title: z.string(),
  brokenImages: z.array(z.string()),
  /** `below` and `beside` are the pixels that only scrolling shows. */
  scrollAreas: z.array(
    z.object({ name: z.string(), isMain: z.boolean(), below: z.number(), beside: z.number() }),
  ),
});

export type Measures = z.infer<typeof measureSchema>;

/** With a target, only the scroll areas in it or that cut it are given. */
export async function measure(page: Page, target?: JSHandle): Promise<Measures> {
  if (!target) return measureSchema.parse(await page.evaluate(`(${MEASURE})()`));
  const work = (await page.evaluateHandle(MEASURE)) as JSHandle<(target: unknown) => unknown>;
  return measureSchema.parse(await work.evaluate((call, given) => call(given), target));
}

/** Gives whether it scrolled. A browser looks for the part that the address names only while the page loads. */
export const SHOW_FRAGMENT = `(() => {
  const id = location.hash.slice(1);
  const part = document.querySelector(':target') ?? [...document.querySelectorAll('[id]')].find((each) => encodeURI(each.id) === id);
  const box = part?.getBoundingClientRect();
  if (!box || (box.top < innerHeight && box.bottom >= 0)) return false;
  part.scrollIntoView({ behavior: 'instant' });
  return true;
})()`;
