/**
 * The text of a page's style sheets, from the answers that the page got. `styleSheetsOf` also follows what scripts have
 * changed in them, but for that the browser parses each again, and asks the server again.
 */
import type { HTTPResponse, JSHandle } from 'puppeteer-core';
import * as z from 'zod';
import { callOn } from './in-page';
import type { PageLog } from './page-log';
import type { PageSheet } from './style-sheets';

const DESCRIBE_SHEETS = `(sheets, places) => places.map((live) => {
  const { href, ownerNode: owner, cssRules } = sheets[live];
  const attributes = Object.fromEntries([...(owner?.attributes ?? [])].map(({ name, value }) => [name, value]));
  if (href) return { live, attributes, kind: 'file', url: href, text: '' };
  const text = owner?.textContent.trim() ? owner.textContent : [...cssRules].map((rule) => rule.cssText).join('\\n');
  return { live, attributes, kind: owner ? 'tag' : 'constructed', text };
})`;

const sheetsSchema = z.array(
  z.object({
    live: z.number(),
    attributes: z.record(z.string(), z.string()),
    kind: z.enum(['file', 'tag', 'constructed']),
    url: z.string().optional(),
    text: z.string(),
  }),
);

/** Those at these `places` of `live`. A file whose answer the browser no longer has is left out. */
export async function servedSheets(log: PageLog, live: JSHandle, places: number[]): Promise<PageSheet[]> {
  const described = sheetsSchema.parse(await callOn(live, DESCRIBE_SHEETS, places));
  const hasTags = described.some(({ kind }) => kind === 'tag');
  const html = hasTags ? (await textOf(log.document))?.replace(/\r\n?/g, '\n') : undefined;
  const sheets = described.map(async (sheet): Promise<PageSheet | []> => {
    const answer = log.styleSheets.get(sheet.url ?? '');
    const text = sheet.kind === 'file' ? await textOf(answer) : sheet.text;
    if (text === undefined) return [];
    const before = sheet.kind === 'tag' ? html?.slice(0, html.indexOf(`>${text}</`) + 1) : undefined;
    return {
      ...sheet,
      text,
      url: before ? log.document?.url() : (answer?.url() ?? sheet.url),
      startLine: before ? before.split('\n').length - 1 : 0,
      sourceMapUrl: answer?.headers().sourcemap ?? sourceMapUrlIn(text),
    };
  });
  return (await Promise.all(sheets)).flat();
}

async function textOf(answer: HTTPResponse | undefined): Promise<string | undefined> {
  const text = await answer?.text().catch(() => undefined);
  return text?.replace(/^\uFEFF/, '');
}

function sourceMapUrlIn(text: string): string | undefined {
  return [...text.matchAll(/\/\*[#@] sourceMappingURL=([^\s*]+)/g)].at(-1)?.[1];
}
