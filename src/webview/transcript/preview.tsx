import { t } from '@vscode/l10n';
import { useLayoutEffect, useReducer, useState } from 'preact/hooks';
import { listen, post } from '../channel';
import { Icon } from '../controls';
import type { Card, Chip } from '../protocol';

export function Thumbnail({ chip }: { chip: Chip }) {
  const { src, isGone, retry, onLoad } = useThumbnail(chip);
  if (chip.kind !== 'image' || isGone) return <Icon name="file-media" />;
  if (src === undefined) return <span class="thumbnail" />;
  return <img class="thumbnail" src={src} alt="" loading="lazy" onLoad={onLoad} onError={retry} />;
}

/** The top of a card: the picture, a player, or a stub that says why there is neither. */
export function Preview({ card }: { card: Card }) {
  const [isBroken, setBroken] = useState(false);
  const { src: thumbnail, isGone, retry, onLoad } = useThumbnail(card);
  const src = thumbnail ?? (card.showsOriginalFirst ? card.uri : undefined);
  const { id, kind, name, width = 4, height = 3 } = card;
  const onError = () => setBroken(!retry());
  if (card.released === 'erased') return <Stub icon="shield" text={t('Erased for good.')} />;
  if (card.released)
    return <Stub icon="circle-slash" text={t('Cleaned up. This session no longer holds it.')} />;
  if (isGone) return <Stub icon="circle-slash" text={t('The original is no longer in the store.')} />;
  if (kind === 'video') return <Clip card={card} poster={thumbnail} />;
  if (isBroken || kind === 'other') return <Stub icon="file-binary" text={t('No preview for this file.')} />;
  if (kind === 'audio')
    return <audio controls preload="metadata" src={src} aria-label={name} onError={onError} />;
  const factor = card.width && card.height ? enlargementOf(Math.max(width, height)) : 1;
  return (
    <button
      type="button"
      class="picture-frame"
      style={{
        aspectRatio: `${width} / ${height}`,
        maxHeight: `${Math.min(420, (card.height ?? 420) * factor + 16)}px`,
      }}
      aria-label={t('View {0}', card.prompt ? `${name}: ${card.prompt}` : name)}
      onClick={() => post({ type: 'media', id, action: 'view' })}
    >
      {src !== undefined && (
        <img
          class="picture"
          data-original={thumbnail === undefined || undefined}
          style={factor > 1 ? { width: width * factor, imageRendering: 'pixelated' } : undefined}
          src={src}
          alt={card.prompt ?? name}
          decoding="async"
          onLoad={onLoad}
          onError={onError}
        />
      )}
    </button>
  );
}

/** The editor lacks some codecs. Such a clip still has its poster, and Open offers the system's player. */
function Clip({ card, poster }: { card: Card; poster: string | undefined }) {
  const [plays, setPlays] = useState(true);
  const [hasPoster, setHasPoster] = useState(true);
  const { name, uri, width = 16, height = 9 } = card;
  const style = { aspectRatio: `${width} / ${height}` };
  if (!plays) {
    return (
      <>
        {hasPoster && (
          <img class="poster" style={style} src={poster} alt={name} onError={() => setHasPoster(false)} />
        )}
        <Stub icon="device-camera-video" text={t('The editor cannot play this clip.')} />
      </>
    );
  }
  return (
    <video
      controls
      preload="metadata"
      style={style}
      src={uri}
      poster={poster}
      aria-label={name}
      onError={() => setPlays(false)}
      // One whose sound can be played loads without an error.
      onLoadedMetadata={({ currentTarget }) => setPlays(currentTarget.videoWidth > 0)}
    />
  );
}

/** An icon or a sprite would be a speck at its own size. A whole factor keeps its pixels even. */
function enlargementOf(longestSide: number): number {
  return Math.max(1, Math.floor(192 / longestSide));
}

function Stub({ icon, text }: { icon: string; text: string }) {
  return (
    <div class="stub">
      <Icon name={icon} />
      {text}
    </div>
  );
}

/** While the page scrolls, a picture gets no thumbnail until it has been on screen for this long. */
const PASSING_MS = 400;
const SCROLL_END_MS = 80;

/** By media id. Undefined is the answer for an original that is gone. */
const answers = new Map<string, string | undefined>();
const askedAgain = new Set<string>();
/** What is on the page now, by the function that draws it again. */
const shown = new Map<() => void, { id: string; since: number }>();
let scrolledAt = -Infinity;
let lastAsked = '';
let timer: ReturnType<typeof setTimeout> | undefined;

listen((message) => {
  if (message.type === 'show') {
    answers.clear();
    askedAgain.clear();
    lastAsked = '';
    askSoon();
  }
  if (message.type !== 'thumbnails') return;
  answers.set(message.id, message.uri);
  for (const [redraw, { id }] of shown) if (id === message.id) redraw();
});

addEventListener('scroll', () => (scrolledAt = performance.now()), { capture: true, passive: true });

function askSoon(delay = 0): void {
  timer ??= setTimeout(() => {
    timer = undefined;
    // Making a thumbnail would slow the original that shows in place of one.
    const originals = document.querySelectorAll<HTMLImageElement>('.picture[data-original]');
    if ([...originals].some(({ complete }) => !complete)) {
      askSoon(SCROLL_END_MS);
      return;
    }
    const now = performance.now();
    const lacking = [...shown.values()].filter(({ id }) => !answers.has(id));
    const due = lacking.filter(({ since }) => now - scrolledAt > SCROLL_END_MS || now - since > PASSING_MS);
    const ids = [...new Set(due.map(({ id }) => id))];
    if (ids.join() !== lastAsked) post({ type: 'thumbnails', ids });
    lastAsked = ids.join();
    if (due.length < lacking.length) askSoon(SCROLL_END_MS);
  }, delay);
}

/** What to load for a picture. `retry` is for when that fails, and is false once there is nothing more to try. */
function useThumbnail({ id, uri, isLarge }: Chip) {
  const [, dispatch] = useReducer<number, undefined>((count) => count + 1, 0);
  useLayoutEffect(() => {
    if (!isLarge) return undefined;
    const redraw = () => dispatch(undefined);
    shown.set(redraw, { id, since: performance.now() });
    askSoon();
    return () => {
      shown.delete(redraw);
      // An original that was gone may come back from the trash.
      if (answers.get(id) === undefined) answers.delete(id);
      askSoon();
    };
  }, [id, isLarge]);

  return {
    src: isLarge ? answers.get(id) : uri,
    isGone: isLarge ? answers.has(id) && answers.get(id) === undefined : uri === undefined,
    onLoad: () => askedAgain.delete(id),
    /** The cache may have been cleared since the answer came. */
    retry: () => {
      if (!isLarge || askedAgain.has(id)) return false;
      askedAgain.add(id);
      answers.delete(id);
      lastAsked = '';
      askSoon();
      dispatch(undefined);
      return true;
    },
  };
}
