/** What to do about a missing key or a wrong setting, where there may be no editor. */
import { ProviderError } from '../../providers/model';
import type { McpClient } from '../mcp-caller';
import { configPath } from './config';

/** By the name that a client gives itself, where its user puts a variable for a server. */
const VARIABLE_PLACES: [RegExp, string][] = [
  [/^claude-code/, 'in the shell that starts Claude Code'],
  [/^claude-ai/, 'in "env" of the easel server in claude_desktop_config.json'],
  [
    /^codex/,
    'in the shell that starts Codex, and add its name to env_vars under [mcp_servers.easel] in ~/.codex/config.toml, without which Codex hides it',
  ],
  [/^copilot-cli/, 'in "env" of the easel server in ~/.copilot/mcp-config.json'],
  [/^cursor/, 'in "env" of the easel server in ~/.cursor/mcp.json'],
  [/^gemini-cli/, 'in "env" of the easel server in ~/.gemini/settings.json'],
  [/^opencode/, 'in the shell that starts opencode'],
];

const WITHOUT_KEY = {
  image: {
    problem: 'Nothing was drawn: Easel has no API key for an image model.',
    setKey: '`easel key set openai` (or gemini, or openrouter)',
    variables: 'OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY',
  },
  video: {
    problem: 'Nothing was made: Easel has no API key for a video model.',
    setKey: '`easel key set openrouter` (or gemini)',
    variables: 'OPENROUTER_API_KEY or GEMINI_API_KEY',
  },
};

function variablePlace(client: McpClient | undefined): string {
  if (!client) return 'in this shell';
  const known = VARIABLE_PLACES.find(([name]) => name.test(client.name?.toLowerCase() ?? ''));
  return `${known?.[1] ?? `in "env" of the easel server in the client's MCP configuration`}, and then restart the client`;
}

/** An agent is not told of the demo, which it would take for a way to get its job done. */
export function noKeyMessage(client: McpClient | undefined, kind: keyof typeof WITHOUT_KEY): string {
  const { problem, setKey, variables } = WITHOUT_KEY[kind];
  const variable = `${variables} ${variablePlace(client)}`;
  return client
    ? `${problem} Ask the user to run ${setKey} in a terminal, or "Easel: Set API Key" in the editor, and then call again. Or they can set ${variable}. Never ask for the key itself.`
    : `${problem} Run ${setKey}, or set ${variable}. To try Easel without a key, add --model demo/sketch, which is not a model.`;
}

/** A provider's failure names the editor's commands and settings. This says what stands for them here. */
export function adviceOn(error: unknown, client: McpClient | undefined): string[] {
  if (!(error instanceof ProviderError)) return [];
  if (error.kind === 'no-key' || error.kind === 'bad-key')
    return [
      `Outside the editor, the user can run \`easel key set PROVIDER\`, or set the key's variable ${variablePlace(client)}.`,
    ];
  return ['settings', 'unknown-model'].includes(error.kind)
    ? [`Outside the editor, settings such as imageModel come from ${configPath()}, without "easel.".`]
    : [];
}
