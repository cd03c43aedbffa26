import { t } from '@vscode/l10n';
import { useContext, useState } from 'preact/hooks';
import type { Card, MediaAction } from '../../protocol';
import { Button, Icon, IconButton } from '../controls';
import { post } from '../channel';
import { ActionsContext } from './actions';

const act = (card: Card, action: MediaAction) => () => post({ type: 'media', id: card.id, action });

/** `entryId` is that of a picture that arrived on its own, and can be deleted. */
export function CardGrid({ cards, entryId }: { cards: Card[]; entryId?: string }) {
  return (
    <div class={cards.length > 1 ? 'cards several' : 'cards'}>
      {cards.map((card) => (
        <MediaCard key={card.id} card={card} entryId={entryId} />
      ))}
    </div>
  );
}

export function FrameStrip({ name, cards }: { name: string; cards: Card[] }) {
  const [chosenId, choose] = useState<string>();
  const chosen = cards.find(({ id }) => id === chosenId) ?? cards.at(-1);
  return (
    <section class="frames" aria-label={t('Frames of {0}', name)}>
      {chosen && <MediaCard card={chosen} />}
      <div class="strip">
        {cards.map((card, index) => (
          <button
            key={card.id}
            type="button"
            aria-label={t('Frame {0} of {1}', index + 1, cards.length)}
            aria-pressed={card === chosen}
            onClick={() => choose(card.id)}
          >
            <Thumbnail card={card} />
          </button>
        ))}
      </div>
    </section>
  );
}

export function Thumbnail({ card }: { card: Card }) {
  return card.kind === 'image' && card.uri ? (
    <img class="thumbnail" src={card.uri} alt="" loading="lazy" />
  ) : (
    <Icon name="file-media" />
  );
}

function MediaCard({ card, entryId }: { card: Card; entryId?: string }) {
  const { readOnly, edit } = useContext(ActionsContext);
  const { file, failure, mark } = card;
  const isImage = card.kind === 'image';
  const toggle = (to: 'pinned' | 'excluded', action: MediaAction) => ({
    pressed: mark === to,
    disabled: readOnly,
    onClick: act(card, mark === to ? 'unmark' : action),
  });
  return (
    <figure class="card" data-media-id={card.id}>
      <Preview key={card.uri} card={card} />
      <figcaption>
        <div class="card-name" title={card.prompt}>
          {file.state === 'present' ? file.path : card.name}
        </div>
        <div class="card-facts">
          {card.isDemo && <span class="badge">{t('Demo, not a model')}</span>}
          {file.state === 'unavailable' && <span class="badge warning">{t('File unavailable')}</span>}
          <span>{card.facts}</span>
          {isImage && (
            <span class="sight" title={card.placeholder}>
              <Icon name={card.inSight ? 'eye' : 'eye-closed'} />
              {card.inSight ? t('Model sees it') : mark === 'excluded' ? t('Excluded') : t('Placeholder')}
            </span>
          )}
        </div>
        <div class="toolbar" role="group" aria-label={card.name}>
          <IconButton icon="go-to-file" label={t('Open')} onClick={act(card, 'open')} />
          {file.state === 'present' && (
            <IconButton icon="files" label={t('Reveal in Explorer')} onClick={act(card, 'reveal')} />
          )}
          {file.state !== 'present' && !failure && (
            <IconButton
              icon="save"
              label={t('Save to Workspace')}
              disabled={readOnly}
              onClick={act(card, 'save')}
            />
          )}
          <IconButton icon="save-as" label={t('Save As…')} onClick={act(card, 'saveAs')} />
          {isImage && (
            <>
              <IconButton icon="edit" label={t('Edit')} disabled={readOnly} onClick={() => edit(card)} />
              <IconButton icon="pin" label={t('Pin: always send it')} {...toggle('pinned', 'pin')} />
              <IconButton
                icon="circle-slash"
                label={t('Exclude: never send it')}
                {...toggle('excluded', 'exclude')}
              />
            </>
          )}
          {entryId !== undefined && (
            <IconButton
              icon="trash"
              label={t('Delete from Session')}
              disabled={readOnly}
              onClick={() => post({ type: 'turn', id: entryId, action: 'delete' })}
            />
          )}
        </div>
        {failure && (
          <div class="problem" role="alert">
            <p>{failure.message}</p>
            {failure.canRetry && (
              <Button disabled={readOnly} onClick={act(card, 'save')}>
                {t('Retry')}
              </Button>
            )}
          </div>
        )}
      </figcaption>
    </figure>
  );
}

function Preview({ card }: { card: Card }) {
  const [isBroken, setBroken] = useState(false);
  const { uri, kind, name, width, height } = card;
  const onError = () => setBroken(true);
  if (uri === undefined || isBroken || kind === 'other') {
    return (
      <div class="stub">
        <Icon name={uri === undefined ? 'circle-slash' : 'file-binary'} />
        {uri === undefined ? t('The original is no longer in the store.') : t('No preview for this file.')}
      </div>
    );
  }
  if (kind === 'audio')
    return <audio controls preload="metadata" src={uri} aria-label={name} onError={onError} />;
  if (kind === 'video')
    return <video controls preload="metadata" src={uri} aria-label={name} onError={onError} />;
  return (
    <img
      class="picture"
      src={uri}
      alt={card.prompt ?? name}
      width={width}
      height={height}
      loading="lazy"
      onError={onError}
      onClick={act(card, 'open')}
    />
  );
}
