import MarkdownIt from 'markdown-it';
import type { MediaRecord } from '../../session/media';
import { type ExportFormat, isShownByBrowsers, type TextBlock, WEB_LINK } from './format';

/** Reads a reply as the most trusting viewer would. */
const viewer = new MarkdownIt({ html: true });
viewer.validateLink = () => true;

/** Markdown beside a folder of pictures. `save` gives a picture a file there, and returns the names that lead to it. */
export class MarkdownFormat implements ExportFormat {
  constructor(private readonly save: (media: MediaRecord, bytes: Buffer) => Promise<string[]>) {}

  start(title: string): string {
    return `# ${literalLine(title)}\n`;
  }

  text(block: TextBlock): string {
    switch (block.type) {
      case 'heading':
        return `\n## ${literalLine(block.text)}\n`;
      case 'prompt':
        if (block.text.trim() === '') return '';
        return /[\r\n]/.test(block.text) ? fenced(block.text) : `\n> ${literalLine(block.text)}\n`;
      case 'reply':
        return isInert(block.text) ? `\n${block.text.trimEnd()}\n` : fenced(block.text);
      case 'folded':
        return `\n**${literalLine(block.label)}**\n${fenced(block.text)}`;
      default:
        return `\n_${literalLine(block.text)}_\n`;
    }
  }

  async media(media: MediaRecord, bytes: Buffer): Promise<string> {
    const address = (await this.save(media, bytes)).map(encodeName).join('/');
    return `\n${isShownByBrowsers(media) ? '!' : ''}[${literalLine(media.name)}](${address})\n`;
  }

  end(missing: string[]): string {
    const items = missing.map((text) => `- ${literalLine(text)}\n`).join('');
    return items && `\n## Missing pictures\n\n${items}`;
  }
}

function literalLine(text: string): string {
  return text
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/[\\`*_[\]<>&|~$#]|^[-+=]|(?<=^\d+)[.)]/g, '\\$&');
}

function fenced(text: string): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `\n${fence}text\n${text}\n${fence}\n`;
}

function encodeName(name: string): string {
  return encodeURIComponent(name).replaceAll('(', '%28').replaceAll(')', '%29');
}

/** Whether a reply can stand as it is: it loads and runs nothing, and does not reach into what follows it. */
function isInert(reply: string): boolean {
  const found: Parameters<typeof viewer.parse>[1] = {};
  const blocks = viewer.parse(`${reply}\n\n***`, found);
  if (blocks.at(-1)?.type !== 'hr' || found.references) return false;
  return blocks
    .flatMap((block) => [block, ...(block.children ?? [])])
    .every((token) => {
      if (token.type !== 'link_open') return token.type !== 'image' && !token.type.startsWith('html_');
      const address = String(token.attrGet('href'));
      return WEB_LINK.test(address) || !/^([a-z][\w+.-]*:|\/\/)/i.test(address);
    });
}
