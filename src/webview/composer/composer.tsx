import { t } from '@vscode/l10n';
import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { post } from '../channel';
import { Button, Icon, IconButton } from '../controls';
import { isEditToggle, isEscape, isSubmit } from '../keys';
import type { Status } from '../protocol';
import { focusComposer } from '../transcript/actions';
import { Chips, EditChip, Price, Queue, StrandedEdits } from './chips';
import { PointedElements } from './elements';
import type { Draft } from './use-draft';
import { pasteInto, useDrop } from './incoming-files';
import { useMentions } from './mentions';
import { DEFAULT_OPTIONS, hasBadSize, MAX_MESSAGE_LENGTH, type OptionFields } from './typed';

export function Composer({ status, draft }: { status: Status; draft: Draft }) {
  const { model, attachments, elements, whyNot, busy, edit } = status;
  const { typed } = draft;
  const { text, path, options } = typed.value;
  const readOnly = whyNot.send !== undefined;
  const input = useRef<HTMLTextAreaElement>(null);
  // The editor hides a drag from the page until Shift is down. Whoever drags has the focus elsewhere, and is told so.
  const [isFocused, setFocused] = useState(false);
  const mentions = useMentions(input, typed);
  useEffect(() => {
    if (draft.focusRequests > 0 || document.hasFocus()) input.current?.focus();
  }, [draft.focusRequests]);
  useDrop(readOnly);

  const keepsSize = edit?.isOn === true && edit.parts.length > 0;
  // Messages that came back can add up to more than may be sent.
  const whyNotSend =
    text.length > MAX_MESSAGE_LENGTH ? t('The message is too long. Shorten it first.') : whyNot.send;
  const isReady =
    (keepsSize || !hasBadSize(options)) && (text.trim() !== '' || attachments.length + elements.length > 0);
  const send = () => {
    if (!isReady || whyNotSend !== undefined) return;
    typed.send();
    draft.didSend();
    mentions.close();
    focusComposer();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (!mentions.takeKey(event)) {
      // A key that is still down from an approval neither sends nor stops.
      if (isSubmit(event)) {
        if (!event.repeat) send();
      } else if (isEditToggle(event) && edit) post({ type: 'toggleEdit' });
      else if (isEscape(event) && busy && !event.repeat) post({ type: 'stop' });
      else return;
    }
    // The editor would otherwise act on the key too: Alt+E opens its Edit menu.
    event.preventDefault();
    event.stopPropagation();
  };

  return (
    <section class="composer" aria-label={t('New message')}>
      {status.queue.length > 0 && <Queue queue={status.queue} />}
      <StrandedEdits keys={status.strandedEdits} typed={typed} />
      {edit && <EditChip edit={edit} />}
      <div class="message-box">
        {mentions.list}
        <PointedElements {...{ elements, typed, readOnly, onKeyDown }} />
        <Chips status={status} />
        <textarea
          ref={input}
          aria-label={t('Message')}
          placeholder={isFocused ? placeholderFor(status) : t('Type, or hold Shift and drop a file')}
          value={text}
          maxLength={MAX_MESSAGE_LENGTH}
          readOnly={readOnly}
          {...mentions.attributes}
          onInput={({ currentTarget }) => {
            typed.change({ text: currentTarget.value });
            mentions.update();
          }}
          onFocus={() => setFocused(true)}
          onBlur={() => {
            setFocused(false);
            mentions.close();
          }}
          onClick={mentions.close}
          onKeyDown={onKeyDown}
          onPaste={(event) => !readOnly && pasteInto(event.currentTarget, event)}
        />
        {options && (
          <PictureOptions
            value={options}
            keepsSize={keepsSize}
            onChange={(options) => typed.change({ options })}
            onKeyDown={onKeyDown}
          />
        )}
        {path !== undefined && (
          <SaveAsField value={path} onChange={(path) => typed.change({ path })} onKeyDown={onKeyDown} />
        )}
        <div class="toolbar">
          <IconButton
            icon="attach"
            label={t('Attach…')}
            whyNot={whyNot.send}
            onClick={() => post({ type: 'pickAttachments' })}
          />
          <IconButton
            icon="settings"
            label={t('Size, Count and Transparency')}
            pressed={options !== undefined}
            onClick={() => typed.change({ options: options ? undefined : DEFAULT_OPTIONS })}
          />
          <IconButton
            icon="save-as"
            label={t('Name the Result')}
            pressed={path !== undefined}
            onClick={() => typed.change({ path: path === undefined ? '' : undefined })}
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
          {busy && (
            <IconButton
              icon="debug-stop"
              label={t('Stop')}
              onClick={() => {
                post({ type: 'stop' });
                focusComposer();
              }}
            />
          )}
          <Price price={status.price} asOf={status.pricesAsOf} />
          <IconButton icon="send" label={t('Send')} disabled={!isReady} whyNot={whyNotSend} onClick={send} />
        </div>
      </div>
      {status.agent && <AgentOptions {...status.agent} disabled={readOnly} />}

      {status.limits && (
        <p class="limits" role="note">
          {status.limits}{' '}
          <Button kind="link" whyNot={whyNot.resetLimits} onClick={() => post({ type: 'resetLimits' })}>
            {t('Reset')}
          </Button>
        </p>
      )}
      <Usage status={status} />
    </section>
  );
}

function placeholderFor({ agent, model }: Status): string {
  if (agent) return t('Ask. @ adds context, / commands');
  return model.makesImages ? t('Describe a picture. @ adds context') : t('Ask anything. @ adds context');
}

const SIZES = ['1024x1024', '1536x1024', '1024x1536', '1200x630', '1920x1080', '512x512'];
const COUNTS = [1, 2, 3, 4, 5, 6, 7, 8];
const SHOWN_FROM_PERCENT = 40;
const NEARLY_FULL_PERCENT = 70;

interface Props<Value> {
  value: Value;
  onChange: (value: Value) => void;
  onKeyDown: (event: KeyboardEvent) => void;
}

/** With `keepsSize`, the size that was typed waits for a message that edits no marked part. */
function PictureOptions({
  value,
  keepsSize,
  onChange,
  onKeyDown,
}: Props<OptionFields> & { keepsSize: boolean }) {
  const isBad = !keepsSize && hasBadSize(value);
  return (
    <div class="image-options" role="group" aria-label={t('Picture Options')}>
      <label>
        {t('Size')}
        <input
          type="text"
          list="sizes"
          placeholder={keepsSize ? t('unchanged') : t('auto')}
          title={keepsSize ? t('An edit of a marked part keeps the size of its picture.') : undefined}
          disabled={keepsSize}
          maxLength={20}
          value={keepsSize ? '' : value.size}
          aria-invalid={isBad}
          aria-describedby={isBad ? 'bad-size' : undefined}
          onInput={({ currentTarget }) => onChange({ ...value, size: currentTarget.value })}
          onKeyDown={onKeyDown}
        />
      </label>
      <datalist id="sizes">
        {SIZES.map((size) => (
          <option key={size} value={size} />
        ))}
      </datalist>
      <label>
        {t('Count')}
        <select
          value={value.count}
          onChange={({ currentTarget }) => onChange({ ...value, count: Number(currentTarget.value) })}
        >
          {COUNTS.map((count) => (
            <option key={count}>{count}</option>
          ))}
        </select>
      </label>
      <label>
        <input
          type="checkbox"
          checked={value.transparent}
          onChange={({ currentTarget }) => onChange({ ...value, transparent: currentTarget.checked })}
        />
        {t('Transparent')}
      </label>
      {isBad && (
        <p id="bad-size">
          {t(
            'Give pixels, such as 1200x630, or 400 for a width or x300 for a height. At most 16383 a side, and 100 megapixels.',
          )}
        </p>
      )}
    </div>
  );
}

function SaveAsField({ value, onChange, onKeyDown }: Props<string>) {
  return (
    <label class="save-as">
      {t('Save as')}
      <input
        type="text"
        placeholder="public/hero.png"
        maxLength={900}
        value={value}
        onInput={({ currentTarget }) => onChange(currentTarget.value)}
        onKeyDown={onKeyDown}
      />
    </label>
  );
}

/** An outside agent's mode, model and the like, which are known only once it has been started. */
function AgentOptions({
  options,
  others,
  isStarting,
  disabled,
}: NonNullable<Status['agent']> & { disabled: boolean }) {
  const unknown = isStarting ? t('Starting…') : t('Mode and model');
  const more = { id: undefined, name: undefined, value: others === 'unknown' ? unknown : t('More') };
  const buttons = others === 'none' ? options : [...options, more];
  if (buttons.length === 0) return null;
  return (
    <div class="agent-options" role="group" aria-label={t('The agent’s options')}>
      {buttons.map(({ id, name, value }) => (
        <button
          key={id}
          type="button"
          title={name}
          aria-label={name && `${name}: ${value}`}
          disabled={disabled}
          onClick={() => post({ type: 'chooseAgentOption', id })}
        >
          <span>{value}</span>
          <Icon name="chevron-down" />
        </button>
      ))}
    </div>
  );
}

function ImageModel({
  label,
  problem,
  children,
}: NonNullable<Status['imageModel']> & { children: ComponentChildren }) {
  return (
    <button
      type="button"
      class="image-model"
      title={problem ?? t('Choose Image Model')}
      onClick={() => post({ type: 'command', name: 'chooseImageModel' })}
    >
      <Icon name={problem ? 'warning' : 'file-media'} />
      <span class="name">
        {label === undefined ? t('Choose an image model') : t('Draws with {0}', label)}
      </span>
      {children}
    </button>
  );
}

/** What draws, how full the model's context is once that matters, and what the session has cost. */
function Usage({
  status: { imageModel, imagePrice, pricesAsOf, context, totals, allowed, whyNot },
}: {
  status: Status;
}) {
  if (!context && !totals && !imageModel && !allowed) return null;
  const isNearlyFull = (context?.percent ?? 0) >= NEARLY_FULL_PERCENT;
  return (
    <div class="totals">
      {imageModel && (
        <ImageModel {...imageModel}>
          <Price price={imagePrice} asOf={pricesAsOf} />
        </ImageModel>
      )}
      {allowed && (
        <Button
          kind="link"
          title={t('{0}. Click to take back', allowed.detail)}
          onClick={() => post({ type: 'command', name: 'reviewAllowed' })}
        >
          {allowed.label}
        </Button>
      )}
      {context && context.percent >= SHOWN_FROM_PERCENT && (
        <span class="context" title={context.detail}>
          <span
            class={isNearlyFull ? 'meter full' : 'meter'}
            role="meter"
            aria-label={t('Context')}
            aria-valuenow={context.percent}
            aria-valuetext={context.detail}
          >
            <span style={{ width: `${context.percent}%` }} />
          </span>
          {t('{0}% full', context.percent)}
          {isNearlyFull && context.canCompact && (
            <Button
              kind="link"
              whyNot={whyNot.compact}
              onClick={() => post({ type: 'command', name: 'compact' })}
            >
              {t('Compact')}
            </Button>
          )}
        </span>
      )}
      {totals && (
        <span class="cost" title={t('This session: {0}', totals.detail)}>
          {t('Session: {0}', totals.cost)}
        </span>
      )}
    </div>
  );
}
