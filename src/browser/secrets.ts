/** Types secrets into a page, and keeps them and a sign-in's tokens out of all that the page gives back. */
import { unescape } from 'node:querystring';
import type { ElementHandle, Frame, Page } from 'puppeteer-core';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { isObject } from '../base/json';
import { atMost } from '../base/waiting';
import type { BrowserStorage } from './browser-storage';
import { callOn, handleIn } from './in-page';
import { ROOTS } from './page-scripts';
import type { SiteStorage } from './storage-state';

interface Secret {
  value: string;
  pattern: RegExp;
  /** Its longest run of letters and digits, in lower case. No escape changes that, and it is far quicker to look for. */
  clue: string;
  /** What stands in its place in text. */
  label: string;
  /** A short cookie may be a name or a language, which a picture should go on showing. */
  isCovered: boolean;
}

const MIN_COOKIE = 8;
const MIN_TOKEN = 16;
/** Of a secret that was cut short, this much is still hidden. */
const MIN_START = 4;
/** A frame from another site, or one that is hidden, may never answer. */
const FRAME_MS = 1000;

const looksRandom = (text: string) =>
  text.length >= MIN_TOKEN && /\d/.test(text) && !/[\s@]|:\/\//.test(text);

const VARIABLE = /\$\{env:([^}]*)\}/g;

export const variablesOf = (text: string): string[] =>
  [...text.matchAll(VARIABLE)].map(([, name = '']) => name);

/** The secrets of one call. */
export class Secrets {
  private readonly known = new Map<string, Secret>();
  private readonly searched = new WeakSet<SiteStorage>();
  private storage: BrowserStorage | undefined;

  constructor(
    /** Rejects unless the origin may have the variable. */
    private readonly valueFor: (name: string, origin: string) => Promise<string>,
    /** What the caller wrote, and so knows. A cookie may hold the address to return to. */
    private readonly given: string,
  ) {}

  /** Its cookies and tokens are secrets from now on. */
  follow(storage: BrowserStorage): void {
    this.addStored();
    this.storage = storage;
    this.addStored();
  }

  /** Gets consent for each variable in the text and the field's origin. The result types the text into that document alone. */
  async prepareTyping(field: ElementHandle, text: string): Promise<() => Promise<void>> {
    const origin = await originOf(field);
    const values = new Map<string, string>();
    for (const name of variablesOf(text)) {
      const value = await this.valueFor(name, origin);
      values.set(name, value);
      for (const form of [value.trim(), ...base64Forms(value)]) this.add(form, `\${env:${name}}`, true);
    }
    // A line break at the end comes from the file that the variable was read from.
    const typed = text.replace(
      VARIABLE,
      (_, name: string) => values.get(name)?.replace(/[\r\n]+$/, '') ?? '',
    );
    return async () => {
      if ((await callOn(field, TYPE, typed)) !== true)
        throw new EaselError(
          'The field did not take all of the text. A variable goes only into a field for text.',
        );
    };
  }

  /** A copy of plain data, maps and sets, with a label in place of each secret. */
  hideIn<T>(data: T): T {
    this.addStored();
    const secrets = [...this.known.values()];
    const hide = (value: unknown): unknown => {
      if (typeof value === 'string') return withLabels(value, secrets);
      if (Array.isArray(value)) return value.map(hide);
      if (value instanceof Set) return new Set([...value].map(hide));
      if (value instanceof Map) return new Map([...value].map(([key, item]) => [hide(key), hide(item)]));
      if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, hide(item)]));
    };
    return secrets.length === 0 ? data : (hide(data) as T);
  }

  /** Turns each secret that the page shows as text, or has in a field, into dots. */
  async cover(page: Page): Promise<void> {
    await this.storage?.readCookies();
    this.addStored();
    const secrets = [...this.known.values()].filter(({ isCovered }) => isCovered);
    if (secrets.length === 0) return;
    const frames = page.frames().filter((frame) => frame.parentFrame() && frame.url() !== '');
    await Promise.all([
      coverIn(page.mainFrame(), secrets),
      ...frames.map((frame) => atMost(FRAME_MS, coverIn(frame, secrets))),
    ]);
  }

  private addStored(): void {
    if (!this.storage) return;
    const { given } = this;
    const { cookies, origins } = this.storage.state;
    for (const cookie of cookies) {
      const value = unescape(cookie.value).replace(/^"(.*)"$/, '$1');
      if (value.length >= MIN_COOKIE && !given.includes(value))
        this.add(value, '[cookie]', looksRandom(value));
    }
    for (const site of origins.filter((each) => !this.searched.has(each))) {
      this.searched.add(site);
      for (const token of tokensIn(site)) if (!given.includes(token)) this.add(token, '[token]', true);
    }
  }

  private add(whole: string, label: string, isCovered: boolean): void {
    for (const value of piecesOf(whole.replace(/\s+/g, ' ')))
      if (!this.known.has(value))
        this.known.set(value, { value, pattern: patternOf(value), clue: clueOf(value), label, isCovered });
  }
}

/** V8 cannot compile the pattern for thousands of signs, as a cookie of JSON has. */
const MAX_PIECE = 200;

/** They overlap, so that the whole gets one label. */
function piecesOf(value: string): string[] {
  const characters = Array.from(value);
  const last = Math.max(0, characters.length - MAX_PIECE);
  const starts = Array.from({ length: Math.ceil(characters.length / (MAX_PIECE - 1)) }, (_, index) =>
    Math.min(index * (MAX_PIECE - 1), last),
  );
  return starts.map((start) => characters.slice(start, start + MAX_PIECE).join(''));
}

/** A cache can hold thousands of hashes, and each costs a search. */
const MAX_TOKENS = 500;
/** No server takes a longer header. A longer run is a picture or other data. */
const MAX_TOKEN = 8000;

function tokensIn({ localStorage, sessionStorage, indexedDB }: SiteStorage): string[] {
  const texts = [
    ...[...localStorage, ...sessionStorage].map(({ value }) => value),
    JSON.stringify(indexedDB),
  ];
  // Storage also holds the ids of documents. A UUID is shorter than this, and a slug is made of words.
  const runs = texts.flatMap((text) => text.match(/[\w.+=~-]{40,}/g) ?? []);
  const isToken = (run: string) =>
    run.length <= MAX_TOKEN && run.match(/[a-z\d]{12,}/gi)?.some((part) => /\d[a-z]/i.test(part));
  return runs.filter(isToken).slice(0, MAX_TOKENS);
}

const clueOf = (value: string) =>
  value
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .reduce((longest, run) => (run.length > longest.length ? run : longest));

/** Finds it in any letter case, and escaped as in an address, in JSON or in HTML. */
function patternOf(value: string): RegExp {
  const source = value.replace(/\s+|[^a-z\d]/giu, (sign) => {
    if (/\s/.test(sign)) return String.raw`(?:[\s+]|%(?:25)?(?:20|0[9AD])|\\[nrt])+`;
    const units = sign.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'));
    const inUrl = Buffer.from(sign).toString('hex').replace(/../g, '%(?:25)?$&');
    const [itself, inJson] = ['\\u', '\\\\u'].map((mark) => units.map((unit) => mark + unit).join(''));
    return String.raw`(?:&#?\w{1,8};|${inUrl}|${inJson}|\\?${itself})`;
  });
  return new RegExp(source, 'gi');
}

/** The digits that it alone decides, at each place where it can start in other base64, such as "user:password". */
function base64Forms(value: string): string[] {
  const bytes = Buffer.from(value);
  return [0, 1, 2]
    .map((skipped) => bytes.subarray(skipped, bytes.length - ((bytes.length - skipped) % 3)))
    .filter(({ length }) => length >= 6)
    .flatMap((part) => [part.toString('base64'), part.toString('base64url')]);
}

function withLabels(text: string, secrets: Secret[]): string {
  let hidden = '';
  let at = 0;
  for (const { start, end, label } of placesIn(text, secrets)) {
    if (start >= at) hidden += text.slice(at, start) + label;
    at = Math.max(at, end);
  }
  return hidden + text.slice(at);
}

/** In order. They may overlap. */
function placesIn(text: string, secrets: Secret[]) {
  const lowerCase = text.toLowerCase();
  const cuts = [...text.matchAll(/…/g)].map(({ index }) => index);
  return secrets
    .flatMap(({ value, pattern, clue, label }) => {
      const matches = lowerCase.includes(clue) ? [...text.matchAll(pattern)] : [];
      const whole = matches.map(({ 0: found, index }) => [index, index + found.length]);
      const starts = cuts.flatMap((end) => {
        const start = text.lastIndexOf(value.slice(0, MIN_START), end - MIN_START);
        return start >= 0 && value.startsWith(text.slice(start, end)) ? [[start, end]] : [];
      });
      return [...whole, ...starts].map(([start = 0, end = 0]) => ({ start, end, label }));
    })
    .sort((a, b) => a.start - b.start || b.end - a.end);
}

const AS_DOTS = `(element) => element.style.setProperty('-webkit-text-security', 'disc', 'important')`;

/** Key presses would go wherever the focus is, and a frame of another origin can take that. */
const TYPE = `async (field, text) => {
  const focused = (root = document) => (root.activeElement?.shadowRoot?.activeElement ? focused(root.activeElement.shadowRoot) : root.activeElement);
  field.focus();
  // A code may have a box for each digit, which hands the focus on.
  for (const part of field.maxLength === 1 ? [...text] : [text]) {
    const target = focused();
    if (!target?.matches(':read-write') || (target.maxLength >= 0 && target.maxLength < part.length)) return false;
    if (target.type !== 'password') (${AS_DOTS})(target);
    const press = (type) => target.dispatchEvent(new KeyboardEvent(type, { key: 'Unidentified', bubbles: true, composed: true }));
    press('keydown');
    if (!document.execCommand('insertText', false, part)) return false;
    press('keyup');
    if (part !== text) await new Promise((resolve) => setTimeout(resolve, 20));
  }
  return true;
}`;

/** Of the element's own document. No script can change `location`, and an empty frame belongs to the page around it. */
async function originOf(element: ElementHandle): Promise<string> {
  const { protocol, origin } = new URL(String(await callOn(element, '() => location.href')));
  const owner = protocol === 'about:' && (await element.frame.frameElement());
  if (owner) return originOf(owner);
  if (origin === 'null')
    throw new EaselError('The field is in a document without an origin, which gets no variable.');
  return origin;
}

/** The page is told places and never a secret, since it may be of another origin than the one that may know it. */
const SHOWN_TEXT = `() => {
  ${ROOTS}
  const [nodes, fields] = [[], []];
  for (const root of rootsOf()) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode())
      if (!walker.currentNode.parentElement?.matches('script, style, textarea, title')) nodes.push(walker.currentNode);
    fields.push(...root.querySelectorAll('textarea, input:not([type=password], [type=hidden])'));
  }
  const asDots = ${AS_DOTS};
  const texts = nodes.map((node) => node.data);
  return {
    read: () => ({ text: texts.join(''), values: fields.map((field) => field.value + ' ' + field.placeholder) }),
    cover(places, fieldsAt) {
      for (const at of fieldsAt) asDots(fields[at]);
      let offset = 0;
      for (const [at, node] of nodes.entries()) {
        for (const { start, end } of places) {
          const [from, to] = [Math.max(0, start - offset), Math.min(texts[at].length, end - offset)];
          if (from >= to) continue;
          // An editor would send the dots.
          if (node.parentElement?.isContentEditable) asDots(node.parentElement);
          else node.replaceData(from, to - from, '•'.repeat(to - from));
        }
        offset += texts[at].length;
      }
    },
  };
}`;

const shownSchema = z.object({ text: z.string(), values: z.array(z.string()) });

async function coverIn(frame: Frame, secrets: Secret[]): Promise<void> {
  const shown = await handleIn(frame, SHOWN_TEXT);
  const { text, values } = shownSchema.parse(await callOn(shown, '(shown) => shown.read()'));
  const places = placesIn(text, secrets).map(({ start, end }) => ({ start, end }));
  const fields = values.flatMap((value, at) => (placesIn(value, secrets).length > 0 ? at : []));
  await callOn(shown, '(shown, ...where) => shown.cover(...where)', places, fields);
  await shown.dispose();
}
