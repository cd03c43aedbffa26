import { useMemo } from 'preact/hooks';
import { post } from '../channel';
import { markdownToHtml } from './markdown-html';

function followLink(event: MouseEvent): void {
  const href = event.target instanceof Element && event.target.closest('a')?.dataset.link;
  if (typeof href !== 'string') return;
  event.preventDefault();
  event.stopPropagation();
  post({ type: 'openLink', href });
}

export function Markdown({ text }: { text: string }) {
  const html = useMemo(() => markdownToHtml(text), [text]);
  return <div class="markdown" onClick={followLink} dangerouslySetInnerHTML={{ __html: html }} />;
}
