import { t } from '@vscode/l10n';
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Icon } from '../controls';
import type { Size, Tile } from '../viewer-protocol';
import { post, useMessages } from './messages';

const ICONS = { image: 'circle-slash', audio: 'unmute', video: 'device-camera-video', other: 'file' };

const hasThumbnail = ({ kind }: Tile) => kind === 'image' || kind === 'video';

/** By media id. A null stands for a missing original. */
type ThumbnailUris = ReadonlyMap<string, string | null>;

/** Asks for the thumbnails of these tiles and forgets all others, since the cache may be cleared at any time. */
export function useThumbnails(tiles: Tile[]): ThumbnailUris {
  const uris = useRef(new Map<string, string | null>()).current;
  const [, setLoads] = useState(0);
  useMessages((message) => {
    if (message.type !== 'thumbnails') return;
    for (const [id, uri] of message.uris) uris.set(id, uri);
    setLoads((count) => count + 1);
  });
  const wanted = tiles.filter(hasThumbnail).map(({ mediaId }) => mediaId);
  useLayoutEffect(() => {
    const keeping = new Set(wanted);
    for (const id of uris.keys()) if (!keeping.has(id)) uris.delete(id);
    const ids = wanted.filter((id) => !uris.has(id));
    if (ids.length > 0) post({ type: 'thumbnails', ids });
  }, [wanted.join()]);
  return uris;
}

export function Thumbnail({ tile, uris }: { tile: Tile; uris: ThumbnailUris }) {
  const [broken, setBroken] = useState<string>();
  const uri = uris.get(tile.mediaId);
  const hasNone = !hasThumbnail(tile) || uri === null || (uri !== undefined && uri === broken);
  return (
    <span class="thumbnail">
      {hasNone && <Icon name={ICONS[tile.kind]} />}
      {!hasNone && uri && (
        <img
          src={uri}
          alt=""
          draggable={false}
          decoding="async"
          onLoad={markIfSmall}
          onError={() => setBroken(uri)}
        />
      )}
      {!hasNone && uri && tile.kind === 'video' && <Icon name="play" />}
    </span>
  );
}

/** The style sheet then enlarges it without smoothing, where a tile has room. */
function markIfSmall({ currentTarget: image }: { currentTarget: HTMLImageElement }): void {
  image.toggleAttribute('data-speck', Math.max(image.naturalWidth, image.naturalHeight) <= 96);
}

export type Background = 'checkered' | 'light' | 'dark';

/** What shows through a transparent picture. */
export function Backgrounds({
  value,
  onChange,
}: {
  value: Background;
  onChange: (value: Background) => void;
}) {
  const choices: [Background, string][] = [
    ['checkered', t('Checkered Background')],
    ['light', t('Light Background')],
    ['dark', t('Dark Background')],
  ];
  return (
    <div class="toolbar" role="group" aria-label={t('Background')}>
      {choices.map(([choice, label]) => (
        <button
          key={choice}
          type="button"
          class="icon-button"
          title={label}
          aria-label={label}
          aria-pressed={choice === value}
          onClick={() => onChange(choice)}
        >
          <span class="swatch" data-background={choice} />
        </button>
      ))}
    </div>
  );
}

/** The inner size of an element that is always rendered. Zero until it has been laid out. */
export function useSize(element: RefObject<HTMLElement | null>): Size {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const { current } = element;
    if (!current) return undefined;
    const measure = () => setSize({ width: current.clientWidth, height: current.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(current);
    measure();
    return () => observer.disconnect();
  }, []);
  return size;
}
