import { t } from '@vscode/l10n';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { listen, post } from '../channel';
import { announce } from './announce';
import { markdownToHtml } from './markdown-html';

const MAX_CANDIDATES = 100;
/** Text that streams is drawn many times a second, which is too often to colour much of it. */
const MAX_GROWING_HIGHLIGHTED = 4000;
const COPIED_MS = 1500;

/** What the host has found in the session's folder. */
const paths = new Set<string>();
listen((message) => {
  if (message.type === 'show') paths.clear();
  if (message.type === 'paths') for (const path of message.found) paths.add(path);
});

export function Markdown({ text, isGrowing = false }: { text: string; isGrowing?: boolean }) {
  const [finds, setFinds] = useState(0);
  const { html, unknown } = useMemo(() => {
    const unknown = new Set<string>();
    const isPath = (path: string) => {
      if (!paths.has(path) && unknown.size < MAX_CANDIDATES) unknown.add(path);
      return paths.has(path);
    };
    const highlights = !isGrowing || text.length <= MAX_GROWING_HIGHLIGHTED;
    return { unknown, html: markdownToHtml(text, { isPath, highlights, copyLabel: t('Copy Code') }) };
  }, [text, isGrowing, finds]);

  useEffect(() => {
    if (isGrowing || unknown.size === 0) return undefined;
    post({ type: 'paths', candidates: [...unknown] });
    return listen((message) => {
      if (message.type === 'paths' && message.found.some((path) => unknown.has(path))) setFinds(finds + 1);
    });
  }, [unknown]);

  return <div class="markdown" onClick={onClick} dangerouslySetInnerHTML={{ __html: html }} />;
}

function onClick(event: MouseEvent): void {
  const control = event.target instanceof Element && event.target.closest<HTMLElement>('a, [data-copy]');
  if (!control) return;
  event.preventDefault();
  event.stopPropagation();
  const href = control.dataset.link;
  if (href === undefined) copyCode(control);
  else post({ type: 'openLink', href });
}

function copyCode(button: HTMLElement): void {
  post({ type: 'copy', text: button.previousElementSibling?.textContent.replace(/\n$/, '') ?? '' });
  announce(t('Copied.'));
  const icon = button.firstElementChild?.classList;
  icon?.replace('codicon-copy', 'codicon-check');
  setTimeout(() => icon?.replace('codicon-check', 'codicon-copy'), COPIED_MS);
}
