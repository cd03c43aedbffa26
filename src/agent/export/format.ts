import type { MediaRecord } from '../../session/media';
import type { Block } from './blocks';

export type TextBlock = Exclude<Block, { type: 'media' }>;

/** How an export writes each piece. Pieces go to the file one by one, since a session can outgrow a string. */
export interface ExportFormat {
  start(title: string): string;
  text(block: TextBlock): string;
  media(media: MediaRecord, bytes: Buffer): string | Promise<string>;
  end(missing: string[]): string;
}

/** Other links could run a command, or open a file on the reader's machine. */
export const WEB_LINK = /^(https?:\/\/|mailto:)/i;

const SHOWN_BY_BROWSERS = /^image\/(png|jpeg|webp|gif|bmp|avif|svg\+xml)$/;

export function isShownByBrowsers({ mimeType }: MediaRecord): boolean {
  return SHOWN_BY_BROWSERS.test(mimeType);
}
