/** What runs inside the page while it is matched. It measures and writes, and decides nothing. See `StyledPage`. */
import { ROOTS } from '../browser/page-scripts';
import { SELECTORS } from '../browser/selectors';
import { MARKER } from './declarations';

const MAX_ELEMENTS = 3000;

/** Lists what shows in `area`, and short spans of its text, in the order in which they are laid out. */
const INVENTORY = `
  const [elements, spans, rects] = [[], [], []];
  let position = 0;
  const styleOf = (element, pseudo) => getComputedStyle(element, pseudo);
  const childrenOf = (element) =>
    element.localName === 'slot' && element.assignedNodes().length > 0 ? element.assignedNodes() : (element.shadowRoot ?? element).childNodes;
  const isNear = ({ left, right, top, bottom }) =>
    right + scrollX >= area.x && left + scrollX <= area.x + area.width && bottom + scrollY >= area.y && top + scrollY <= area.y + area.height;
  const rangeOf = (node, start = 0, end = node.length) => {
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    return range;
  };
  const addSpan = (element, kind, rectOf) => spans.push({ element, kind, position: position++, rectOf });

  // The first and the last words: between them they show the text's place, size, line height and wrapping.
  const addWords = (element, node) => {
    const head = /\\S.{0,9}\\S{0,6}/u.exec(node.data);
    const tail = /(?<=\\s)\\S{3,14}(?=\\s*$)|(?<=\\s)\\S{1,12} \\S{1,2}(?=\\s*$)/u.exec(node.data.slice(-200));
    const ends = [[head.index, head[0].trimEnd()]];
    const tailStart = tail && Math.max(0, node.length - 200) + tail.index;
    if (tail && tailStart > head.index + head[0].length) ends.push([tailStart, tail[0]]);
    for (const [start, words] of ends) {
      let range = rangeOf(node, start, start + words.length);
      if (range.getClientRects().length > 1 || range.getBoundingClientRect().width > 260) range = rangeOf(node, start, start + words.split(/\\s/)[0].length);
      addSpan(element, 'words', () => range.getClientRects()[0]);
    }
  };
  const isField = (element) => element.matches('input:not([type=checkbox], [type=radio], [type=range], [type=color]), select, textarea');
  // No range reaches the text of a field, so this is where it would start.
  const canvas = new OffscreenCanvas(2, 1).getContext('2d', { willReadFrequently: true });
  const fieldTextOf = (field, letters) => {
    const [box, style] = [field.getBoundingClientRect(), styleOf(field)];
    const typed = field.selectedOptions?.[0]?.text ?? (field.type === 'password' ? '•'.repeat(field.value.length) : field.value);
    const { fontStyle, fontWeight, fontSize, fontFamily, letterSpacing } = styleOf(field, typed ? undefined : '::placeholder');
    Object.assign(canvas, { font: [fontStyle, fontWeight, fontSize, fontFamily].join(' '), letterSpacing: letterSpacing.replace('normal', '0px') });
    const text = (typed || field.placeholder || 'mmmm').split('\\n')[0];
    const inset = (side) => parseFloat(style['padding' + side]) + parseFloat(style['border' + side + 'Width']);
    const [size, room] = [parseFloat(style.fontSize), box.width - inset('Left') - inset('Right')];
    const widthOf = (words) => Math.min(room, canvas.measureText(words).width);
    const [width, height] = [widthOf(text.slice(0, letters)), 1.25 * size];
    const lines = field.localName === 'textarea' ? parseFloat(style.lineHeight) || height : box.height - inset('Top') - inset('Bottom');
    const x = box.x + inset('Left') + (room - widthOf(text)) * ({ center: 0.5, right: 1, end: 1 }[style.textAlign] ?? 0);
    return { x, y: box.y + inset('Top') + (lines - height) / 2, width, height };
  };
  const isPicture = (element) => element.matches('img, svg, video, canvas, iframe, embed, object');

  /** One axis of a computed position, which is a length, a percentage of the room left, or their sum. */
  const offsetIn = (room, position) => {
    const [percent, pixels] = CSSNumericValue.parse(position).toSum('percent', 'px').values;
    return (room * percent.value) / 100 + pixels.value;
  };

  // An SVG keeps its shape in a box of another, as does a picture that is told to.
  const inkOf = (node) => {
    const [box, shape] = [node.getBoundingClientRect(), node.naturalWidth / node.naturalHeight];
    const [{ objectFit, objectPosition }, isSvg] = [styleOf(node), /\\.svg($|[?#])|^data:image\\/svg/.test(node.currentSrc)];
    const keepsShape = objectFit === 'contain' || (isSvg && objectFit === 'fill');
    if (!shape || !keepsShape) return box;
    const [width, height] = [Math.min(box.width, box.height * shape), Math.min(box.height, box.width / shape)];
    // A position with other functions than a plain calc() is taken for the centre.
    const position = objectFit === 'contain' && /^(calc\\([^()]*\\)|[^\\s(]+) (calc\\([^()]*\\)|[^\\s(]+)$/.exec(objectPosition);
    const [, across = '50%', down = '50%'] = position || [];
    return { x: box.x + offsetIn(box.width - width, across), y: box.y + offsetIn(box.height - height, down), width, height };
  };

  // A photo that covers its box shows the box's size, even where an edge is out of sight. These are two bits of it, beside any heading.
  const photos = [];
  const addPhoto = (element, node, { backgroundImage, backgroundSize, backgroundAttachment, backgroundPosition }) => {
    const url = /url\\("([^"]*)"\\)/.exec(backgroundImage)?.[1];
    const [, across, down] = /([\\d.]+)% ([\\d.]+)%$/.exec(backgroundPosition) ?? [];
    if (!url || !down || !backgroundSize.endsWith('cover') || backgroundAttachment.includes('fixed')) return;
    const first = node.getBoundingClientRect();
    if (Math.min(first.width, first.height) < 200) return;
    const photo = Object.assign(new Image(), { src: url });
    photos.push(photo.decode().catch(() => undefined));
    const placeIn = ({ x, y, width, height }) => {
      const scale = Math.max(width / photo.width, height / photo.height);
      return { x: x + ((width - scale * photo.width) * across) / 100, y: y + ((height - scale * photo.height) * down) / 100, scale };
    };
    for (const share of [0.1, 0.9])
      addSpan(element, 'photo', () => {
        const [from, to] = [placeIn(first), placeIn(node.getBoundingClientRect())];
        const [x, y, zoom] = [first.x + share * (first.width - 72), first.y + first.height / 2 - 36, to.scale / from.scale];
        return { x: to.x + zoom * (x - from.x), y: to.y + zoom * (y - from.y), width: zoom * 72, height: zoom * 72 };
      });
  };

  const visit = (node, parent) => {
    const style = styleOf(node);
    if (style.display === 'none' || elements.length >= ${MAX_ELEMENTS}) return;
    const [index, box] = [elements.length, node.getBoundingClientRect()];
    const pseudos = ['::before', '::after'].filter((name) => !/^(none|normal)$/.test(styleOf(node, name).content));
    const entry = { node, parent, start: position++, pseudos: [...pseudos, ...(node.placeholder ? ['::placeholder'] : [])], texts: [] };
    elements.push(entry);
    if (parent >= 0 && isNear(box)) addPhoto(index, node, style);
    if (isField(node)) {
      addSpan(index, 'field', () => fieldTextOf(node, 12));
    } else if (!isPicture(node)) {
      for (const child of childrenOf(node)) {
        if (child.nodeType === Node.ELEMENT_NODE) visit(child, index);
        else if (child.nodeType === Node.TEXT_NODE && child.data.trim() && isNear(rangeOf(child).getBoundingClientRect())) {
          entry.texts.push(child);
          addWords(index, child);
        }
      }
    }
    const isLeaf = elements.length === index + 1 && entry.texts.length === 0;
    entry.isIcon = isLeaf && !isField(node) && (pseudos.length > 0 || isPicture(node) || node.localName === 'input') && Math.max(box.width, box.height) <= (isPicture(node) ? 700 : 160);
    if (entry.isIcon) addSpan(index, 'icon', () => inkOf(node));
    entry.end = position++;
    if (!isLeaf || isNear(box) || parent < 0) return;
    elements.pop();
    if (spans.at(-1)?.element === index) spans.pop();
  };
  visit(document.documentElement, -1);
  const numbersOf = (rect) => (rect?.width || rect?.height ? [rect.x + scrollX, rect.y + scrollY, rect.width, rect.height] : null);`;

/** Finds the live block of each number, and the declarations that win on each element. */
const CASCADE = `
  const blocks = new Map();
  const blocksIn = (rules) =>
    [...rules].flatMap((rule) => {
      if (rule instanceof CSSKeyframesRule || rule instanceof CSSPageRule || rule instanceof CSSFontFaceRule) return [];
      return [...(rule.style ? [rule] : []), ...blocksIn(rule.cssRules ?? [])];
    });
  // The browser drops the same rules from both, but a script may have added some since.
  const link = (marked, live) => {
    const rules = blocksIn(live.cssRules);
    let next = 0;
    for (const { selectorText, style } of blocksIn(marked.cssRules)) {
      const skipped = rules.slice(next, next + 20).findIndex((rule) => rule.selectorText === selectorText);
      if (skipped < 0) continue;
      next += skipped + 1;
      if (style.length > 0) blocks.set(Number(style.getPropertyValue('${MARKER}block')), rules[next - 1].style);
    }
  };
  const adopt = (root, text, media) => {
    const sheet = new CSSStyleSheet({ media });
    sheet.replaceSync(text);
    root.adoptedStyleSheets.push(sheet);
    return sheet;
  };
  const roots = rootsOf();
  const rootsWith = (sheet) =>
    sheet.parentStyleSheet ? rootsWith(sheet.parentStyleSheet) : roots.filter((root) => [...root.styleSheets, ...root.adoptedStyleSheets].includes(sheet));

  const winnersOf = (element, pseudo, longhands, variablesOf) => {
    const style = styleOf(element, pseudo);
    const [winners, names] = [{}, new Set(longhands)];
    for (const name of names) {
      const id = style.getPropertyValue('${MARKER}' + name);
      if (id === '') continue;
      winners[name] = Number(id);
      for (const variable of variablesOf[id] ?? []) names.add(variable);
    }
    return winners;
  };
  const cascade = ({ sheets, attributes, longhands, uninherited, variablesOf }) => {
    const adopted = roots.map((root) => [root, [...root.adoptedStyleSheets]]);
    adopt(document, uninherited.map((name) => '@property ${MARKER}' + name + '{syntax:"*";inherits:false}').join(''));
    for (const { markers, live } of sheets) {
      const sheet = liveSheets[live];
      for (const root of sheet ? rootsWith(sheet) : [document]) {
        const marked = adopt(root, markers, (sheet?.ownerRule ?? sheet)?.media.mediaText);
        if (sheet) link(marked, sheet);
      }
    }
    const written = attributes.map(({ element, markers }) => {
      const { style } = elements[element].node;
      const marked = Object.assign(document.createElement('i').style, { cssText: markers });
      for (const name of marked) style.setProperty(name, marked.getPropertyValue(name), marked.getPropertyPriority(name));
      blocks.set(Number(marked.getPropertyValue('${MARKER}block')), style);
      return () => [...marked].forEach((name) => style.removeProperty(name));
    });
    const winners = elements.map(({ node, pseudos }) => [undefined, ...pseudos].map((pseudo) => winnersOf(node, pseudo, longhands, variablesOf)));
    for (const remove of written) remove();
    for (const [root, before] of adopted) root.adoptedStyleSheets = before;
    // An important declaration in a layer beats all that are in none.
    for (const root of roots) adopt(root, '@layer { *, ::before, ::after { transition: none !important } }');
    return { winners, blocks: [...blocks.keys()] };
  };

  let additions;
  const write = (writes) => {
    additions ??= adopt(document, '');
    for (const [block, property, value, isImportant] of writes) {
      if (!blocks.has(block)) blocks.set(block, additions.cssRules[additions.insertRule(block + '{}', additions.cssRules.length)].style);
      blocks.get(block).setProperty(property, value, isImportant ? 'important' : '');
    }
  };`;

/** The shortest selector for exactly these elements, and for their likes beyond the area. */
const SELECTOR_FOR = `
  const listed = new Set(elements.map(({ node }) => node));
  const selectorFor = (indices) => {
    const nodes = indices.map((index) => elements[index].node);
    const own = nodes.slice(0, 5).map(selectorOf);
    if (nodes.length === 1) return own[0];
    const general = own.flatMap((selector) => {
      const steps = selector.replace(/:nth-child\\(\\d+\\)/g, '').split(/ (?=[^>])/);
      return steps.map((_, from) => steps.slice(from).join(' '));
    });
    const classes = [...nodes[0].classList].filter((name) => /^[a-z][a-z_-]{3,}$/i.test(name) && !/^(text|bg|font|flex|items|justify|border|rounded|shadow)/.test(name));
    const fits = (selector) =>
      !selector.includes('>>>') &&
      nodes.every((node) => node.matches(selector)) &&
      [...document.querySelectorAll(selector)].every((node) => nodes.includes(node) || (!listed.has(node) && node.className === nodes[0].className));
    const scoped = nodes[0].parentElement ? [selectorOf(nodes[0].parentElement) + ' > ' + nodes[0].localName] : [];
    return [...classes.map((name) => '.' + name), ...general, ...scoped].sort((a, b) => a.length - b.length).find(fits) ?? (nodes.length <= 5 ? own.join(', ') : null);
  };`;

export const PAGE_SCRIPT = `(liveSheets, area) => {
  ${ROOTS}
  ${SELECTORS}
  ${INVENTORY}
  ${CASCADE}
  ${SELECTOR_FOR}
  const isClear = (color) => /^rgba.*, 0\\)$|\\/ 0\\)$/.test(color);
  const amongOf = (node) => {
    const alike = [...node.getRootNode().querySelectorAll(CSS.escape(node.localName))].filter((other) =>
      ['class', 'style'].every((name) => other.getAttribute(name) === node.getAttribute(name)),
    );
    return { index: alike.indexOf(node), count: alike.length };
  };

  return {
    inventory: () => ({
      elements: elements.map(({ node, parent, start, end }) => ({
        parent,
        start,
        end,
        tag: node.localName,
        classes: node.getAttribute('class') ?? '',
        style: node.getAttribute('style') ?? '',
        fontSize: parseFloat(styleOf(node).fontSize),
        display: styleOf(node).display,
      })),
      spans: spans.map(({ element, kind, position }) => ({ element, kind, position })),
      families: [
        ...new Set([
          ...elements.filter(({ texts }) => texts.length > 0).map(({ node }) => styleOf(node).fontFamily),
          ...[...document.fonts].filter(({ status }) => status === 'loaded').map(({ family }) => JSON.stringify(family.replace(/^"|"$/g, ''))),
          'sans-serif',
          'serif',
          'monospace',
        ]),
      ],
    }),
    cascade,
    selectors: (groups) => groups.map(selectorFor),
    computed: (wanted) => wanted.map(([element, property]) => styleOf(elements[element].node).getPropertyValue(property)),
    describe: (indices) =>
      indices.map((index) => elements[index].node).map((node) => ({
        selector: selectorOf(node),
        tag: node.localName,
        attributes: Object.fromEntries(['id', 'class', 'style'].filter((name) => node.hasAttribute(name)).map((name) => [name, node.getAttribute(name)])),
        text: (node.innerText ?? '').trim().slice(0, 80),
        among: amongOf(node),
      })),
    colors: (texts) =>
      texts.map((text) => {
        if (!CSS.supports('color', text) || /^(currentcolor|inherit|initial|unset|revert.*)$/i.test(text)) return null;
        // The canvas multiplies by alpha, so the colour is drawn once without it.
        canvas.clearRect(0, 0, 2, 1);
        ['rgb(from ' + text + ' r g b / 1)', text].forEach((color, x) => Object.assign(canvas, { fillStyle: color }).fillRect(x, 0, 1, 1));
        const { data } = canvas.getImageData(0, 0, 2, 1);
        return [data[0], data[1], data[2], data[7]];
      }),

    /** Makes each list of writes in turn, and gives the boxes of the elements and then of the spans after each. */
    async layouts(lists) {
      await Promise.all(photos);
      const layouts = [];
      for (const writes of lists) {
        write(writes);
        // Another weight may need another file.
        document.documentElement.getBoundingClientRect();
        if (document.fonts.status === 'loading') await document.fonts.ready;
        layouts.push([...elements.map(({ node }) => node.getBoundingClientRect()), ...spans.map(({ rectOf }) => rectOf())].map(numbersOf));
      }
      return layouts;
    },

    looks: () =>
      elements.map(({ node, texts, isIcon }) => {
        const style = styleOf(node);
        if (!node.checkVisibility({ checkOpacity: true, checkVisibilityCSS: true })) return null;
        const lines = texts.flatMap((text) => [...rangeOf(text).getClientRects()]);
        const shadows = [...style.boxShadow.matchAll(/(\\w+\\([^)]*\\))((?: -?[\\d.]+px)+)/g)].filter(([, color]) => !isClear(color));
        return {
          hasBackground: !isClear(style.backgroundColor) || style.backgroundImage !== 'none',
          isPicture: isPicture(node) || style.backgroundImage.includes('url('),
          isRaised: style.position !== 'static' && style.zIndex > 0,
          borders: ['Top', 'Right', 'Bottom', 'Left'].map((side) => parseFloat(style['border' + side + 'Width'])),
          radius: Math.max(...style.borderRadius.split(' ').map((radius) => parseFloat(radius) * (radius.endsWith('%') ? node.clientWidth / 100 : 1) || 0)),
          shadow: Math.max(0, ...shadows.map(([, , lengths]) => lengths.trim().split(' ').reduce((sum, each) => sum + Math.abs(parseFloat(each)), 0))),
          ink: [...lines, ...(isField(node) ? [fieldTextOf(node, 200)] : []), ...(isIcon && !isPicture(node) ? [node.getBoundingClientRect()] : [])].map(numbersOf).filter(Boolean),
        };
      }),
  };
}`;
