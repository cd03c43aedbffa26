/** What runs inside a page to bring it to rest. These are text, since the rest of Easel is compiled without the DOM. */

/** Notes when each timeout was set, and when it is due. */
const WATCH_TIMEOUTS = `(() => {
  const { setTimeout: set, clearTimeout: clear } = window;
  const { now } = Date;
  const due = (window[Symbol.for('easel.timeouts')] = new Map());
  window.setTimeout = function setTimeout(work, ms, ...rest) {
    if (typeof work !== 'function') return set(work, ms, ...rest);
    const id = set((...given) => (due.delete(id), work.apply(window, given)), ms, ...rest);
    due.set(id, [now(), now() + (Number(ms) || 0)]);
    return id;
  };
  window.clearTimeout = window.clearInterval = function clearTimeout(id) {
    due.delete(id);
    clear(id);
  };
})()`;

/** Keeps the callbacks that wait for a frame, and can give them a last one. */
const WATCH_FRAMES = `(() => {
  const { requestAnimationFrame: request, cancelAnimationFrame: cancel } = window;
  const realNow = performance.now.bind(performance);
  const waiting = new Map();
  let [lastId, skew, stoppedAt] = [0, 0, undefined];
  const run = (id, time) => {
    const work = waiting.get(id)?.work;
    waiting.delete(id);
    work?.(time);
  };
  const schedule = (id) => (waiting.get(id).real = request((time) => stoppedAt ?? run(id, time + skew)));
  window.requestAnimationFrame = function requestAnimationFrame(work) {
    waiting.set(++lastId, { work });
    schedule(lastId);
    return lastId;
  };
  window.cancelAnimationFrame = function cancelAnimationFrame(id) {
    cancel(waiting.get(id)?.real ?? 0);
    waiting.delete(id);
  };
  window[Symbol.for('easel.frames')] = {
    next: () => new Promise((resolve) => request(resolve)),
    isRunning: () => stoppedAt === undefined && waiting.size > 0,
    /** At the next full minute, by which an animation that ends has ended. */
    stop() {
      stoppedAt = Math.ceil((realNow() + skew) / 60000) * 60000;
      skew = stoppedAt - realNow();
      performance.now = () => stoppedAt;
      for (const id of [...waiting.keys()]) {
        try {
          run(id, stoppedAt);
        } catch (error) {
          reportError(error);
        }
      }
      queueMicrotask(() => (performance.now = () => realNow() + skew));
    },
    resume() {
      if (stoppedAt === undefined) return;
      stoppedAt = undefined;
      for (const [id, { real }] of waiting) cancel(real), schedule(id);
    },
  };
})()`;

/** What is in a closed root could be neither found, stilled nor redacted. */
const OPEN_SHADOW_ROOTS = `(() => {
  const { attachShadow: attach } = Element.prototype;
  Element.prototype.attachShadow = function attachShadow(options) {
    return attach.call(this, { ...options, mode: 'open' });
  };
})()`;

/** Runs before the page's own scripts. */
export const WATCH_PAGE = [WATCH_TIMEOUTS, WATCH_FRAMES, OPEN_SHADOW_ROOTS].join(';');

/** A tab that a page has opened loads its first document unwatched. */
const FRAMES = `
  const frames = window[Symbol.for('easel.frames')] ?? { next: () => new Promise(requestAnimationFrame), isRunning: () => false, resume() {} };`;

export const LAST_FRAME = `(async () => {
  ${FRAMES}
  for (let count = 0; count < 2 && frames.isRunning(); count++) await frames.next();
  if (frames.isRunning()) frames.stop();
})()`;

export const RESUME_FRAMES = `(() => {
  ${FRAMES}
  frames.resume();
})()`;

/** Declares `rootsOf()`, which gives the document and its shadow roots. */
export const ROOTS = `
  const rootsOf = () => {
    const roots = [document];
    for (const root of roots) {
      for (const element of root.querySelectorAll('*')) if (element.shadowRoot) roots.push(element.shadowRoot);
    }
    return roots;
  };`;

/**
 * Asks for all pictures and fonts, and stills what moves. Resolves to "still" if the page then stood still for two
 * frames, with no timeout that was set since `setSince` due by `dueBy`. Otherwise it is "loading" or "changing". A canvas
 * is waited for until `drawnBy`. The times are as `Date.now()` gives them.
 */
export const settleScript = ({
  setSince,
  dueBy,
  drawnBy,
}: Record<'setSince' | 'dueBy' | 'drawnBy', number>) => `(async () => {
  ${ROOTS}
  const roots = rootsOf();
  const all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  ${FRAMES}

  const mark = Symbol.for('easel');
  for (const root of roots.filter((root) => !root[mark])) {
    root[mark] = new CSSStyleSheet();
    root[mark].replaceSync('* { caret-color: transparent !important; scroll-behavior: auto !important; -webkit-tap-highlight-color: transparent !important }');
    root.adoptedStyleSheets = [...root.adoptedStyleSheets, root[mark]];
  }
  for (const lazy of all('img[loading=lazy], iframe[loading=lazy]')) lazy.loading = 'eager';
  for (const image of all('img[decoding=async]')) image.decoding = 'sync';
  // The browser itself moves a bar without a value to and fro.
  for (const bar of all('progress:indeterminate')) bar.value = 0;
  // One that is only stopped stays where it had come to.
  for (const marquee of all('marquee:not([scrollamount="0"])')) {
    const still = Object.assign(marquee.cloneNode(), { scrollAmount: 0 });
    still.append(...marquee.childNodes);
    marquee.replaceWith(still);
  }
  for (const video of all('video')) {
    if (video.paused) continue;
    video.pause();
    video.currentTime = 0;
  }

  // The browser runs no SVG animation, so one that would stay at its end is put there.
  for (const step of all('set, animate[fill=freeze], animateTransform[fill=freeze]')) {
    const given = (name) => step.getAttribute(name) ?? '';
    const last = given('values').split(';').findLast((value) => value.trim()) ?? given('to');
    const isPassing = step.localName === 'set' && given('dur') && given('fill') !== 'freeze';
    const isTimed = /^([\\d.]*m?s?|.+\\.(begin|end)([+-].+)?)$/.test(given('begin').split(';')[0].trim());
    if (step[mark] || !last || isPassing || !isTimed || given('repeatCount') === 'indefinite') continue;
    step[mark] = true;
    const name = given('attributeName');
    const value = step.localName === 'animateTransform' ? (given('type') || 'translate') + '(' + last + ')' : last;
    const before = given('additive') === 'sum' && name === 'transform' ? (step.targetElement?.getAttribute(name) ?? '') : '';
    if (/^[\\w-]+$/.test(name)) step.targetElement?.setAttribute(name, before + value.trim());
  }

  // An animation that ends jumps to its end, and one that never does is taken off.
  let hasMoved = false;
  for (const animation of roots.flatMap((root) => root.getAnimations())) {
    if (animation.playState !== 'running' || !(animation.timeline instanceof DocumentTimeline)) continue;
    hasMoved = true;
    const { effect } = animation;
    if (Number.isFinite(effect.getComputedTiming().endTime) && animation.playbackRate) {
      animation.finish();
      continue;
    }
    animation.cancel();
    // An element that only its animation makes visible, such as a slide, is paused at a time when it has faded in.
    if (effect.target && getComputedStyle(effect.target, effect.pseudoElement).opacity === '0') {
      animation.pause();
      animation.currentTime = 1500;
    }
  }

  const move = () => (hasMoved = true);
  const observer = new MutationObserver(move);
  for (const root of roots) observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  addEventListener('scroll', move, true);
  await frames.next();
  await frames.next();
  removeEventListener('scroll', move, true);
  observer.disconnect();
  const isLoading = document.readyState === 'loading' || document.fonts.status === 'loading' || all('video').some((video) => video.seeking);
  const timeouts = [...(window[Symbol.for('easel.timeouts')]?.values() ?? [])];
  const isDue = timeouts.some(([set, due]) => set >= ${setSince} && due <= ${dueBy});
  // A chart that grows on a canvas changes no element.
  const isDrawing = frames.isRunning() && all('canvas').length > 0 && Date.now() < ${drawnBy};
  return isLoading ? 'loading' : hasMoved || isDue || isDrawing ? 'changing' : 'still';
})()`;
