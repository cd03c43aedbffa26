import { t } from '@vscode/l10n';
import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { keyOf } from '../keys';
import type { Box, Size, Stroke } from '../viewer-protocol';
import { boxBetween, moved, panned, placed, type Point, resized, type View, zoomed } from './geometry';

export const ZOOM_STEP = 1.25;
const PAN_STEP = 48;
const BOX_STEP = 10;
const ARROWS: Record<string, Point | undefined> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/** A pointer that moves less than this between down and up has clicked. */
const CLICK_SLACK = 4;

/** A tool that follows the pointer and acts on a click. Dragging still pans. */
export interface Probe {
  /** Its keys, for a screen reader. */
  help: string;
  /** Undefined when the pointer leaves. */
  onMove: (point: Point | undefined) => void;
  onClick: (point: Point, pane: number) => void;
  keys: Keys;
}

/** By `keyOf`. */
export type Keys = Record<string, ((event: KeyboardEvent) => void) | undefined>;

export interface StageProps {
  /** Of the picture, or of both where two are compared. */
  size: Size;
  view: View;
  /** Undefined fits the picture again. */
  onView: (view: View | undefined) => void;
  /** Absent where no box can be drawn. */
  boxing?: { box: Box | undefined; set: (box: Box | undefined) => void; toggle: () => void };
  /** Present while the brush is in use. `radius` is in the picture's pixels. */
  brush?: { strokes: Stroke[]; radius: number; set: (strokes: Stroke[] | undefined) => void };
  probe?: Probe;
  /** The keys of the viewer's other tools. */
  keys?: Keys;
  /** Lies over the picture in each pane. */
  overlay?: ComponentChildren;
  /** What each pane holds. They are zoomed and panned together. */
  panes: ComponentChildren[];
  /** A word or two in the corner of each pane. */
  labels?: string[];
}

/** Turns the pointer, the wheel and the keys into changes of the view and of the box. */
export function Stage({
  size,
  view,
  onView,
  boxing,
  brush,
  probe,
  keys,
  overlay,
  panes,
  labels,
}: StageProps) {
  const drag = useRef<((event: PointerEvent) => void) | undefined>(undefined);
  const pressedAt = useRef<Point | undefined>(undefined);
  const box = boxing?.box;

  const pointAt = ({ currentTarget, clientX, clientY }: MouseEvent): Point => {
    const { left, top, width, height } = (currentTarget as HTMLElement).getBoundingClientRect();
    return {
      x: view.x + (clientX - left - width / 2) / view.scale,
      y: view.y + (clientY - top - height / 2) / view.scale,
    };
  };

  const startDrag = (start: PointerEvent) => {
    if (start.button > 1) return;
    (start.currentTarget as HTMLElement).setPointerCapture(start.pointerId);
    const from = pointAt(start);
    const draws = boxing && start.button === 0 && (box !== undefined || start.shiftKey);
    const draw = (event: PointerEvent) => boxing?.set(boxBetween(from, pointAt(event), size) ?? box);
    const pan = ({ clientX, clientY }: PointerEvent) => {
      const by = { x: start.clientX - clientX, y: start.clientY - clientY };
      if (Math.hypot(by.x, by.y) >= CLICK_SLACK) pressedAt.current = undefined;
      if (!pressedAt.current) onView(panned(view, by));
    };
    pressedAt.current = probe && start.button === 0 && !draws ? from : undefined;
    drag.current = brush && start.button === 0 ? startStroke(brush, from, pointAt) : draws ? draw : pan;
  };

  const onWheel = (event: WheelEvent) => {
    event.preventDefault();
    // A pinch arrives as a wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) onView(zoomed(view, Math.exp(-event.deltaY / 300), pointAt(event)));
    else onView(panned(view, { x: event.deltaX, y: event.deltaY }));
  };

  const onArrow = ({ x, y }: Point, resizes: boolean) => {
    const step = Math.max(1, Math.round(BOX_STEP / view.scale));
    if (box) boxing.set((resizes ? resized : moved)(box, { x: x * step, y: y * step }, size));
    else onView(panned(view, { x: x * PAN_STEP, y: y * PAN_STEP }));
  };

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    const actions: Keys = {
      ...keys,
      '+': () => onView(zoomed(view, ZOOM_STEP)),
      '=': () => onView(zoomed(view, ZOOM_STEP)),
      '-': () => onView(zoomed(view, 1 / ZOOM_STEP)),
      '0': () => onView(undefined),
      '1': () => onView({ ...view, scale: 1 }),
      b: boxing?.toggle,
      escape: brush ? () => brush.set(undefined) : box ? boxing.toggle : keys?.escape,
    };
    const own = arrow ? () => onArrow(arrow, event.shiftKey) : actions[keyOf(event)];
    const action = probe?.keys[keyOf(event)] ?? own;
    if (!action) return;
    event.preventDefault();
    action(event);
  };

  return (
    <div
      class="stage"
      role="application"
      tabIndex={0}
      aria-label={
        probe
          ? `${t('Picture. Plus and minus zoom, 0 fits, 1 is actual size.')} ${probe.help}`
          : boxing
            ? t('Picture. Plus and minus zoom, 0 fits, 1 is actual size, arrows pan, B draws a box.')
            : t('Picture. Plus and minus zoom, 0 fits, 1 is actual size, arrows pan.')
      }
      data-boxing={(box ?? brush ?? probe) !== undefined}
      onKeyDown={onKeyDown}
    >
      {panes.map((content, index) => (
        <div
          key={index}
          class="pane"
          onPointerDown={startDrag}
          onPointerMove={(event) => (drag.current ? drag.current(event) : probe?.onMove(pointAt(event)))}
          onPointerLeave={() => probe?.onMove(undefined)}
          onPointerUp={() => {
            if (pressedAt.current) probe?.onClick(pressedAt.current, index);
            pressedAt.current = undefined;
          }}
          onLostPointerCapture={() => (drag.current = undefined)}
          onWheel={onWheel}
          onDblClick={(event) =>
            !probe && onView(view.scale === 1 ? undefined : zoomed(view, 1 / view.scale, pointAt(event)))
          }
        >
          <div class="frame" data-pixelated={view.scale >= 2} style={placed({ x: 0, y: 0, ...size }, view)}>
            {content}
            {brush && (
              <svg class="strokes" viewBox={`0 0 ${size.width} ${size.height}`} aria-hidden="true">
                {brush.strokes.map(({ radius, points }, at) => (
                  <polyline key={at} stroke-width={2 * radius} points={[points[0], ...points].join(' ')} />
                ))}
              </svg>
            )}
          </div>
          {overlay}
          {box && <div class="box" style={placed(box, view)} />}
          {labels && <span class="pane-label">{labels[index]}</span>}
        </div>
      ))}
    </div>
  );
}

/** The protocol's limits, far above what a hand paints. */
const MAX_POINTS = 2000;
const MAX_STROKES = 500;

/** Returns what carries the stroke on. A point is added only once the pointer has moved a part of the brush's width. */
function startStroke(
  { strokes, radius, set }: NonNullable<StageProps['brush']>,
  from: Point,
  pointAt: (event: MouseEvent) => Point,
): (event: PointerEvent) => void {
  const points: Stroke['points'] = [];
  const reach = ({ x, y }: Point) => {
    const [lastX = Infinity, lastY = Infinity] = points.at(-1) ?? [];
    if (Math.hypot(x - lastX, y - lastY) < radius / 3 || points.length === MAX_POINTS) return;
    points.push([Math.round(x), Math.round(y)]);
    set([...strokes.slice(0, MAX_STROKES - 1), { radius, points: [...points] }]);
  };
  reach(from);
  return (event) => reach(pointAt(event));
}
