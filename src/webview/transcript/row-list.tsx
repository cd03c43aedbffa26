import { t } from '@vscode/l10n';
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { Row } from '../../protocol';
import { RowView } from './row';

const NEAR_END_PX = 40;

/** Stays at its end while it grows, unless the user has scrolled away. `children` follow the rows. */
export function RowList({ rows, children }: { rows: Row[]; children: ComponentChildren }) {
  const scroller = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    const element = scroller.current;
    const observer = new ResizeObserver(
      () => follows.current && element?.scrollTo({ top: element.scrollHeight }),
    );
    for (const observed of [element, element?.firstElementChild]) if (observed) observer.observe(observed);
    return () => observer.disconnect();
  }, []);
  const lastTop = useRef(0);
  const onScroll = ({
    currentTarget: { scrollTop, scrollHeight, clientHeight },
  }: {
    currentTarget: HTMLElement;
  }) => {
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) follows.current = true;
    else if (scrollTop < lastTop.current) follows.current = false;
    lastTop.current = scrollTop;
  };
  const views = useMemo(() => rows.map((row) => <RowView key={row.key} row={row} />), [rows]);
  return (
    <div class="scroller" ref={scroller} onScroll={onScroll}>
      <div class="rows" role="log" aria-label={t('Transcript')}>
        {views}
        {children}
      </div>
    </div>
  );
}
