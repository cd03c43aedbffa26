/** The style sheets of an open page: their text as it was served, which only the DevTools protocol has, and the live objects. */
import type { CDPSession, JSHandle, Page, Protocol } from 'puppeteer-core';
import * as z from 'zod';
import { callOn } from './in-page';
import { ROOTS } from './page-scripts';

export interface PageSheet {
  /** As served. Where a script added rules one by one, as the browser writes them. */
  text: string;
  /** `file` is linked or imported, `tag` is a `<style>`, and `constructed` was made by a script and adopted. */
  kind: 'file' | 'tag' | 'constructed';
  /** That of a file, or of the document whose HTML holds the tag. Absent if a script made it. */
  url?: string;
  /** The attributes of its `<style>` or `<link>`, such as `data-vite-dev-id`. */
  attributes: Record<string, string>;
  /** Where the text starts in `url`, from 0. */
  startLine: number;
  /** As the sheet or its header gives it, so it may be relative. */
  sourceMapUrl?: string;
  /** Its place in `PageSheets.live`. Absent if the page may not read its rules, as with most from another origin. */
  live?: number;
}

export interface PageSheets {
  sheets: PageSheet[];
  /** An array of `CSSStyleSheet`s in the page, each root's in the order of the cascade. */
  live: JSHandle<unknown[]>;
}

const LIVE_SHEETS = `(() => {
  ${ROOTS}
  const rulesOf = (sheet) => { try { return [...sheet.cssRules]; } catch { return undefined; } };
  const withImports = (sheet) => {
    const rules = rulesOf(sheet);
    return rules ? [...rules.flatMap((rule) => (rule.styleSheet ? withImports(rule.styleSheet) : [])), sheet] : [];
  };
  return [...new Set(rootsOf().flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets]).flatMap(withImports))];
})()`;

export const liveSheetsOf = (page: Page) => page.evaluateHandle(LIVE_SHEETS) as Promise<PageSheets['live']>;

/** Of the main frame. Read them before changing any, since the text follows each change. */
export async function styleSheetsOf(page: Page): Promise<PageSheets> {
  // A session of its own, because each change to a rule is slower while any session has the CSS domain on.
  const session = await page.createCDPSession();
  try {
    const [headers, owners, live] = await Promise.all([
      headersOf(session),
      ownersOfLiveSheets(session),
      liveSheetsOf(page),
    ]);
    const texts = await Promise.all(headers.map((header) => textOf(session, header)));
    const unpaired = new Map(owners.entries());
    const sheets: PageSheet[] = [];
    for (const [index, header] of headers.entries()) {
      const text = texts[index];
      if (text === undefined) continue;
      const alike = header.isConstructed ? await constructedFrom(live, text) : [];
      const [place, owner] =
        [...unpaired].find(([at, { node, url }]) => {
          if (header.isConstructed) return alike.includes(at);
          return node?.id === header.ownerNode && (node !== undefined || url === header.sourceURL);
        }) ?? [];
      if (place !== undefined) unpaired.delete(place);
      const url = header.isConstructed || header.hasSourceURL ? owner?.url : header.sourceURL || undefined;
      sheets.push({
        text,
        kind: header.isConstructed ? 'constructed' : url && !header.isInline ? 'file' : 'tag',
        url,
        attributes: owner?.node?.attributes ?? {},
        startLine: header.startLine,
        sourceMapUrl: header.sourceMapURL === '' ? undefined : header.sourceMapURL,
        live: place,
      });
    }
    return { sheets: sheets.sort((a, b) => (a.live ?? -1) - (b.live ?? -1)), live };
  } finally {
    await session.detach().catch(() => undefined);
  }
}

async function headersOf(session: CDPSession): Promise<Protocol.CSS.CSSStyleSheetHeader[]> {
  const headers: Protocol.CSS.CSSStyleSheetHeader[] = [];
  session.on('CSS.styleSheetAdded', ({ header }) => headers.push(header));
  const [{ frameTree }] = await Promise.all([
    session.send('Page.getFrameTree'),
    session.send('DOM.enable'),
    session.send('CSS.enable'),
  ]);
  return headers.filter(
    ({ frameId, origin, disabled, loadingFailed }) =>
      frameId === frameTree.frame.id && origin === 'regular' && !disabled && !loadingFailed,
  );
}

/** Undefined for a sheet that the page has removed meanwhile. */
function textOf(session: CDPSession, { styleSheetId }: Protocol.CSS.CSSStyleSheetHeader) {
  return session.send('CSS.getStyleSheetText', { styleSheetId }).then(
    ({ text }) => text.replace(/^\uFEFF/, ''),
    () => undefined,
  );
}

const serialized = <Value extends z.ZodType>(value: Value) => z.object({ value });
const node = serialized(
  z.object({ backendNodeId: z.number(), attributes: z.record(z.string(), z.string()) }),
);
const ownersSchema = serialized(
  z.array(serialized(z.tuple([node.optional().catch(undefined), serialized(z.string().optional())]))),
);

/** Deep serialization is the one way to get the protocol's ids of many nodes in one call. */
async function ownersOfLiveSheets(session: CDPSession) {
  const { result } = await session.send('Runtime.evaluate', {
    expression: `${LIVE_SHEETS}.map((sheet) => [sheet.ownerNode, sheet.href])`,
    serializationOptions: { serialization: 'deep', maxDepth: 3 },
  });
  return ownersSchema.parse(result.deepSerializedValue).value.map(({ value: [owner, href] }) => ({
    node: owner && { id: owner.value.backendNodeId, attributes: owner.value.attributes },
    url: href.value,
  }));
}

const CONSTRUCTED_FROM = `(sheets, text) => {
  const written = (sheet) => [...sheet.cssRules].map((rule) => rule.cssText).join();
  const parsed = new CSSStyleSheet();
  parsed.replaceSync(text);
  return sheets.flatMap((sheet, at) => (!sheet.ownerNode && !sheet.ownerRule && written(sheet) === written(parsed) ? [at] : []));
}`;

/** A constructed sheet has neither a node nor an address, so it is known by its rules. */
async function constructedFrom(live: JSHandle, text: string): Promise<number[]> {
  return z.array(z.number()).parse(await callOn(live, CONSTRUCTED_FROM, text));
}
