import type { ComponentChildren } from 'preact';
import { Difference } from './difference';
import { clamp } from './geometry';
import type { Loaded } from './loading';

export type Mode = 'side' | 'slider' | 'difference';

interface Shown {
  name: string;
  loaded: Loaded;
}

interface Comparison {
  mode: Mode;
  /** Where the slider divides the two, in percent from the left. */
  split: number;
  onSplit: (split: number) => void;
  onVerdict: (verdict: string) => void;
}

/** What goes into each pane of the stage. */
export function panesOf(
  first: Shown,
  second: Shown | undefined,
  { mode, split, onSplit, onVerdict }: Comparison,
): ComponentChildren[] {
  if (!second) return [<Layer {...first} />];
  switch (mode) {
    case 'side':
      return [<Layer {...first} />, <Layer {...second} />];
    case 'difference':
      return [<Difference first={first.loaded} second={second.loaded} onVerdict={onVerdict} />];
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

function Layer({ name, loaded: { image }, clipPath }: Shown & { clipPath?: string }) {
  return <img src={image.src} crossOrigin="anonymous" alt={name} draggable={false} style={{ clipPath }} />;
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
