/** What an SVG refers to: its own parts, embedded data, and other files. */
import {
  attributeOf,
  elementsOf,
  HTML_NAMESPACE,
  SVG_NAMESPACE,
  type SvgDocument,
  textOf,
  XLINK_NAMESPACE,
  type XmlElement,
} from './document';

export interface Link {
  url: string;
  /** A `part` is what `<use>` takes from an SVG. In `css` it may be a picture, a font or a style sheet. */
  kind: 'picture' | 'part' | 'css' | 'other';
}

const CSS_URL = /\/\*[^]*?(?:\*\/|$)|@namespace[^;]*|\burl\(\s*(?:"([^"]*)"|'([^']*)'|([^\s"'()]*))\s*\)/gi;
const TAKES_URL = /^(style|fill|stroke|filter|mask|clip-path|marker-(start|mid|end))$/;
/** These load nothing for a picture. */
const INERT = new Set(['a', 'script', 'color-profile', 'cursor', 'font-face-uri']);
const isInert = (element: XmlElement) =>
  element.local === 'link'
    ? !/stylesheet/i.test(attributeOf(element, 'rel') ?? '')
    : INERT.has(element.local);
const KINDS = new Map<string, Link['kind']>([
  ['image', 'picture'],
  ['feImage', 'picture'],
  ['img', 'picture'],
  ['use', 'part'],
]);

/** Puts in the place of each link what `replacement` gives for it, if that is anything. */
export function replaceLinks(root: XmlElement, replacement: (link: Link) => string | undefined): void {
  const inCss = (css: string) =>
    css.replace(CSS_URL, (whole, double?: string, single?: string, bare?: string) => {
      const url = (double ?? single ?? bare)?.trim();
      const replaced = url && replacement({ url, kind: 'css' });
      return replaced ? `url(${replaced})` : whole;
    });
  for (const element of elementsOf(root)) {
    if (element.uri !== SVG_NAMESPACE && element.uri !== HTML_NAMESPACE) continue;
    if (element.local === 'style') element.children = [inCss(textOf(element))];
    for (const attribute of element.attributes) {
      const { name, local, uri, value } = attribute;
      const isAddress = uri === XLINK_NAMESPACE ? local === 'href' : name === 'href' || name === 'src';
      if (TAKES_URL.test(name)) attribute.value = inCss(value);
      else if (isAddress && value.trim() && !isInert(element))
        attribute.value =
          replacement({ url: value.trim(), kind: KINDS.get(element.local) ?? 'other' }) ?? value;
    }
  }
}

export function linksOf({ prolog, root }: SvgDocument): Link[] {
  const sheets = prolog.matchAll(/<\?xml-stylesheet\s[^>]*?href\s*=\s*["']([^"']+)/g);
  const links = [...sheets].map(([, url = '']): Link => ({ url, kind: 'other' }));
  replaceLinks(root, (link) => void links.push(link));
  return links;
}

export const isEmbedded = ({ url }: Link) => /^data:/i.test(url);
export const isExternal = (link: Link) => !link.url.startsWith('#') && !isEmbedded(link);

/** Moves all of `other` into `root`, where it shows only through `<use>`. Its ids get `prefix`. */
export function adoptParts(root: XmlElement, other: XmlElement, prefix: string): void {
  replaceLinks(other, ({ url }) => (url.startsWith('#') ? `#${prefix}${url.slice(1)}` : undefined));
  for (const { attributes } of elementsOf(other))
    for (const attribute of attributes)
      if (attribute.name === 'id') attribute.value = prefix + attribute.value;
  // A sheet of symbols is often hidden, and the gradients in it would then paint nothing.
  other.attributes = other.attributes.filter(
    ({ name, value }) => name !== 'display' && !(name === 'style' && /display\s*:\s*none/.test(value)),
  );
  if (attributeOf(other, 'id') === undefined)
    other.attributes.push({ name: 'id', local: 'id', prefix: '', uri: '', value: prefix });
  const name = root.name.replace(/svg$/, 'defs');
  root.children.push({ name, local: 'defs', uri: SVG_NAMESPACE, attributes: [], children: [other] });
}
