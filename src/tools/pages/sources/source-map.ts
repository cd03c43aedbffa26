import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import { AnyMap, originalPositionFor, sourceContentFor, type TraceMap } from '@jridgewell/trace-mapping';
import { sendRequest } from '../../../base/http';
import { withTimeLimit } from '../../../base/waiting';
import type { PageSheet } from '../../../browser/style-sheets';
import { MAX_TEXT_FILE_BYTES } from '../../files/reading';
import type { ToolContext } from '../../tool';
import { assertNoSecret } from '../access';
import { FOLDER_ORIGIN } from '../address';
import type { ProjectFiles } from './project-files';
import type { Position, SourceFile } from './source-file';

const FETCH_MS = 2000;

export interface Mapped extends Position {
  /** As the bundler names it, less its scheme and query. From the folder's top if the map is a file of the folder. */
  path: string;
  /** The source as it was compiled, where the map holds that. */
  content: string | undefined;
}

export type SourceMap = (position: Position) => Mapped | undefined;

/** Undefined where a sheet has no map that can be had and read. `copy` is the sheet's file in the folder. */
export async function sourceMapOf(
  context: ToolContext,
  files: ProjectFiles,
  { sourceMapUrl, url }: PageSheet,
  copy: SourceFile | undefined,
): Promise<SourceMap | undefined> {
  if (sourceMapUrl === undefined) return undefined;
  const isInline = sourceMapUrl.startsWith('data:');
  const beside =
    copy && !isInline && !URL.canParse(sourceMapUrl)
      ? await files.read(posix.join(posix.dirname(copy.path), withoutQuery(sourceMapUrl)))
      : undefined;
  try {
    const text = isInline
      ? textOfDataUrl(sourceMapUrl)
      : (beside?.text ?? (await download(context, new URL(sourceMapUrl, url))));
    const map = new AnyMap(text.replace(/^\uFEFF|^\)\]\}'.*/, ''));
    // Decoding is lazy, and a broken map should fail here.
    originalPositionFor(map, { line: 1, column: 0 });
    const directory = posix.dirname((beside ?? copy)?.path ?? '');
    return (position) => lookUp(map, directory, position);
  } catch (error) {
    context.diagnostics("Could not read a style sheet's source map", error);
    return undefined;
  }
}

function lookUp(map: TraceMap, directory: string, { line, column }: Position): Mapped | undefined {
  const found = originalPositionFor(map, { line, column: column - 1 });
  if (found.source === null) return undefined;
  const named = withoutQuery(found.source.replace(/^file:\/\/(\/(?=\w:))?|^\w+:\/\/[^/]*\/+/, ''));
  return {
    path: /^(\/|\w+:)/.test(found.source) ? named : posix.join(directory, named),
    line: found.line,
    column: found.column + 1,
    content: sourceContentFor(map, found.source) ?? undefined,
  };
}

const withoutQuery = (url: string) => unescape(url.replace(/\?.*/, ''));

function textOfDataUrl(url: string): string {
  const comma = url.indexOf(',');
  const data = unescape(url.slice(comma + 1));
  return url.slice(0, comma).endsWith(';base64') ? Buffer.from(data, 'base64').toString() : data;
}

/** A page chooses this address, so it must be one that the user allowed. No redirect is followed. */
async function download(context: ToolContext, url: URL): Promise<string> {
  if (url.origin === FOLDER_ORIGIN || context.origins.get(url.origin) !== true)
    throw new Error(`${url.href} is neither in the folder nor from an origin that the user allowed`);
  await assertNoSecret(context, url);
  const response = await sendRequest(url, { headers: {}, signal: withTimeLimit(context.signal, FETCH_MS) });
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) {
    text += String(chunk);
    if (text.length > MAX_TEXT_FILE_BYTES) throw new Error(`${url.href} is too large`);
  }
  return text;
}
