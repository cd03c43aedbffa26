import { EaselError } from '../base/errors';
import { clip } from '../base/text';
import { elideBase64 } from '../imaging/base64';
import type { Project } from '../sessions/project';
import { builtInTools } from '../tools/built-in';
import type { ImageModels } from '../tools/generate-image';
import type { Tool, ToolEffects } from '../tools/tool';

/** MCP's annotations. The calling agent decides by them whether to ask its user. */
interface Hints {
  readOnlyHint: boolean;
  destructiveHint: boolean;
  idempotentHint: boolean;
  openWorldHint: boolean;
}

const LOOKS: Hints = {
  readOnlyHint: true,
  destructiveHint: false,
  idempotentHint: true,
  openWorldHint: false,
};
const ADDS: Hints = { ...LOOKS, readOnlyHint: false, idempotentHint: false };

/** The built-in tools that other agents get, in the editor, over MCP and on the command line. */
const OFFERED = new Map<string, Hints>([
  ['generate_image', { ...ADDS, openWorldHint: true }],
  ['view_media', LOOKS],
  ['list_media', LOOKS],
  ['save_media', { ...ADDS, destructiveHint: true, idempotentHint: true }],
  ['compose_media', { ...ADDS, destructiveHint: true }],
  ['compare_media', LOOKS],
  // Loading a page runs its scripts, which can do anything on its server.
  ['capture_page', { ...ADDS, openWorldHint: true }],
]);

const MAX_INPUT_BYTES = 200_000;

export interface OutsideTool extends Tool {
  hints: Hints;
}

/** `project` is asked for only when a call needs its image model. */
export function outsideTools(project: () => Project | Promise<Project>): OutsideTool[] {
  const imageModel: ImageModels = async (named, signal) => (await project()).imageModelFor(named, signal);
  return builtInTools({ imageModel, hasFolder: true }).flatMap((tool) => {
    const hints = OFFERED.get(tool.name);
    if (!hints) return [];
    // A tool that says it only looks writes no workspace file, even with `easel.saveToWorkspace` set to "all".
    return hints.readOnlyHint ? withWorkspaceFiles({ ...tool, hints }, false) : { ...tool, hints };
  });
}

/** Throws for arguments that must not enter a log. */
export function assertLoggable(input: object): void {
  const json = JSON.stringify(input);
  if (Buffer.byteLength(json) <= MAX_INPUT_BYTES && elideBase64(json) === json) return;
  throw new EaselError('The arguments are too long, or hold encoded data. Name a picture by its id or path.');
}

/** What the transcript shows in place of a message. */
export function describeCall(name: string, input: object): string {
  const about: unknown = Object.entries(input).find(([key]) =>
    ['prompt', 'source', 'url', 'a'].includes(key),
  )?.[1];
  return clip(`${name}: ${typeof about === 'string' ? about : ''}`, 4000);
}

/** Decides for the tool whether what it keeps gets a workspace file. */
export function withWorkspaceFiles(tool: OutsideTool, toWorkspace: boolean): OutsideTool {
  return withEffects(tool, ({ keep }) => ({ keep: (item) => keep({ ...item, toWorkspace }) }));
}

/** The same tool, whose calls run with some of their effects replaced. */
export function withEffects(
  tool: OutsideTool,
  replace: (effects: ToolEffects) => Partial<ToolEffects>,
): OutsideTool {
  return {
    ...tool,
    async prepare(input, context) {
      const call = await tool.prepare(input, context);
      return { ...call, run: (effects) => call.run({ ...effects, ...replace(effects) }) };
    },
  };
}
