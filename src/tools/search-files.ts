import { t } from '@vscode/l10n';
import * as z from 'zod';
import { decodeText } from '../base/encoding';
import { EaselError, FileProblem, messageOf } from '../base/errors';
import { escapeRegExp, oneLine, sliceWhole, withLineFeeds } from '../base/text';
import { plural } from '../base/units';
import { STOPPED } from '../base/waiting';
import { elidedLines } from '../imaging/base64';
import type { WorkspacePath } from '../library/workspace-paths';
import { locateGiven, MAX_TEXT_FILE_BYTES, readIfExists, statIfExists } from './files/reading';
import { ripgrepPattern } from './files/ripgrep-pattern';
import {
  filesIn,
  OUT_OF_TIME,
  PatternTooSlow,
  type Scope,
  scopeSchema,
  withinTimeLimit,
} from './files/scope';
import { containsSecret, holdsSecrets, secretsApproval, withoutSecretLines } from './files/sensitive';
import { ResultLines, withNotes } from './result-text';
import { asText, defineTool, folderOf, isExcludedFile, type ToolContext, type Result } from './tool';

const MAX_MATCHES = 200;
const EXCERPT_CHARS = 300;
/** One minified file can be too much for a fair pattern. This many means that the pattern is at fault. */
const MAX_SLOW_FILES = 2;
const MAX_NAMED_FILES = 3;
const MAX_READING_MS = 20_000;
/** Each decoding waits for the editor's window, which can be far away. */
const READ_AHEAD = 16;

export const searchFiles = defineTool({
  name: 'search_files',
  title: 'Search Files',
  effect: 'reads',
  offeredTo: 'easel',
  needsFolder: true,
  description: 'Find lines in the files that list_files lists, as path:line: text.',
  input: z.object({
    query: z.string().min(1).max(2000).describe('Literal text, matched within one line.'),
    regex: z.boolean().optional().describe('The query is a JavaScript regular expression.'),
    ignoreCase: z.boolean().optional(),
    ...scopeSchema.shape,
  }),
  async prepare({ query, regex, ignoreCase, ...scope }, context) {
    const pattern = compile(regex ? query : escapeRegExp(query), ignoreCase ? 'i' : '');
    const secrets = await secretsNamedBy(scope, context);
    return {
      approval:
        secrets.length > 0
          ? secretsApproval(
              'Search',
              secrets.map(({ relative }) => relative),
            )
          : undefined,
      run: () => search(pattern, scope, secrets, context),
    };
  },
  report: asText,
  label: ({ text, isDone }) =>
    isDone ? t('Searched for “{0}”', text('query')) : t('Search for “{0}”', text('query')),
});

const isSecret = ({ relative, absolute }: WorkspacePath) => holdsSecrets(relative, absolute);

/** The files with secrets that a call asks for by name: in `path`, or by a glob such as ".env*" or "*.pem". */
async function secretsNamedBy(scope: Scope, context: ToolContext): Promise<WorkspacePath[]> {
  const { path = '', glob = '' } = scope;
  const start = await locateGiven(folderOf(context), path);
  if ((await statIfExists(start))?.isFile()) {
    if (holdsSecrets(start.named, start.absolute)) return [start];
    // The search itself says why a file cannot be read.
    const bytes = await readIfExists(start, MAX_TEXT_FILE_BYTES).catch(() => undefined);
    return bytes && containsSecret(bytes) ? [start] : [];
  }
  const namesSecrets = !glob.startsWith('!') && holdsSecrets(...glob.replaceAll('*', '').split(/[{,}]/));
  return namesSecrets ? (await filesIn(context, scope)).files.filter(isSecret) : [];
}

/** `allowed` are the files with secrets that the user agreed to. */
async function search(
  pattern: RegExp,
  scope: Scope,
  allowed: WorkspacePath[],
  context: ToolContext,
): Promise<Result<string>> {
  const { files: all, notes } = await filesIn(context, scope, await ripgrepPattern(pattern, context.codec));
  const isAllowed = (file: WorkspacePath) => allowed.some(({ absolute }) => absolute === file.absolute);
  const withheld = new Set(all.filter((file) => isSecret(file) && !isAllowed(file)));
  const files = all.filter((file) => !withheld.has(file));
  const deadline = Date.now() + MAX_READING_MS;
  const result = new ResultLines(MAX_MATCHES);
  const skipped: string[] = [];
  let slowFiles = 0;
  let ending: string | undefined;
  for (const { file, content: reading } of readingAhead(files, context)) {
    try {
      const content = await reading;
      if (content && !isAllowed(file) && containsSecret(content.text)) {
        // To tell of a match in the key itself would let a model find the key by guessing.
        const rest = { ...content, text: withoutSecretLines(withLineFeeds(content.text)) };
        if (rest.text !== '' && (await matchesIn(file, rest, pattern, context)).length > 0)
          withheld.add(file);
      } else if (!(await matchesIn(file, content, pattern, context)).every((match) => result.add(match))) {
        ending = 'There are more matches. Narrow the query, path or glob for the rest.';
      }
    } catch (error) {
      if (error instanceof FileProblem) {
        skipped.push(error.message);
      } else if (error instanceof PatternTooSlow) {
        skipped.push(`${oneLine(file.relative, 300)} took too long to match.`);
        if (++slowFiles === MAX_SLOW_FILES) ending = `The search ended early. ${error.message}`;
      } else {
        throw error;
      }
    }
    if (context.signal.aborted) ending = STOPPED;
    else if (Date.now() > deadline) ending ??= OUT_OF_TIME;
    if (ending) break;
  }
  const named = skipped.slice(0, MAX_NAMED_FILES).join(' ');
  const notSearched = named && `${plural(skipped.length, 'file')} not searched. ${named}`;
  return {
    facts: withNotes(result.lines.join('\n') || 'No matches.', [
      ...new Set([ending, notSearched, withheldNote([...withheld]), ...notes]),
    ]),
  };
}

/** The note does not depend on whether the query matched, or it would reveal what those files contain. */
function withheldNote(files: WorkspacePath[]): string | undefined {
  if (files.length === 0) return undefined;
  const named = files.slice(0, MAX_NAMED_FILES).map(({ relative }) => oneLine(relative, 100));
  const more = files.length > named.length ? ', …' : '';
  return `Left out ${plural(files.length, 'file')} that may hold secrets: ${named.join(', ')}${more}. Name one in path to ask the user.`;
}

function compile(source: string, flags: string): RegExp {
  try {
    // `\p{L}` needs the Unicode flag, which refuses escapes that are common elsewhere, such as `\"`.
    return new RegExp(source, /\\[pPu]\{/.test(source) ? `${flags}u` : flags);
  } catch (error) {
    throw new EaselError(`${oneLine(messageOf(error), 3000)}.`);
  }
}

/** Undefined for a file that is gone or binary. */
type Content = { bytes: Buffer; text: string } | undefined;

function* readingAhead(files: WorkspacePath[], { codec }: ToolContext) {
  const read = async (file: WorkspacePath): Promise<Content> => {
    const bytes = await readIfExists(file, MAX_TEXT_FILE_BYTES);
    const text = bytes && (await decodeText(codec, bytes, file.absolute));
    return text ? { bytes, text } : undefined;
  };
  for (let from = 0; from < files.length; from += READ_AHEAD) {
    const batch = files.slice(from, from + READ_AHEAD).map((file) => ({ file, content: read(file) }));
    // The search may end before it gets to a read that fails.
    for (const { content } of batch) content.catch(() => undefined);
    yield* batch;
  }
}

async function matchesIn(
  file: WorkspacePath,
  content: Content,
  pattern: RegExp,
  context: ToolContext,
): Promise<string[]> {
  if (!content) return [];
  const { bytes, text } = content;
  const matches = withinTimeLimit('The query', () => {
    const found: string[] = [];
    for (const { number, line } of elidedLines(withLineFeeds(text))) {
      const at = line.search(pattern);
      if (at >= 0 && found.push(`${file.relative}:${number}: ${excerpt(line, at)}`) > MAX_MATCHES) break;
    }
    return found;
  });
  // An SVG is both text and a picture.
  return matches.length > 0 && (await isExcludedFile(context, bytes)) ? [] : matches;
}

function excerpt(line: string, at: number): string {
  if (line.length <= EXCERPT_CHARS) return line;
  const start = Math.max(0, at - EXCERPT_CHARS / 3);
  const end = start + EXCERPT_CHARS;
  return `${start > 0 ? '…' : ''}${sliceWhole(line, start, end)}${end < line.length ? '…' : ''}`;
}
