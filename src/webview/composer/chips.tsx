import { t } from '@vscode/l10n';
import type { Card, Status } from '../../protocol';
import { Icon, IconButton } from '../controls';
import { post } from '../channel';
import { Thumbnail } from '../transcript/card';

export function EditChip({ card, isOn, onToggle }: { card: Card; isOn: boolean; onToggle: () => void }) {
  const whenOff = card.inSight
    ? t('Not editing it. The model sees it anyway.')
    : t('The model will not see it.');
  return (
    <button
      type="button"
      class="chip edit-chip"
      role="switch"
      aria-checked={isOn}
      aria-keyshortcuts="Alt+E"
      title={card.name}
      onClick={onToggle}
    >
      <Thumbnail card={card} />
      <span>
        <span class="chip-name">{card.name}</span>
        <span class="chip-note">
          {isOn ? t('Goes with your message, to be edited.') : `${whenOff} ${t('Alt+E edits it.')}`}
        </span>
      </span>
      <Icon name={isOn ? 'pass-filled' : 'circle-large-outline'} />
    </button>
  );
}

export function AttachmentChip({ card }: { card: Card }) {
  return (
    <span class="chip attachment" title={card.facts}>
      <Thumbnail card={card} />
      <span class="chip-name">{card.name}</span>
      <IconButton
        icon="close"
        label={t('Remove {0}', card.name)}
        onClick={() => post({ type: 'detach', id: card.id })}
      />
    </span>
  );
}

export function Queue({ queue }: Pick<Status, 'queue'>) {
  return (
    <ol class="queue" aria-label={t('Waiting messages')}>
      {queue.map(({ id, text }) => (
        <li key={id}>
          <Icon name="watch" />
          <span>{text || t('(no text)')}</span>
          <IconButton icon="close" label={t('Take Back')} onClick={() => post({ type: 'stop', jobId: id })} />
        </li>
      ))}
    </ol>
  );
}
