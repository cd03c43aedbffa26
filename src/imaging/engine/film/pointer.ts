/** The pointer of a recording. A screenshot has none, so its way and its look are made here. */
import type { Film, Scene } from '../../film';
import { SVG_NAMESPACE } from '../../svg/document';
import type { Pixels, Point } from '../../types';
import { MARK_COLOR } from '../marks';
import { drawOver } from '../pixels';
import { drawMarkup } from '../svg';

export interface Pose extends Point {
  /** How far the ring of a press has spread, up to 1. */
  ring?: number;
  durationMs: number;
}

const FRAME_MS = 40;
/** At the target, so that the eye catches up before the page changes. */
const REST_MS = 240;
const RINGS = [0.3, 0.55, 0.8, 1];

/** From where the pointer stands when a scene begins, to the end of the scene. */
export function posesIn({ durationMs, pointer: to }: Scene, from: Point, scale: number): Pose[] {
  const waiting = { x: from.x, y: from.y, durationMs };
  if (!to) return [waiting];
  const distance = Math.hypot(to.x - from.x, to.y - from.y) / scale;
  const count = Math.min(14, Math.ceil(Math.sqrt(distance) / 2));
  const way = Array.from({ length: count }, (_, index) => {
    const share = (1 - Math.cos((Math.PI * (index + 1)) / count)) / 2;
    return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share, durationMs: FRAME_MS };
  });
  const { x, y } = to;
  const rings = to.presses ? RINGS.map((ring) => ({ x, y, ring, durationMs: 60 })) : [];
  return [waiting, ...way, { x, y, durationMs: REST_MS }, ...rings];
}

/** In CSS pixels, from the point that is pointed at to the edge of what is drawn. */
const REACH = 28;
const ARROW =
  '<path d="M0 0v19l4.8-4.4 3.2 7.4 3.4-1.5-3.2-7.2h6.4z" fill="#111" stroke="#fff" stroke-width="1.6" stroke-linejoin="round"/>';
const FINGERTIP = '<circle r="13" fill="#111" fill-opacity=".4" stroke="#fff" stroke-width="2"/>';

export async function drawPointer(
  frame: Pixels,
  { x, y, ring }: Pose,
  { scale, isTouch }: Pick<Film, 'scale' | 'isTouch'>,
) {
  const half = Math.round(REACH * scale);
  const paint = `fill="${MARK_COLOR}" fill-opacity=".25" stroke="${MARK_COLOR}" stroke-width="2"`;
  const press = ring ? `<circle r="${8 + 16 * ring}" opacity="${1.3 - ring}" ${paint}/>` : '';
  const view = `width="${2 * half}" height="${2 * half}" viewBox="${-REACH} ${-REACH} ${2 * REACH} ${2 * REACH}"`;
  const svg = `<svg xmlns="${SVG_NAMESPACE}" ${view}>${press}${isTouch ? FINGERTIP : ARROW}</svg>`;
  drawOver(frame, await drawMarkup(svg), Math.round(x) - half, Math.round(y) - half);
}
