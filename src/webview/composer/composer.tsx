import { t } from '@vscode/l10n';
import { useEffect, useRef } from 'preact/hooks';
import type { Status } from '../../protocol';
import { Button, Icon, IconButton } from '../controls';
import { post } from '../channel';
import { AttachmentChip, EditChip, Queue } from './chips';
import type { Draft } from './draft';
import { attachFrom } from './incoming-files';
import { isEditToggle, isSubmit } from './keys';

const MAX_MESSAGE_LENGTH = 1_000_000;

export function Composer({ status, draft }: { status: Status; draft: Draft }) {
  const { model, attachments, readOnly, busy } = status;
  const input = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    if (draft.focusRequests > 0 || document.hasFocus()) input.current?.focus();
  }, [draft.focusRequests]);
  useDrop(readOnly);

  const offered = model.makesImages || draft.editing ? draft.source : undefined;
  const toggleEdit = () => draft.change({ editing: !draft.editing, chosen: undefined });
  const canSend = !readOnly && (draft.text.trim() !== '' || attachments.length > 0);
  const send = () => {
    if (!canSend) return;
    post({
      type: 'send',
      text: draft.text,
      path: draft.path || undefined,
      source: draft.editing ? offered?.id : undefined,
    });
    draft.change({ text: '', path: undefined });
    input.current?.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (isSubmit(event)) send();
    else if (isEditToggle(event) && offered) toggleEdit();
    else if (event.key === 'Escape' && busy) post({ type: 'stop' });
    else return;
    // The editor would otherwise act on the key too: Alt+E opens its Edit menu.
    event.preventDefault();
    event.stopPropagation();
  };

  return (
    <section class="composer" aria-label={t('New message')}>
      {status.queue.length > 0 && <Queue queue={status.queue} />}
      {offered && <EditChip card={offered} isOn={draft.editing ?? false} onToggle={toggleEdit} />}
      <div class="message-box">
        {attachments.length > 0 && (
          <div class="chips">
            {attachments.map((card) => (
              <AttachmentChip key={card.id} card={card} />
            ))}
            <Button kind="link" disabled={readOnly} onClick={() => post({ type: 'addAttachments' })}>
              {t('Add to Session')}
            </Button>
          </div>
        )}
        <textarea
          ref={input}
          aria-label={t('Message')}
          placeholder={model.makesImages ? t('Describe a picture, or ask anything') : t('Ask anything')}
          value={draft.text}
          maxLength={MAX_MESSAGE_LENGTH}
          readOnly={readOnly}
          onInput={({ currentTarget }) => draft.change({ text: currentTarget.value })}
          onKeyDown={onKeyDown}
          onPaste={(event) =>
            !readOnly &&
            isPictureOnly(event.clipboardData) &&
            attachFrom(event.clipboardData) &&
            event.preventDefault()
          }
        />
        {draft.path !== undefined && (
          <label class="save-as">
            {t('Save as')}
            <input
              type="text"
              placeholder="public/hero.png"
              maxLength={900}
              value={draft.path}
              onInput={({ currentTarget }) => draft.change({ path: currentTarget.value })}
              onKeyDown={onKeyDown}
            />
          </label>
        )}
        <div class="toolbar">
          <IconButton
            icon="attach"
            label={t('Attach…')}
            disabled={readOnly}
            onClick={() => post({ type: 'pickAttachments' })}
          />
          <IconButton
            icon="save-as"
            label={t('Name the Result')}
            pressed={draft.path !== undefined}
            onClick={() => draft.change({ path: draft.path === undefined ? '' : undefined })}
          />
          <button
            type="button"
            class="model"
            title={model.problem ?? t('Choose Model')}
            onClick={() => post({ type: 'command', name: 'chooseModel' })}
          >
            {model.problem && <Icon name="warning" />}
            <span>{model.label}</span>
            <Icon name="chevron-down" />
          </button>
          {busy && <IconButton icon="debug-stop" label={t('Stop')} onClick={() => post({ type: 'stop' })} />}
          <IconButton icon="send" label={t('Send')} disabled={!canSend} onClick={send} />
        </div>
      </div>
      {status.totals && <p class="totals">{t('This session: {0}', status.totals)}</p>}
    </section>
  );
}

/** Office programs put a picture of the selection beside its text, and the text is what was meant. */
function isPictureOnly(data: DataTransfer | null): boolean {
  return data !== null && !(data.types.includes('text/plain') && data.types.includes('text/html'));
}

/** The whole page takes a drop. */
function useDrop(readOnly: boolean): void {
  useEffect(() => {
    if (readOnly) return undefined;
    const listeners = new AbortController();
    const options = { signal: listeners.signal };
    // Unless these are claimed, the editor lays itself over the page to open the dragged file.
    for (const type of ['dragenter', 'dragover']) {
      const claim = (event: Event) => {
        event.preventDefault();
        event.stopPropagation();
      };
      document.addEventListener(type, claim, options);
    }
    document.addEventListener(
      'drop',
      (event) => attachFrom(event.dataTransfer) && event.preventDefault(),
      options,
    );
    return () => listeners.abort();
  }, [readOnly]);
}
