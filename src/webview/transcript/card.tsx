import { t } from '@vscode/l10n';
import { useContext, useState } from 'preact/hooks';
import { listen, post } from '../channel';
import { Button, Icon, IconButton } from '../controls';
import type { Card, MediaAction } from '../protocol';
import { ActionsContext } from './actions';
import { announce } from './announce';
import { Fixes } from './fixes';
import { Preview, Thumbnail } from './preview';
import { MenuButton, type MenuItem, Toolbar } from './toolbar';

export function CardGrid({ cards, entryId }: { cards: Card[]; entryId?: string }) {
  const squares = cards.filter(({ kind, uri, width, height }) => kind === 'image' && uri && width === height);
  return (
    <>
      <div class={cards.length > 1 ? 'cards several' : 'cards'}>
        {cards.map((card) => (
          <MediaCard key={card.id} card={card} entryId={entryId} />
        ))}
      </div>
      {squares.length > 1 && <IconSizePreview cards={squares} />}
    </>
  );
}

/** Square pictures may be icons, which are judged together and at the sizes that they are used at. */
function IconSizePreview({ cards }: { cards: Card[] }) {
  const [isOpen, setOpen] = useState(false);
  const backgrounds = { light: t('At 32 and 16 pixels on light'), dark: t('At 32 and 16 pixels on dark') };
  return (
    <div class="grid-tools">
      <button type="button" class="button link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {t('Check Small on Light and Dark')}
      </button>
      {isOpen &&
        Object.entries(backgrounds).map(([background, label]) => (
          <div key={background} class={`small-check ${background}`} role="img" aria-label={label}>
            {cards.map((card) => (
              <span key={card.id} title={card.name}>
                <Thumbnail chip={card} />
                <Thumbnail chip={card} />
              </span>
            ))}
          </div>
        ))}
    </div>
  );
}

export function FrameStrip({ name, cards }: { name: string; cards: Card[] }) {
  const [chosenId, choose] = useState<string>();
  const chosen = cards.find(({ id }) => id === chosenId) ?? cards.at(-1);
  return (
    <div class="frames">
      {chosen && <MediaCard card={chosen} />}
      <div class="strip">
        <Toolbar label={t('Frames of {0}', name)}>
          {cards.map((card, index) => (
            <button
              key={card.id}
              type="button"
              data-frame-id={card.id}
              aria-label={t('Frame {0} of {1}', index + 1, cards.length)}
              aria-pressed={card === chosen}
              onClick={() => choose(card.id)}
            >
              <Thumbnail chip={card} />
            </button>
          ))}
        </Toolbar>
      </div>
    </div>
  );
}

const OUTCOME_MS = 4000;

/** `entryId` is that of a picture that arrived on its own, and can be deleted. */
function MediaCard({ card, entryId }: { card: Card; entryId?: string }) {
  const { whyNot } = useContext(ActionsContext);
  const [outcome, setOutcome] = useState<string>();
  const showOutcome = (text: string) => {
    announce(text);
    setOutcome(text);
    setTimeout(() => setOutcome(undefined), OUTCOME_MS);
  };
  const { file, failure } = card;
  return (
    <figure class="card" data-media-id={card.id} aria-label={card.name}>
      <Preview key={`${card.id} ${card.uri ?? ''}`} card={card} />
      <figcaption>
        {card.trend && <Trend trend={card.trend} match={card.match} />}
        {card.match && <Fixes id={card.id} match={card.match} />}
        <div class="card-name" title={[file.path ?? card.name, card.prompt].join('\n').trim()}>
          <bdi>{file.path ?? card.name}</bdi>
        </div>
        <div class="card-facts">
          {card.isDemo && <span class="badge">{t('Demo, not a model')}</span>}
          <span>{card.facts}</span>
          {card.kind === 'image' && <SendState card={card} />}
          {outcome && <span>{outcome}</span>}
        </div>
        <FileState card={card} />
        <CardActions card={card} entryId={entryId} showOutcome={showOutcome} />
        {failure && (
          <div class="problem" role="note">
            <p>{failure.message}</p>
            {failure.canRetry && (
              <Button whyNot={whyNot.save} onClick={act(card, 'save')}>
                {t('Retry')}
              </Button>
            )}
          </div>
        )}
      </figcaption>
    </figure>
  );
}

/** Shown only in the unusual cases. That a generated picture or screenshot is not sent again needs no label. */
function SendState({ card: { willBeSent, mark, isAttached } }: { card: Card }) {
  const isUnusual = mark === 'pinned' ? willBeSent !== undefined : isAttached && willBeSent === false;
  if (mark !== 'excluded' && !isUnusual) return null;
  const [icon, text] =
    mark === 'excluded'
      ? ['circle-slash', t('Excluded: never sent')]
      : willBeSent
        ? ['pinned', t('Pinned: always sent')]
        : ['eye-closed', t('Not sent to the model')];
  return (
    <span class="send-state">
      <Icon name={icon} />
      {text}
    </span>
  );
}

/** Bars on a square-root scale, so that the last small steps still show. */
function Trend({ trend, match }: { trend: NonNullable<Card['trend']>; match: Card['match'] }) {
  const largest = Math.max(...trend.map(({ share }) => share)) || 1;
  const [before, now] = [trend.at(-2), trend.at(-1)];
  return (
    <div class="trend">
      {before && (
        <span class="bars" role="img" aria-label={trend.map(({ label }) => label).join(', ')}>
          {trend.map(({ share, label }, index) => (
            <span key={index} title={label} style={{ height: `${100 * Math.sqrt(share / largest)}%` }} />
          ))}
        </span>
      )}
      <strong>{now?.share ? t('{0} differs', now.label) : t('Matches')}</strong>
      {before && <span>{t('was {0}', before.label)}</span>}
      {!!match?.fixes.length && (
        <span>{match.after ? t('{0} with the fixes', match.after) : t('matches with the fixes')}</span>
      )}
    </div>
  );
}

/** The card shows the original, so it says when the workspace file is no longer that. */
function FileState({ card }: { card: Card }) {
  const { whyNot } = useContext(ActionsContext);
  const { state } = card.file;
  const labels: Partial<Record<typeof state, string>> = {
    edited: t('File edited'),
    deleted: t('File deleted'),
    unavailable: t('File unavailable'),
  };
  // An erased picture's file went with it, and the card says so already.
  if (!labels[state] || (card.released === 'erased' && state === 'unavailable')) return null;
  return (
    <div class="file-state">
      <span class="badge warning">{labels[state]}</span>
      {state === 'edited' && card.kind === 'image' && (
        <Button kind="link" whyNot={whyNot.send} onClick={act(card, 'editCurrent')}>
          {t('Edit Current Version')}
        </Button>
      )}
      {state !== 'unavailable' && card.uri !== undefined && (
        <Button kind="link" onClick={act(card, 'restore')}>
          {t('Restore')}
        </Button>
      )}
    </div>
  );
}

const act = (card: Card, action: MediaAction) => () => post({ type: 'media', id: card.id, action });

interface Props {
  card: Card;
  entryId: string | undefined;
  /** Shows how an action went that the page carries out itself. */
  showOutcome: (text: string) => void;
}

function CardActions({ card, entryId, showOutcome }: Props) {
  const { whyNot, edit } = useContext(ActionsContext);
  const { file, mark, uri } = card;
  const isHeld = uri !== undefined;
  const isPicture = isHeld && card.kind === 'image';
  const isClip = isHeld && card.kind === 'video';
  const hasFile = file.state === 'present' || file.state === 'edited';
  const canSave = isHeld && !card.failure && (file.state === 'none' || file.state === 'unavailable');
  const marking = (to: 'pinned' | 'excluded', action: MediaAction) =>
    act(card, mark === to ? 'unmark' : action);
  // An outside agent decides for itself what it sends.
  const takesMarks = card.willBeSent !== undefined;
  const copy = () =>
    void copyPicture(card.id).then(
      () => showOutcome(t('Copied.')),
      () => showOutcome(t('The picture could not be copied. Save As… works instead.')),
    );
  const vary = () => edit(card, t('Make a variation of this picture, with the same subject and style.'));
  const remove = () => post({ type: 'turn', id: entryId ?? '', action: 'delete' });
  const more: (MenuItem | false)[] = [
    isPicture && { icon: 'sparkle', label: t('Vary'), whyNot: whyNot.send, run: vary },
    isPicture && {
      icon: 'device-camera-video',
      label: t('Animate…'),
      whyNot: whyNot.send,
      run: act(card, 'animate'),
    },
    isPicture && { icon: 'copy', label: t('Copy Picture'), run: copy },
    isPicture && { icon: 'go-to-file', label: t('Open'), run: act(card, 'open') },
    (isPicture || isClip) && { icon: 'export', label: t('Export…'), run: act(card, 'export') },
    isHeld && { icon: 'save-as', label: t('Save As…'), run: act(card, 'saveAs') },
    (isHeld || hasFile) && {
      icon: 'link',
      label: t('Insert Link'),
      whyNot: file.state === 'none' ? whyNot.save : undefined,
      run: act(card, 'insertLink'),
    },
    (isPicture || isClip) && {
      icon: 'type-hierarchy-sub',
      label: t('Show Lineage'),
      run: act(card, 'lineage'),
    },
    (mark === 'excluded' || (takesMarks && isPicture)) && {
      icon: 'circle-slash',
      label: mark === 'excluded' ? t('Stop Excluding') : t('Exclude: Never Send It'),
      whyNot: whyNot.mark,
      run: marking('excluded', 'exclude'),
    },
    entryId !== undefined && {
      icon: 'trash',
      label: t('Delete from Session'),
      whyNot: whyNot.delete,
      run: remove,
    },
    isPicture && { icon: 'flame', label: t('Erase Image…'), run: act(card, 'erase') },
    isClip && { icon: 'flame', label: t('Erase Clip…'), run: act(card, 'erase') },
  ];
  const items = more.filter((item) => item !== false);
  if (items.length === 0 && mark === 'none') return null;
  return (
    <Toolbar label={card.name}>
      {!isPicture && (isHeld || hasFile) && (
        <IconButton icon="go-to-file" label={t('Open')} onClick={act(card, 'open')} />
      )}
      {hasFile && <IconButton icon="files" label={t('Reveal in Explorer')} onClick={act(card, 'reveal')} />}
      {canSave && (
        <IconButton
          icon="save"
          label={t('Save to Workspace')}
          whyNot={whyNot.save}
          onClick={act(card, 'save')}
        />
      )}
      {isPicture && (
        <IconButton icon="edit" label={t('Edit')} whyNot={whyNot.send} onClick={() => edit(card)} />
      )}
      {isPicture && (
        <IconButton icon="split-horizontal" label={t('Compare…')} onClick={act(card, 'compare')} />
      )}
      {takesMarks && (isPicture || mark === 'pinned') && (
        <IconButton
          icon="pin"
          label={t('Pin: always send it')}
          pressed={mark === 'pinned'}
          whyNot={mark === 'pinned' ? whyNot.mark : whyNot.pin}
          onClick={marking('pinned', 'pin')}
        />
      )}
      {items.length > 0 && <MenuButton label={t('More Actions')} items={items} />}
    </Toolbar>
  );
}

/** Puts the original on the clipboard at full size, as PNG, which is the one format that clipboards take. */
function copyPicture(id: string): Promise<void> {
  // The item takes a promise, so that the write starts while the click still counts as the user's.
  return navigator.clipboard.write([new ClipboardItem({ 'image/png': fullSizeOf(id).then(pngOf) })]);
}

/** A page cannot read a HEIC or a TIFF, so the host says what to load. */
function fullSizeOf(id: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const stop = listen((message) => {
      if (message.type !== 'fullSize' || message.id !== id) return;
      stop();
      if (message.uri === undefined) reject(new Error('There is no picture to copy.'));
      else resolve(message.uri);
    });
    post({ type: 'fullSize', id });
  });
}

async function pngOf(uri: string): Promise<Blob> {
  const image = Object.assign(new Image(), { crossOrigin: 'anonymous', src: uri });
  await image.decode();
  const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
  canvas.getContext('2d')?.drawImage(image, 0, 0);
  return canvas.convertToBlob({ type: 'image/png' });
}
