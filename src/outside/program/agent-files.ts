/** Reads and adds to other agents' configuration files. No message quotes one, since it can hold a token. */
import { mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { applyEdits, getNodeValue, type JSONPath, modify } from 'jsonc-parser';
import { parse as parseToml, TomlError } from 'smol-toml';
import { writeUserFile } from '../../base/durable';
import { EaselError, unlessMissing } from '../../base/errors';
import { lineAt, parseJsonc } from '../../base/jsonc';

/** TOML or JSON with comments, by its name. A missing file is an empty one. */
export async function readAgentFile(file: string): Promise<unknown> {
  return parse(file, await readText(file));
}

export async function addToAgentFile(file: string, add: (text: string) => string): Promise<void> {
  let text = await readText(file);
  try {
    parse(file, (text = add(text)));
  } catch (cause) {
    // TOML, for one, allows no addition to a table that is written inline.
    throw new EaselError(`Easel cannot add its entry to ${file} as that is written. Add it by hand.`, {
      cause,
    });
  }
  await mkdir(dirname(file), { recursive: true });
  await writeUserFile(file, text);
}

export function withJsonValue(text: string, path: JSONPath, value: unknown): string {
  const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: 2 };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

export function withTomlTable(text: string, table: string): string {
  const paragraphs = [text.trimEnd(), table].filter(Boolean);
  return `${paragraphs.join('\n\n')}\n`.replace(/\r?\n/g, text.includes('\r\n') ? '\r\n' : '\n');
}

async function readText(file: string): Promise<string> {
  const bytes = await unlessMissing(readFile(file));
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new EaselError(`${file} is not in UTF-8. Save it again in that encoding.`);
  }
}

function parse(file: string, text: string): unknown {
  const mistakeIn = (line: number) =>
    new EaselError(`${file} has a mistake in line ${line}. Correct it first.`);
  if (file.endsWith('.toml')) {
    try {
      return parseToml(text);
    } catch (error) {
      throw error instanceof TomlError ? mistakeIn(error.line) : error;
    }
  }
  const { root, problems } = parseJsonc(text);
  if (problems[0]) throw mistakeIn(lineAt(text, problems[0].offset));
  return root && getNodeValue(root);
}
