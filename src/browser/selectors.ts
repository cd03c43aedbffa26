/**
 * Runs inside a page, and declares `selectorOf(element)`: a short selector, as a person would write it, that matches
 * that element alone in its document. Inside a shadow root it is `HOST >>> INNER`. It is made of names only, never of
 * the page's words. What it finds is cached, so declare it anew once elements have come or gone.
 */
export const SELECTORS = `
  const selectorOf = (() => {
    const cached = (work, known = new Map()) => (key) => known.get(key) ?? known.set(key, work(key)).get(key);
    const isName = (name) => /^[a-z_][\\w-]{0,39}$/i.test(name);
    // A bundler or a framework made it up, and may make another next time.
    const isMadeUp = (name) => /\\d{3}|\\d[a-z]+\\d|[a-z]\\d+[a-z]|^(css|sc|jsx|svelte|radix|headlessui)-|^_/i.test(name);
    // It says how the element looks or what state it is in, and not what it is.
    const isUtility = (name) =>
      /\\d|^(d|[mp][trblxyse]?|[wh]|bg|text|font|border|rounded|shadow|flex|grid|items|justify|align|self|gap|col|min|max|overflow|leading|tracking|transition|cursor|object|is|has)(-|$)/.test(name) ||
      /^(block|inline|inline-\\w+|hidden|relative|absolute|fixed|sticky|group|grow|truncate|uppercase|italic|underline|active|selected|open|show|focus|focused|hover)$/.test(name);

    /** The simple selectors that match it, the best first. A lower cost reads better. */
    const namesOf = (element) => {
      const tag = CSS.escape(element.localName);
      const names = [{ text: tag, cost: /^(div|span)$/.test(tag) ? 6 : /^(h\\d|header|nav|main|aside|footer|html|body)$|-/.test(tag) ? 2.5 : 4 }];
      const id = element.getAttribute('id') ?? '';
      if (isName(id)) names.push({ text: '#' + id, cost: isMadeUp(id) ? 12 : 1 });
      for (const name of ['data-testid', 'data-test', 'data-cy']) {
        const value = element.getAttribute(name) ?? '';
        if (isName(value)) names.push({ text: '[' + name + '="' + value + '"]', cost: 1.5 });
      }
      for (const name of ['name', 'for', 'href', 'type', 'role']) {
        const value = element.getAttribute(name) ?? '';
        if (/^[a-z/#_-]{1,30}$/i.test(value)) names.push({ text: tag + '[' + name + '="' + value + '"]', cost: 4.5 });
      }
      const classes = [...element.classList].filter(isName).slice(0, 12);
      const telling = classes.filter((name) => !isMadeUp(name) && !isUtility(name));
      for (const name of classes)
        names.push(telling.includes(name) ? { text: '.' + name, cost: 2 } : { text: tag + '.' + name, cost: 9 });
      if (telling.length > 0) names.push({ text: tag + '.' + telling[0], cost: 3 });
      if (telling.length > 1) names.push({ text: '.' + telling.slice(0, 3).join('.'), cost: 3.5 });
      return names.sort((a, b) => a.cost - b.cost);
    };

    /** By root, then by selector: its matches in the document's order, and the place of each. */
    const matchesIn = cached((root) =>
      cached((text) => {
        const list = [...root.querySelectorAll(text)];
        return { list, places: new Map(list.map((element, place) => [element, place])) };
      }),
    );
    // A form's field that is named "children" hides the property of that name.
    const childrenOf = cached(
      (parent) => new Map([...parent.childNodes].filter((node) => node.localName).map((child, place) => [child, place + 1])),
    );

    const bestFor = cached((element) => {
      const root = element.getRootNode();
      const names = namesOf(element);
      let best = { cost: Infinity };
      const offer = (text, cost) => (best = cost < best.cost ? { text, cost } : best);
      for (const { text, cost } of names) {
        if (cost >= best.cost) break;
        const { list, places } = matchesIn(root)(text);
        if (!places.has(element)) continue;
        if (list.length === 1) return offer(text, cost);
        // An ancestor that holds neither the match before it nor the one after holds no other.
        const rivals = [list[places.get(element) - 1], list[places.get(element) + 1]];
        const holdsRival = (scope) => rivals.some((rival) => rival && scope.contains(rival));
        for (let scope = element.parentElement; scope && !holdsRival(scope); scope = scope.parentElement)
          offer(bestFor(scope).text + ' ' + text, bestFor(scope).cost + cost);
      }
      const parent = element.parentElement ? bestFor(element.parentElement) : { text: root.host ? ':host' : '', cost: 0 };
      if (parent.text === '') return offer(':root', 6);
      const siblings = childrenOf(element.parentNode);
      const { text, cost } = names.find((name) => !name.text.startsWith('#') && element.matches(name.text)) ?? { text: '*', cost: 9 };
      const isAlone = siblings.size < 50 && [...siblings.keys()].every((other) => other === element || !other.matches(text));
      if (isAlone) return offer(parent.text + ' > ' + text, parent.cost + cost + 0.5);
      return offer(parent.text + ' > ' + text + ':nth-child(' + siblings.get(element) + ')', parent.cost + cost + 4);
    });

    return (element) => {
      const root = element.getRootNode();
      return (root.nodeType === Node.DOCUMENT_FRAGMENT_NODE ? selectorOf(root.host) + ' >>> ' : '') + bestFor(element).text;
    };
  })();`;
