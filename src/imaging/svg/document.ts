import { type SaxesAttributeNS, SaxesParser } from 'saxes';
import { messageOf } from '../../base/errors';
import { oneLine } from '../../base/text';
import { encodingByMark, leadingText } from '../bytes';
import { ImageError } from '../types';

export const SVG_NAMESPACE = 'http://www.w3.org/2000/svg';
export const HTML_NAMESPACE = 'http://www.w3.org/1999/xhtml';
export const XLINK_NAMESPACE = 'http://www.w3.org/1999/xlink';

export interface XmlElement {
  /** With its prefix. */
  name: string;
  local: string;
  uri: string;
  attributes: SaxesAttributeNS[];
  children: (XmlElement | string)[];
}

export interface SvgDocument {
  /** All that stands before the root, but for the XML declaration. */
  prolog: string;
  root: XmlElement;
}

const MAX_DEPTH = 500;
const MAX_ENTITY_DEPTH = 8;
/** A few nested entities can stand for gigabytes. */
const MAX_ENTITY_CHARS = 10_000_000;

/** The text of an SVG file, in the encoding that it states. Throws an `ImageError`. */
export function decodeSvg(bytes: Uint8Array): string {
  const declared = /^\s*<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-?16)([\w.:-]+)/i.exec(
    leadingText(bytes, 256),
  )?.[1];
  const encoding = encodingByMark(bytes) ?? declared ?? 'UTF-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new ImageError(`is damaged: its text cannot be read as ${encoding}`, { cause });
  }
}

/** As strict as a browser, which draws nothing of a file that is not well formed. Throws an `ImageError`. */
export function parseSvg(bytes: Uint8Array): SvgDocument {
  const text = expandEntities(decodeSvg(bytes).replace(/^\s*<\?xml\s[^>]*>/, ''));
  const parser = new SaxesParser({ xmlns: true });
  const open: XmlElement[] = [];
  let document: SvgDocument | undefined;
  parser.on('opentag', ({ name, local, uri, attributes }) => {
    const element = { name, local, uri, attributes: Object.values(attributes), children: [] };
    document ??= { prolog: text.slice(0, text.lastIndexOf('<', parser.position - 1)), root: element };
    open.at(-1)?.children.push(element);
    if (open.push(element) > MAX_DEPTH) parser.fail(`elements are nested over ${MAX_DEPTH} deep`);
  });
  parser.on('closetag', () => open.pop());
  for (const event of ['text', 'cdata'] as const)
    parser.on(event, (part) => open.at(-1)?.children.push(part));
  try {
    parser.write(text).close();
  } catch (cause) {
    throw new ImageError(`is damaged: its XML fails at ${oneLine(messageOf(cause), 200).replace(/\.$/, '')}`);
  }
  if (document?.root.uri === SVG_NAMESPACE) return document;
  throw new ImageError(`lacks xmlns="${SVG_NAMESPACE}" on its <svg>, without which a browser draws nothing`);
}

/** Illustrator declares namespaces and styles as entities of the DOCTYPE. None is read from a file or a server. */
function expandEntities(text: string): string {
  const declarations = [...text.matchAll(/<!ENTITY\s+([\w.:-]+)\s+(?:"([^"]*)"|'([^']*)')\s*>/g)];
  const last = declarations.at(-1);
  if (!last) return text;
  const entities = new Map(
    declarations.reverse().map(([, name, double, single]) => [name, double ?? single]),
  );
  let room = MAX_ENTITY_CHARS;
  const expand = (part: string, depth: number): string =>
    part.replace(/<!\[CDATA\[[^]*?(?:\]\]>|$)|&([\w.:-]+);/g, (whole, name?: string) => {
      const value = entities.get(name);
      if (value === undefined) return whole;
      room -= value.length + whole.length;
      if (room < 0 || depth > MAX_ENTITY_DEPTH) throw new ImageError('is damaged: its entities have no end');
      return expand(value, depth + 1);
    });
  return text.slice(0, last.index + last[0].length) + expand(text.slice(last.index + last[0].length), 0);
}

/** The element and all within it, in the order of the file. */
export function elementsOf(element: XmlElement, found: XmlElement[] = []): XmlElement[] {
  found.push(element);
  for (const child of element.children) if (typeof child !== 'string') elementsOf(child, found);
  return found;
}

export function attributeOf({ attributes }: XmlElement, name: string): string | undefined {
  return attributes.find((attribute) => attribute.name === name)?.value;
}

export function textOf({ children }: XmlElement): string {
  return children.filter((child) => typeof child === 'string').join('');
}

export function escapeXml(text: string): string {
  return text.replace(/[&<>"\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function serializeSvg({ prolog, root }: SvgDocument): string {
  const write = (node: XmlElement | string): string => {
    if (typeof node === 'string') return node.replace(/[&<>\r]/g, escapeXml);
    const attributes = node.attributes.map(({ name, value }) => ` ${name}="${escapeXml(value)}"`);
    return `<${node.name}${attributes.join('')}>${node.children.map(write).join('')}</${node.name}>`;
  };
  return prolog + write(root);
}
