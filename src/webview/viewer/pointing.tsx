import { t } from '@vscode/l10n';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, IconButton } from '../controls';
import { isEscape, isSubmit } from '../keys';
import { inPixels } from '../styles';
import type { Box, ElementView, Pin, Size } from '../viewer-protocol';
import { elementAt, elementFrom, type Move } from './elements';
import { clamp, onScreen, placed, type Point, type View } from './geometry';
import { post, useMessages } from './messages';
import type { Probe } from './stage';

// Pointing at an element of a capture, and saying something about it.

const MAX_COMMENT_LENGTH = 10_000;

interface Pointing {
  /** The id of the capture's map. */
  of: string;
  elements: ElementView[];
  /** Those that are in the unsent message. */
  pins: Pin[];
  /** Under the pointer, or reached by the keys. */
  current: ElementView | undefined;
  /** The one whose comment is being typed. */
  open: number | undefined;
  /** Why no element can be added now. */
  whyNot: string | undefined;
  comment: (index: number) => void;
  close: () => void;
  probe: Probe;
}

/** Undefined until the host has sent the elements of the map `of`. `reveal` brings a box into view. */
export function usePointing(
  of: string | undefined,
  reveal: (box: Box) => void,
  whyNot: string | undefined,
): Pointing | undefined {
  const [map, setMap] = useState<{ of: string; elements: ElementView[]; total: number }>();
  const [pinned, setPinned] = useState<{ of: string; pins: Pin[] }>();
  const [current, setCurrent] = useState<number>();
  const [open, setOpen] = useState<number>();
  const [found, setFound] = useState<{ index: number }>();
  useMessages((message) => {
    if (message.type === 'pins') setPinned(message);
    if (message.type === 'notPointed') setOpen(undefined);
    if (message.type === 'found') setFound(message);
    if (message.type !== 'elements') return;
    setMap((before) => ({
      ...message,
      elements: [...(before?.elements.slice(0, message.start) ?? []), ...message.elements],
    }));
  });
  useEffect(() => {
    setCurrent(undefined);
    setOpen(undefined);
    if (of !== undefined) post({ type: 'elements', of });
  }, [of]);

  const elements = map && map.of === of && map.elements.length === map.total ? map.elements : undefined;
  const goTo = (index: number | undefined) => {
    const element = elements?.[index ?? -1];
    if (!element) return;
    setCurrent(index);
    reveal(element.box);
  };
  const comment = (index: number | undefined) => {
    if (of === undefined || index === undefined || whyNot !== undefined) return;
    post({ type: 'point', of, index, was: '', now: '' });
    setCurrent(index);
    setOpen(index);
  };
  useEffect(() => {
    goTo(found?.index);
    comment(found?.index);
  }, [found]);
  if (of === undefined || !elements) return undefined;

  const at = (point: Point | undefined) => point && elementAt(elements, point);
  const moving = (move: Move) => () =>
    goTo(current === undefined ? elementFrom(elements, -1, 'next') : elementFrom(elements, current, move));
  return {
    of,
    elements,
    pins: pinned?.of === of ? pinned.pins : [],
    current: elements[current ?? -1],
    open,
    whyNot,
    comment,
    close: () => setOpen(undefined),
    probe: {
      help: t(
        'Down and Up go through the elements, Left and Right out of one and into it. F finds one, Enter comments on it, R redacts it and M marks it.',
      ),
      onMove: (point) => setCurrent(at(point)),
      onClick: (point) => comment(at(point)),
      keys: {
        arrowdown: moving('next'),
        arrowup: moving('previous'),
        arrowleft: moving('out'),
        arrowright: moving('in'),
        enter: () => comment(current),
        f: () => post({ type: 'findElement', of }),
      },
    },
  };
}

/** Lies over the picture. */
export function Highlights({ pointing, view, pane }: { pointing: Pointing; view: View; pane: Size }) {
  const { elements, pins, current, open } = pointing;
  const shown = elements[open ?? -1] ?? current;
  return (
    <>
      {pins.map(({ index, number, comment }) => {
        const box = elements[index]?.box;
        return (
          box && (
            <div key={index} class="pinned" style={placed(box, view)}>
              <span
                class="number"
                title={comment}
                onPointerDown={(event) => event.stopPropagation()}
                onClick={() => pointing.comment(index)}
              >
                {number}
              </span>
            </div>
          )
        );
      })}
      {shown && <div class="highlight" style={placed(shown.box, view)} />}
      {shown && open === undefined && (
        <div class="element-tag" style={beside(onScreen(shown.box, view, pane), pane, TAG)}>
          <code>{shown.selector}</code> <span>{`${shown.size.width}×${shown.size.height}`}</span>
        </div>
      )}
    </>
  );
}

const GAP = 6;
const TAG: Size = { width: 240, height: 24 };
const COMMENT_BOX: Size = { width: 300, height: 96 };

/** Where something of about `size` goes: below `box` if it has room there, else above, and always in the pane. */
function beside(box: Box, pane: Size, size: Size) {
  const left = clamp(box.x, GAP, Math.max(GAP, pane.width - size.width - GAP));
  const across = { left, maxWidth: pane.width - left - GAP };
  const below = Math.max(0, box.y + box.height) + GAP;
  if (below + size.height < pane.height)
    return inPixels({ ...across, top: below, maxHeight: pane.height - below });
  const bottom = box.y > size.height + GAP ? Math.max(0, pane.height - box.y) + GAP : GAP;
  return inPixels({ ...across, bottom, maxHeight: pane.height - bottom });
}

/** Each key goes to the draft at once, so closing it loses nothing. */
export function CommentBox({ pointing, view, pane }: { pointing: Pointing; view: View; pane: Size }) {
  const { of, open: index = -1, pins, close } = pointing;
  const pin = pins.find((each) => each.index === index);
  // The host's copy lags behind the keys.
  const [typed, setTyped] = useState<string>();
  const text = typed ?? pin?.comment ?? '';
  const [isNew] = useState(!pin);
  const input = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => input.current?.focus({ preventScroll: true }), []);
  const element = pointing.elements[index];
  if (!element) return null;

  const remove = () => {
    post({ type: 'unpoint', of, index });
    close();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (isEscape(event)) (isNew && text === '' ? remove : close)();
    else if (!isSubmit(event) || event.target !== input.current) return;
    else if (!event.repeat) close();
    if (isSubmit(event) && (event.ctrlKey || event.metaKey)) post({ type: 'goToMessage', of });
    event.preventDefault();
    event.stopPropagation();
  };
  return (
    <div
      class="comment-box"
      role="group"
      aria-label={element.selector}
      tabIndex={-1}
      style={beside(onScreen(element.box, view, pane), pane, COMMENT_BOX)}
      onKeyDown={onKeyDown}
      onFocusOut={({ currentTarget, relatedTarget }) =>
        currentTarget.contains(relatedTarget as Node | null) || close()
      }
    >
      <div class="toolbar">
        <span class="number">{pin?.number}</span>
        <code title={element.selector}>{element.selector}</code>
        <IconButton icon="trash" label={t('Remove from Message')} onClick={remove} />
        <IconButton icon="check" label={t('Done')} onClick={close} />
      </div>
      <textarea
        ref={input}
        aria-label={t('Comment')}
        placeholder={t('What should change?')}
        maxLength={MAX_COMMENT_LENGTH}
        value={text}
        onInput={({ currentTarget: { value } }) => {
          setTyped(value);
          post({ type: 'point', of, index, was: text, now: value });
        }}
      />
    </div>
  );
}

export function PointingTools({ pointing: { of, pins, current, whyNot } }: { pointing: Pointing }) {
  return (
    <div class="bar one-line">
      <Button
        kind="primary"
        whyNot={pins.length === 0 ? t('Click an element of the page first.') : undefined}
        onClick={() => post({ type: 'goToMessage', of })}
      >
        {pins.length > 0 ? t('Go to Message ({0})', pins.length) : t('Go to Message')}
      </Button>
      <IconButton
        icon="search"
        label={t('Find Element…')}
        onClick={() => post({ type: 'findElement', of })}
      />
      <output>
        {current && whyNot === undefined ? (
          <>
            <code>{current.selector}</code> <bdi class="quiet">{current.text}</bdi>
          </>
        ) : (
          <span class="quiet">
            {whyNot ??
              t('Click an element to comment on it, or use the arrows and Enter. R redacts it, M marks it.')}
          </span>
        )}
      </output>
    </div>
  );
}
