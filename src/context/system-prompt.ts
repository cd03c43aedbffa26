import type { ToolSpec } from '../providers/model';

const PLACEHOLDERS =
  'You are Easel, an assistant in a code editor that makes and looks at media. Every picture is saved as a ' +
  'file and then appears in this conversation as a one-line placeholder in square brackets, with its id, ' +
  'name and path. Easel writes the placeholders. Never write one yourself: that makes no picture.';

const WITH_TOOLS =
  'You cannot see a picture that appears only as a placeholder. Call view_media with its id to see it ' +
  'again, and pass ids as sources to generate_image to edit them. Paths are relative to the workspace folder.';

const WITHOUT_TOOLS =
  'You cannot see a picture that appears only as a placeholder. If the user wants one changed, ask them to ' +
  'press Edit on it, which sends it to you.';

/** The same for the whole session, unless the tools or the folder's instructions change. */
export function systemPrompt(tools: ToolSpec[], instructions: string | undefined): string {
  const sections = [PLACEHOLDERS, tools.length > 0 ? WITH_TOOLS : WITHOUT_TOOLS];
  if (instructions) sections.push(`The workspace's AGENTS.md says:\n\n${instructions}`);
  return sections.join('\n\n');
}
