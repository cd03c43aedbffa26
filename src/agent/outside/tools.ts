import type { Model } from '../../providers/model';
import { generateImage } from '../../tools/media/generate-image';
import { saveMedia } from '../../tools/media/save-media';
import { viewMedia } from '../../tools/media/view-media';
import type { Tool } from '../../tools/tool';

const PREFIX = 'easel_';

/** The built-in tools that other agents in the editor may call. */
export function outsideTools(imageModel: () => Promise<Model>): Tool[] {
  return [generateImage(imageModel), viewMedia, saveMedia];
}

export const outsideName = (tool: Tool): string => PREFIX + tool.name;

/** Text that was written for Easel's own agent, naming tools as another agent knows them. It has no list_media. */
export function forOutside(text: string): string {
  return text
    .replace(/\b(generate_image|view_media|save_media)\b/g, `${PREFIX}$1`)
    .replace(' See list_media.', '');
}
