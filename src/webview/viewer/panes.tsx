import { t } from '@vscode/l10n';

import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Difference, Picture, Size } from '../viewer-protocol';
import { clamp } from './geometry';
import { post, useMessages } from './messages';

export type Mode = 'side' | 'slider' | 'difference';

interface Shown {
  name: string;
  uri: string;
  /** How much of the frame it covers, from the top left. By default all. */
  share?: Size;
}

interface Comparison {
  mode: Mode;
  /** Where the slider divides the two, in percent from the left. */
  split: number;
  onSplit: (split: number) => void;
  difference: Shown | undefined;
  /** Side by side, it gets a pane after the two. */
  third: Shown | undefined;
}

/** What goes into each pane of the stage. */
export function panesOf(
  first: Shown,
  second: Shown | undefined,
  { mode, split, onSplit, difference, third }: Comparison,
): ComponentChildren[] {
  if (!second) return [<Layer {...first} />];
  switch (mode) {
    case 'side':
      return [<Layer {...first} />, <Layer {...second} />, ...(third ? [<Layer {...third} />] : [])];
    case 'difference':
      return [difference && <Layer {...difference} />];
    case 'slider':
      return [
        <>
          <Layer {...first} clipPath={`inset(0 ${100 - split}% 0 0)`} />
          <Layer {...second} clipPath={`inset(0 0 0 ${split}%)`} />
          <Divider split={split} onSplit={onSplit} />
        </>,
      ];
  }
}

function Layer({ name, uri, share = { width: 1, height: 1 }, clipPath }: Shown & { clipPath?: string }) {
  const style = { width: `${100 * share.width}%`, height: `${100 * share.height}%` };
  return (
    <div class="layer" style={{ clipPath }}>
      <img src={uri} alt={name} draggable={false} style={style} />
    </div>
  );
}

/** For the pointer. The range input below the stage does the same for the keyboard. */
function Divider({ split, onSplit }: Pick<Comparison, 'split' | 'onSplit'>) {
  return (
    <div
      class="divider"
      style={{ left: `${split}%` }}
      onPointerDown={(event) => {
        event.stopPropagation();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientX }) => {
        const frame = currentTarget.parentElement?.getBoundingClientRect();
        if (!frame || !currentTarget.hasPointerCapture(pointerId)) return;
        onSplit(clamp((100 * (clientX - frame.left)) / frame.width, 0, 100));
      }}
    />
  );
}

/** Neither field is set while it loads. */
export function useLoaded(picture: Pick<Picture, 'name' | 'uri'> | undefined): {
  loaded?: Shown;
  problem?: string;
} {
  const [outcome, setOutcome] = useState<{ uri: string; image?: HTMLImageElement }>();
  const uri = picture?.uri;
  useEffect(() => {
    if (uri === undefined) return undefined;
    const image = new Image();
    // Holding the element keeps the picture in the browser's memory, so that it shows at once.
    image.onload = () => setOutcome({ uri, image });
    image.onerror = () => setOutcome({ uri });
    image.src = uri;
    return () => void (image.onload = image.onerror = null);
  }, [uri]);

  if (!picture) return {};
  if (uri === undefined)
    return { problem: t('The original of {0} is missing from the store.', picture.name) };
  if (outcome?.uri !== uri) return {};
  if (outcome.image) return { loaded: { name: picture.name, uri } };
  return { problem: t('{0} is damaged, or in a format that the editor cannot show.', picture.name) };
}

/** The picture of what differs between two, which the host makes while `isWanted`. */
export function useDifference(
  first: Picture,
  second: Picture | undefined,
  isWanted: boolean,
  isOfFixed: boolean,
) {
  const [answer, setAnswer] = useState<Difference>();
  const of = isWanted && first.uri && second?.uri ? `${first.uri} ${second.uri}` : undefined;
  useMessages((message) => message.type === 'difference' && setAnswer(message.difference));
  useEffect(() => {
    if (of !== undefined && of !== answer?.of) post({ type: 'difference', of, isOfFixed });
  }, [of]);
  const current = answer?.of === of ? answer : undefined;
  const name = t('The pixels that differ, in red');
  const { loaded } = useLoaded(current?.uri === undefined ? undefined : { name, uri: current.uri });
  return { shown: loaded, summary: current?.summary ?? t('Comparing…') };
}
