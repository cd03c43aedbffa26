import { t } from '@vscode/l10n';
import type { ComponentChildren } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { post } from '../channel';
import { Button, Icon } from '../controls';
import type { Live, Row } from '../protocol';
import { ActionsContext, useTurnAction } from './actions';
import { CardGrid, FrameStrip } from './card';
import { DiffLines } from './diff';
import { Markdown } from './markdown';
import { Thumbnail } from './preview';
import { Prompt } from './prompt';
import { Remedy } from './remedy';
import { TurnFoot } from './turn-foot';

export function RowView({ row }: { row: Row }) {
  switch (row.type) {
    case 'prompt':
      return <Prompt row={row} />;
    case 'text':
      return <Text row={row} />;
    case 'reasoning':
      return (
        <Folded id={row.key} icon={<Icon name="lightbulb" />} label={t('Reasoning')}>
          <Text row={row} />
        </Folded>
      );
    case 'compaction':
      return (
        <Folded
          id={row.key}
          icon={<Icon name="fold" />}
          label={t('Compacted: from here on the model reads a summary')}
        >
          <Text row={row} />
        </Folded>
      );
    case 'cards':
      return <CardGrid cards={row.cards} entryId={row.deletable ? row.key : undefined} />;
    case 'frames':
      return <FrameStrip name={row.name} cards={row.cards} />;
    case 'tool':
      return (
        <>
          <ToolCall row={row} />
          {row.result?.diff && row.result.outcome === 'done' && (
            <pre class="diff" tabIndex={0} aria-label={t('Changes')}>
              <DiffLines diff={row.result.diff} />
            </pre>
          )}
        </>
      );
    case 'copy':
      return (
        <Folded id={row.key} kind="copy" icon={<Icon name="save" />} label={<Line row={row} />}>
          <LinePictures row={row} entryId={row.key} />
        </Folded>
      );
    case 'plan':
      return <Plan steps={row.steps} />;
    case 'notice':
      return (
        <p class="notice" role="note">
          <Icon name="info" />
          <span>
            {row.text} {row.remedy && <Remedy name={row.remedy} kind="link" />}
          </span>
        </p>
      );
    case 'unsaved':
      return (
        <div class="problem" role="note">
          <p>{row.message}</p>
          {row.canSave && (
            <Button onClick={() => post({ type: 'media', id: row.id, action: 'saveAs' })}>
              {t('Save As…')}
            </Button>
          )}
        </div>
      );
    case 'link':
      return <FailedDownload row={row} />;
    case 'deleted':
      return <Deleted row={row} />;
    case 'end':
      return <TurnFoot end={row} />;
  }
}

function Plan({ steps }: Pick<Extract<Row, { type: 'plan' }>, 'steps'>) {
  const states = {
    pending: { icon: 'circle-large-outline', label: t('To do') },
    in_progress: { icon: 'arrow-circle-right', label: t('In progress') },
    completed: { icon: 'pass', label: t('Done') },
  };
  return (
    <ol class="plan" aria-label={t('Plan')}>
      {steps.map(({ text, status }, index) => (
        <li key={index} data-status={status}>
          <span role="img" aria-label={states[status].label}>
            <Icon name={states[status].icon} />
          </span>
          {text}
        </li>
      ))}
    </ol>
  );
}

function FailedDownload({ row: { id, message } }: { row: Extract<Row, { type: 'link' }> }) {
  const { whyNot } = useContext(ActionsContext);
  return (
    <div class="problem" role="note">
      <p>{message}</p>
      <Button whyNot={whyNot.retryDownload} onClick={() => post({ type: 'retryDownload', id })}>
        {t('Retry')}
      </Button>
    </div>
  );
}

function Deleted({
  row: { id, what, undoLabel, otherRevision },
}: {
  row: Extract<Row, { type: 'deleted' }>;
}) {
  const turnAction = useTurnAction();
  const label = { turn: t('Deleted turn'), revision: t('Deleted revision'), item: t('Deleted item') }[what];
  return (
    <div class="deleted" role="group" aria-label={label}>
      <Icon name="trash" />
      <span>{label}</span>
      <Button kind="link" {...turnAction(id, 'restore')}>
        {t('Undo Delete')}
      </Button>
      {undoLabel && (
        <Button kind="link" {...turnAction(id, 'undoEdits')}>
          {undoLabel}
        </Button>
      )}
      {otherRevision && (
        <Button kind="link" {...turnAction(otherRevision, 'select')}>
          {t('Show Other Revision')}
        </Button>
      )}
    </div>
  );
}

function Text({ row }: { row: { key: string; text: string; clipped: boolean } }) {
  return (
    <div class="reply">
      <Markdown text={row.text} />
      {row.clipped && (
        <Button kind="link" onClick={() => post({ type: 'showWhole', id: row.key, what: 'text' })}>
          {t('Show all')}
        </Button>
      )}
    </div>
  );
}

type LineRow = Extract<Row, { type: 'tool' | 'copy' }>;

function Line({ row: { label, cards }, note }: { row: LineRow; note?: string }) {
  const picture = cards.at(-1);
  return (
    <>
      <span class="tool-summary" title={label}>
        {note ? `${label} · ${note}` : label}
      </span>
      {picture && <Thumbnail chip={picture} />}
    </>
  );
}

/** A copy has its card here. What was only looked at has one further up. */
function LinePictures({ row: { cards, source }, entryId }: { row: LineRow; entryId?: string }) {
  const { reveal } = useContext(ActionsContext);
  const copies = cards.filter(({ id }) => id !== source?.id);
  return (
    <>
      {copies.length > 0 && <CardGrid cards={copies} entryId={entryId} />}
      {source && (
        <Button kind="link" onClick={() => reveal({ mediaId: source.id })}>
          {t('Go to {0}', source.name)}
        </Button>
      )}
    </>
  );
}

function ToolCall({ row }: { row: Extract<Row, { type: 'tool' }> }) {
  const { key, name, input, result } = row;
  const outcome = result?.outcome ?? 'running';
  const { icon, state, note } = {
    running: { icon: 'loading', state: t('Running'), note: undefined },
    done: { icon: 'check', state: t('Done'), note: undefined },
    failed: {
      icon: 'error',
      state: t('Failed'),
      note: result?.hasNotice ? t('Failed') : result?.text.slice(0, 200),
    },
    declined: { icon: 'circle-slash', state: t('Declined'), note: t('Declined') },
    undone: { icon: 'discard', state: t('Undone'), note: t('Undone') },
    stopped: { icon: 'debug-stop', state: t('Stopped'), note: t('Stopped') },
  }[outcome];
  return (
    <Folded
      id={key}
      kind={`tool ${outcome}`}
      icon={
        <span class="tool-state" role="img" aria-label={state}>
          <Icon name={icon} spin={!result} />
        </span>
      }
      label={<Line row={row} note={note} />}
    >
      <LinePictures row={row} />
      <pre tabIndex={0}>{`${name} ${input}`}</pre>
      {result && (
        <>
          {result.text !== '' && <pre tabIndex={0}>{result.text}</pre>}
          <Button kind="link" onClick={() => post({ type: 'showWhole', id: result.id, what: 'raw' })}>
            {t('Show raw result')}
          </Button>
        </>
      )}
    </Folded>
  );
}

/** Outlives the rows, which exist only while they are near the screen. */
const opened = new Set<string>();

interface Props {
  id: string;
  kind?: string;
  icon: ComponentChildren;
  label: ComponentChildren;
  children: ComponentChildren;
}

function Folded({ id, kind = '', icon, label, children }: Props) {
  const [isOpen, setOpen] = useState(opened.has(id));
  const onToggle = ({ open }: HTMLDetailsElement) => {
    if (open) opened.add(id);
    else opened.delete(id);
    setOpen(open);
  };
  return (
    <details class={`folded ${kind}`} open={isOpen} onToggle={({ currentTarget }) => onToggle(currentTarget)}>
      <summary>
        {icon}
        {label}
      </summary>
      {isOpen && children}
    </details>
  );
}

/** The part of a reply that is still arriving. */
export function LiveReply({ live: { doing, text, status, seconds = 0, drawing } }: { live: Live }) {
  const labels: Partial<Record<Live['doing'], string>> = {
    waiting: t('Working…'),
    retrying: t('The provider is busy or out of reach. Trying again in {0} s…', seconds),
    reasoning: t('Thinking…'),
    compacting: t('Compacting…'),
  };
  const label = drawing ? t('Making the picture…') : labels[doing];
  if (doing === 'reasoning' && text.trim() !== '' && !drawing) {
    return (
      <div class="live" aria-busy="true">
        <Folded id="live-reasoning" icon={<Icon name="loading" spin />} label={label}>
          <Markdown text={text} isGrowing />
        </Folded>
      </div>
    );
  }
  const lines = doing === 'agent' ? text.split('\n') : label ? [label] : [];
  if (status) lines.push(status);
  return (
    <div class="live" aria-busy="true">
      {doing === 'text' && <Markdown text={text} isGrowing />}
      {/* Each new piece of text makes a new element, whose delay starts again. */}
      {doing === 'text' && !label && (
        <p key={`after-${text.length}`} class="progress stalled">
          <Icon name="loading" spin />
          {t('Working…')}
        </p>
      )}
      {drawing?.draft && <img class="draft" src={drawing.draft} alt={t('Draft, which is not kept')} />}
      {lines.map((line, index) => (
        <p key={index} class="progress">
          <Icon name="loading" spin />
          {line}
        </p>
      ))}
    </div>
  );
}
