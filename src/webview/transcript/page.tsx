import { t } from '@vscode/l10n';
import { useLayoutEffect, useMemo, useReducer } from 'preact/hooks';
import { listen, post } from '../channel';
import { Composer } from '../composer/composer';
import { useDraft } from '../composer/use-draft';
import { Icon } from '../controls';
import type { Card, Live, Row, Status, ToPage } from '../protocol';
import { ActionsContext } from './actions';
import { useTurnAnnouncements } from './announce';
import { Approval } from './approval';
import { Job } from './job';
import { Remedy } from './remedy';
import { LiveReply } from './row';
import { RowList } from './row-list';
import { useTarget } from './scrolling';
import { Welcome } from './welcome';

interface PageState {
  sessionId?: string;
  rows: Row[];
  status?: Status;
  live?: Live;
}

const INITIAL_STATE: PageState = { rows: [] };

function reduce(state: PageState, message: ToPage): PageState {
  switch (message.type) {
    case 'show':
      // A session that was just made for this page keeps the composer as it is.
      return { sessionId: message.sessionId, rows: [], status: message.isNew ? state.status : undefined };
    case 'rows': {
      const rows = [...state.rows];
      for (const splice of message.splices) rows.splice(splice.start, splice.deleteCount, ...splice.rows);
      return { ...state, rows };
    }
    case 'status':
      return { ...state, status: message.status };
    case 'live':
      return { ...state, live: message.live };
    case 'append':
      return state.live ? { ...state, live: { ...state.live, text: state.live.text + message.text } } : state;
    default:
      return state;
  }
}

export function TranscriptPage() {
  const [{ sessionId, rows, status, live }, dispatch] = useReducer(reduce, INITIAL_STATE);
  const draft = useDraft();
  const [target, reveal] = useTarget();
  useTurnAnnouncements(rows, status?.busy ?? false);
  useLayoutEffect(() => {
    const stop = listen(dispatch);
    performance.mark('ready');
    post({ type: 'ready' });
    return stop;
  }, []);
  const whyNot = status?.whyNot ?? {};
  const { typed } = draft;
  const { edits } = typed.value;
  const write = (text: string | undefined) => {
    if (text !== undefined) typed.append(text);
    draft.focus();
  };
  const actions = useMemo(() => {
    const edit = ({ id }: Card, text?: string) => {
      post({ type: 'edit', id });
      write(text);
    };
    return { whyNot, edit, edits, editBoxes: typed, reveal };
  }, [JSON.stringify(whyNot), edits]);
  if (!status) return null;

  const { banner, approval } = status;
  const remedy = banner?.remedy;
  return (
    <ActionsContext.Provider value={actions}>
      {live && !approval && <div class="progress-bar" role="progressbar" aria-label={t('Working…')} />}
      {rows.length === 0 && !status.busy && status.jobs.length === 0 ? (
        <Welcome status={status} onSuggestion={write} />
      ) : (
        <RowList
          key={sessionId}
          sessionId={sessionId ?? ''}
          rows={rows}
          target={target}
          scrollToEndOn={approval?.id ?? draft.sentCount}
        >
          {status.jobs.map((job) => (
            <Job key={job.id} job={job} />
          ))}
          {approval ? <Approval key={approval.id} approval={approval} /> : live && <LiveReply live={live} />}
        </RowList>
      )}
      {banner && (
        <div class="banner" role="alert">
          <Icon name="warning" />
          <span>{banner.text}</span>
          {remedy && <Remedy name={remedy} />}
        </div>
      )}
      {!status.hasFolder && <p class="hint">{t('No folder is open, so nothing is saved to a workspace.')}</p>}
      <Composer status={status} draft={draft} />
    </ActionsContext.Provider>
  );
}
