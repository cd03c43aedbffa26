/** What runs inside each frame of a page to find targets and to say what is there. */
import { SELECTORS } from './selectors';

/** What is about to be done with a target, which decides between matches. */
export type Purpose = 'click' | 'hover' | 'fill' | 'select' | 'look';

/** Declares what the scripts for targets and steps share. */
export const ELEMENTS = `
  const rootsIn = (scope) => {
    const roots = [scope, ...(scope.shadowRoot ? [scope.shadowRoot] : [])];
    for (const root of roots) {
      for (const element of root.querySelectorAll('*')) if (element.shadowRoot) roots.push(element.shadowRoot);
    }
    return roots;
  };
  const allIn = (scope, css) => rootsIn(scope).flatMap((root) => [...root.querySelectorAll(css)]);
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;
  const closest = (element, css) => element && (element.matches(css) ? element : closest(parentOf(element), css));
  const holds = (outer, inner) => Boolean(inner) && (outer === inner || holds(outer, parentOf(inner)));
  const plain = (text) => String(text ?? '').replace(/[\\u00ad\\u200b]/g, '').replace(/\\s+/g, ' ').trim();

  const CONTROL = 'a[href], button, input:not([type=hidden]), select, textarea, summary, [onclick], [contenteditable]:not([contenteditable=false]), ' +
    'button link tab menuitem menuitemcheckbox menuitemradio option checkbox radio switch combobox textbox searchbox treeitem'
      .split(' ').map((role) => '[role=' + role + ']').join();
  const PUSHED = '[type=button], [type=submit], [type=reset]';
  const isField = (element) =>
    element.isContentEditable || element.matches('textarea, input:not(' + PUSHED + ', [type=checkbox], [type=radio], [type=image], [type=hidden])');

  /** An element with display: contents has no box, though its content has. */
  const rectsOf = (element) => {
    const range = new Range();
    range.selectNodeContents(element);
    const rects = (getComputedStyle(element).display === 'contents' ? range : element).getClientRects();
    return [...rects].filter(({ width, height }) => width > 0 && height > 0);
  };
  const isVisible = (element) => {
    const { visibility, display } = getComputedStyle(element);
    return visibility === 'visible' && (display === 'contents' || element.checkVisibility()) && rectsOf(element).length > 0;
  };

  const texts = new Map();
  /** As it is laid out, through slots and shadow roots. */
  const textOf = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches('head, script, style, noscript, template, textarea, title')) return '';
    if (node.localName === 'br') return ' ';
    if (!texts.has(node)) {
      const slotted = node.localName === 'slot' ? node.assignedNodes() : [];
      const text = [...(slotted.length > 0 ? slotted : (node.shadowRoot ?? node).childNodes)].map(textOf).join('');
      texts.set(node, node.matches('div, p, li, td, th, option, h1, h2, h3, h4, h5, h6') ? ' ' + text + ' ' : text);
    }
    return texts.get(node);
  };
  /** What it is called, other than by its content. */
  const labelsOf = (element) => [
    element.getAttribute('aria-label'),
    ...(element.getAttribute('aria-labelledby')?.split(' ') ?? []).map((id) => element.getRootNode().getElementById(id)?.textContent),
    ...[...(element.labels ?? [])].map((label) => plain(textOf(label)).replace(plain(textOf(element)), '')),
    element.matches('input') && element.matches(PUSHED) && (element.value || element.type),
    ...['placeholder', 'alt', 'title'].map((name) => element.getAttribute(name)),
    element.localName === 'svg' && element.querySelector(':scope > title')?.textContent,
  ].map((text) => plain(text || '')).filter(Boolean);
  /** A control that has only an icon is called what that is. */
  const nameOf = (element) =>
    (isField(element) || element.matches('select') ? '' : plain(textOf(element))) ||
    ([element, ...element.querySelectorAll('img, svg')].flatMap(labelsOf)[0] ?? '');`;

/** Gives a `[element, { isVisible, rank, isPart }]` for each match in the frame, or null for a selector that is not valid. */
export const FIND = `(parts, purpose) => {
  ${ELEMENTS}
  // In upper case, since a style sheet may show ß as SS.
  const fold = (text) => plain(text).toUpperCase().replace(/[‘’]/g, "'").replace(/…/g, '...');
  /** 3 for the same text, 2 for the same but for case or a label's colon, 1 for a part of it. */
  const likeness = (written, { text, isWhole }) => {
    if (plain(written) === plain(text)) return 3;
    if (fold(written).replace(/[ :*]+$/, '') === fold(text)) return 2;
    return !isWhole && fold(written).includes(fold(text)) ? 1 : 0;
  };
  const likenesses = new Map();
  const scored = (elements, score) =>
    elements.filter((element) => likenesses.set(element, score(element)).get(element) > 0);

  const withWords = (scope, words) => {
    const elements = [...(scope === document ? [] : [scope]), ...allIn(scope, '*')];
    const holders = new Set(elements.filter((element) => likeness(textOf(element), words)));
    for (const element of [...holders]) holders.delete(parentOf(element));
    const matches = scored(elements, (element) => {
      const typed = purpose === 'look' && element.matches('textarea, input:not([type=password], [type=hidden])') ? [element.value] : [];
      const own = holders.has(element) ? [textOf(element)] : [];
      return Math.max(0, ...[...own, ...typed, ...labelsOf(element)].map((text) => likeness(text, words)));
    });
    // A slot has no box of its own.
    const boxed = (element) => (getComputedStyle(element).display === 'contents' ? boxed(parentOf(element)) : element);
    for (const element of matches) likenesses.set(boxed(element), Math.max(likenesses.get(element), likenesses.get(boxed(element)) ?? 0));
    return matches.map(boxed);
  };
  const ROLES = {
    button: 'button, summary, input:is(' + PUSHED + ')', link: 'a[href]', heading: 'h1, h2, h3, h4, h5, h6', img: 'img',
    textbox: 'textarea, input:is(:not([type]), [type=text], [type=email], [type=password], [type=tel], [type=url])',
    searchbox: '[type=search]', checkbox: '[type=checkbox]', radio: '[type=radio]', combobox: 'select', option: 'option',
    dialog: 'dialog', navigation: 'nav', main: 'main', row: 'tr', cell: 'td', listitem: 'li',
  };
  const inside = (scope, { css, xpath, words, role, name }) => {
    if (css !== undefined) return allIn(scope, css);
    if (words) return withWords(scope, words);
    if (role) {
      const elements = allIn(scope, '[role=' + role + '], :is(' + (ROLES[role] ?? '') + '):not([role])');
      if (!name) return elements;
      return scored(elements, (element) => Math.max(...[textOf(element), ...labelsOf(element)].map((text) => likeness(text, name))));
    }
    const result = document.evaluate(xpath, scope, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    return Array.from({ length: result.snapshotLength }, (_, index) => result.snapshotItem(index)).filter((node) => node instanceof Element);
  };

  const modal = allIn(document, 'dialog:modal, [aria-modal=true]').findLast(isVisible);
  const isInReach = (element) => {
    const { right, width, height } = element.getBoundingClientRect();
    const isOffPage = right + scrollX <= 0 && document.dir !== 'rtl';
    return !isOffPage && width * height > 1 && !closest(element, '[inert]') && (!modal || holds(modal, element));
  };
  const suits = (element) =>
    purpose === 'fill' ? isField(element) : purpose === 'select' ? element.matches('select, [role=combobox]') : Boolean(closest(element, CONTROL + ', label'));
  const isPointed = purpose === 'click' || purpose === 'hover';
  const rankOf = (element) => {
    // Only a field can be filled, whatever else has its name. But any text may be what a click is meant for.
    const suitability = purpose === 'look' ? 0 : suits(element) * (isPointed ? 1 : 10);
    return isInReach(element) * 100 + (likenesses.get(element) ?? 0) * 2 + suitability;
  };
  /** Several matches may stand for one control: its label, its text and its title. */
  const meant = (element) => {
    if (purpose === 'look') return element;
    const label = likenesses.has(element) && !closest(element, CONTROL) ? closest(element, 'label') : element;
    // A component's own element holds its field.
    const inner = isPointed || suits(element) ? [] : allIn(element, '*').filter((each) => suits(each) && isVisible(each));
    const control = label?.control ?? (inner.length === 1 ? inner[0] : element);
    const own = isPointed ? [...(control.labels ?? [])].find(isVisible) : undefined;
    // A check box is often hidden, and drawn by its label.
    const other = own && !(isVisible(control) && isInReach(control) && !likenesses.has(element)) && control.matches('[type=checkbox], [type=radio], [type=file]') ? own : control;
    if (likenesses.has(element)) likenesses.set(other, Math.max(likenesses.get(other) ?? 0, likenesses.get(element)));
    return other;
  };
  const best = (elements) => {
    const isAround = (outer) => likenesses.has(outer) && elements.some((inner) => inner !== outer && isVisible(inner) && holds(outer, inner) && likenesses.get(inner) >= likenesses.get(outer));
    return purpose === 'look' || elements.length > 200 ? elements : elements.filter((element) => !isAround(element));
  };

  let found = [document];
  try {
    for (const [index, part] of parts.entries()) {
      if (part.nth !== undefined) {
        const shown = best([...new Set(found.map(meant))]).filter(isVisible);
        const top = Math.max(...shown.map(rankOf));
        found = [shown.filter((element) => rankOf(element) === top).at(part.nth)].filter(Boolean);
      } else if (part.hasText !== undefined) {
        found = scored(found, (element) => likeness(textOf(element), { text: part.hasText }));
      } else {
        if (index > 0) likenesses.clear();
        found = [...new Set(found.flatMap((scope) => inside(scope, part)))];
      }
    }
  } catch (error) {
    if (error instanceof DOMException || parts[0].nth !== undefined) return null;
    throw error;
  }
  return best([...new Set(found.map(meant))]).map((element) => [element, { isVisible: isVisible(element), rank: rankOf(element), isPart: likenesses.get(element) === 1 }]);
}`;

/** Declares `describe(element)`, after `ELEMENTS`. */
export const NAMES = `
  ${SELECTORS}
  const describe = (element) => ({
    kind: element.getAttribute('role') ?? (element.localName === 'a' ? 'link' : element.localName === 'input' ? element.type + ' input' : element.localName),
    name: nameOf(element).replace(/(?<=^.{200}).+/, '…'),
    selector: selectorOf(element),
    isDisabled: element.matches(':disabled, [aria-disabled=true]'),
  });`;

export const DESCRIBE_ELEMENT = `(element) => {
  ${ELEMENTS}
  ${NAMES}
  return describe(element);
}`;

/** Gives what a person could use in the frame for this purpose, with what is in the window first. */
export const LIST_CONTROLS = `(purpose) => {
  ${ELEMENTS}
  ${NAMES}
  const modal = allIn(document, 'dialog:modal, [aria-modal=true]').findLast(isVisible);
  const suits = (element) => (purpose === 'fill' ? isField(element) : purpose !== 'select' || element.matches('select, [role=combobox]'));
  const isInView = (element) => rectsOf(element).some(({ top, bottom }) => bottom > 0 && top < innerHeight);
  const rankOf = (element) => suits(element) * 4 + holds(modal, element) * 2 + isInView(element);
  return allIn(document, CONTROL + (purpose === 'look' ? ', h1, h2, main, [role=dialog], dialog' : ''))
    .filter(isVisible)
    .map((element) => [element, rankOf(element)])
    .sort((a, b) => b[1] - a[1])
    .slice(0, 200)
    .map(([element]) => describe(element));
}`;
