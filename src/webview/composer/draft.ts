import { useCallback, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Card, Row } from '../../protocol';
import { editor, listen } from '../channel';

interface Fields {
  text: string;
  /** The Save As field, while it shows. */
  path?: string;
  /** Whether a picture goes with the next message, to be edited. */
  editing?: boolean;
  /** A picture that was chosen over the latest, until there is a newer result than `over`. */
  chosen?: { id: string; over: string | undefined };
}

/** What the editor keeps for this page while it is hidden, and across reloads. */
interface Saved {
  sessionId?: string;
  drafts: Partial<Record<string, Fields>>;
}

export interface Draft extends Fields {
  /** The picture that the chip offers. */
  source: Card | undefined;
  /** Changes whenever the message box should take the focus. */
  focusRequests: number;
  change: (fields: Partial<Fields>) => void;
  edit: (card: Pick<Card, 'id'>) => void;
}

const NEW_SESSION = '';
const EMPTY: Fields = { text: '' };

function changed(saved: Saved, update: (fields: Fields) => Partial<Fields>): Saved {
  const key = saved.sessionId ?? NEW_SESSION;
  const before = saved.drafts[key] ?? EMPTY;
  const fields = { ...before, ...update(before) };
  const isEmpty = fields.text === '' && fields.path === undefined && !fields.editing;
  return { ...saved, drafts: { ...saved.drafts, [key]: isEmpty ? undefined : fields } };
}

/** The composer's contents, one for each session that this page has shown. */
export function useDraft(latest: Card | undefined, rows: Row[]): Draft {
  const [saved, setSaved] = useState<Saved>(() => ({
    drafts: {},
    ...(editor.getState() as Saved | undefined),
  }));
  const [focusRequests, setFocusRequests] = useState(0);
  const latestId = useRef(latest?.id);
  latestId.current = latest?.id;
  useLayoutEffect(() => editor.setState(saved), [saved]);

  const change = useCallback((fields: Partial<Fields>) => setSaved((old) => changed(old, () => fields)), []);
  const edit = useCallback(
    ({ id }: Pick<Card, 'id'>) => {
      change({ editing: true, chosen: { id, over: latestId.current } });
      setFocusRequests((count) => count + 1);
    },
    [change],
  );

  useLayoutEffect(
    () =>
      listen((message) => {
        if (message.type === 'show') {
          const { sessionId, isNew } = message;
          setSaved(({ drafts }) => ({
            sessionId,
            drafts: isNew
              ? { ...drafts, [NEW_SESSION]: undefined, [sessionId ?? NEW_SESSION]: drafts[NEW_SESSION] }
              : drafts,
          }));
        } else if (message.type === 'giveBack') {
          const join = ({ text, path }: Fields) => ({
            text: [text, message.text].filter(Boolean).join('\n\n'),
            path: path ?? message.path,
          });
          setSaved((old) => changed(old, join));
        } else if (message.type === 'edit') {
          edit({ id: message.mediaId });
        }
      }),
    [edit],
  );

  const fields = saved.drafts[saved.sessionId ?? NEW_SESSION] ?? EMPTY;
  const { chosen, editing } = fields;
  const stillChosen = editing && chosen && chosen.over === latest?.id ? findCard(rows, chosen.id) : undefined;
  return { ...fields, source: stillChosen ?? latest, focusRequests, change, edit };
}

function findCard(rows: Row[], id: string): Card | undefined {
  return rows.flatMap((row) => ('cards' in row ? row.cards : [])).find((card) => card.id === id);
}
