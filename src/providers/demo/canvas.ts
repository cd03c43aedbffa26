import type { Pixels, Size } from '../../imaging/types';

export type Colour = readonly [red: number, green: number, blue: number];
export type Point = readonly [x: number, y: number];

/** A figure, as the signed distance to its edge (negative inside) and a box that holds it. */
export interface Shape {
  distance: (x: number, y: number) => number;
  box: readonly [left: number, top: number, right: number, bottom: number];
}

export function mix(from: Colour, to: Colour, amount: number): Colour {
  const part = Math.min(1, Math.max(0, amount));
  const channel = (index: 0 | 1 | 2) => from[index] + (to[index] - from[index]) * part;
  return [channel(0), channel(1), channel(2)];
}

/** Coordinates run from 0 to 1 down the picture, and from 0 to `aspect` across it. */
export class Canvas {
  readonly aspect: number;
  private readonly rgba: Uint8ClampedArray;

  constructor(private readonly size: Size) {
    this.aspect = size.width / size.height;
    this.rgba = new Uint8ClampedArray(size.width * size.height * 4);
  }

  /** `paint` may vary with the height. Edges are smoothed over one pixel, or over `blur` if that is wider. */
  fill(
    { distance, box }: Shape,
    paint: Colour | ((y: number) => Colour),
    { opacity = 1, blur = 0 } = {},
  ): void {
    const { width, height } = this.size;
    const edge = Math.max(1 / height, blur);
    const [left, top] = [box[0], box[1]].map((side) => Math.max(0, Math.floor((side - edge) * height))) as [
      number,
      number,
    ];
    const right = Math.min(width, (box[2] + edge) * height);
    const bottom = Math.min(height, (box[3] + edge) * height);
    for (let row = top; row < bottom; row++) {
      const y = (row + 0.5) / height;
      const colour = typeof paint === 'function' ? paint(y) : paint;
      for (let column = left; column < right; column++) {
        const cover = Math.min(1, 0.5 - distance((column + 0.5) / height, y) / edge);
        if (cover > 0)
          this.blend((row * width + column) * 4, colour, cover * cover * (3 - 2 * cover) * opacity);
      }
    }
  }

  pixels(): Pixels {
    return { ...this.size, rgba: new Uint8Array(this.rgba.buffer) };
  }

  private blend(at: number, colour: Colour, alpha: number): void {
    const { rgba } = this;
    const below = ((rgba[at + 3] ?? 0) / 255) * (1 - alpha);
    for (let channel = 0; channel < 3; channel++) {
      rgba[at + channel] =
        ((colour[channel] ?? 0) * alpha + (rgba[at + channel] ?? 0) * below) / (alpha + below);
    }
    rgba[at + 3] = (alpha + below) * 255;
  }
}

export function circle([cx, cy]: Point, radius: number): Shape {
  return {
    distance: (x, y) => Math.sqrt((x - cx) ** 2 + (y - cy) ** 2) - radius,
    box: [cx - radius, cy - radius, cx + radius, cy + radius],
  };
}

export function rectangle([left, top]: Point, [right, bottom]: Point): Shape {
  return {
    distance: (x, y) => Math.max(left - x, x - right, top - y, y - bottom),
    box: [left, top, right, bottom],
  };
}

/** A line through the points, with round ends. */
export function stroke(points: Point[], radius: number): Shape {
  const segments = segmentsOf(points);
  const xs = points.map(([x]) => x);
  const ys = points.map(([, y]) => y);
  return {
    distance(x, y) {
      let nearest = Infinity;
      for (const { ax, ay, dx, dy } of segments) {
        const along = Math.min(1, Math.max(0, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy)));
        nearest = Math.min(nearest, (x - ax - dx * along) ** 2 + (y - ay - dy * along) ** 2);
      }
      return Math.sqrt(nearest) - radius;
    },
    box: [
      Math.min(...xs) - radius,
      Math.min(...ys) - radius,
      Math.max(...xs) + radius,
      Math.max(...ys) + radius,
    ],
  };
}

export function polygon(corners: Point[]): Shape {
  const closed = [...corners, ...corners.slice(0, 1)];
  const segments = segmentsOf(closed);
  const outline = stroke(closed, 0);
  return {
    distance(x, y) {
      let sign = 1;
      for (const { ax, ay, dx, dy } of segments) {
        if (ay > y !== ay + dy > y && x < ax + ((y - ay) * dx) / dy) sign = -sign;
      }
      return sign * outline.distance(x, y);
    },
    box: outline.box,
  };
}

/** All that lies below a gentle curve, which must stay under `top`. */
export function below(curve: (x: number) => number, top: number): Shape {
  const heights = new Map<number, number>();
  const heightAt = (x: number) => heights.get(x) ?? heights.set(x, curve(x)).get(x) ?? 0;
  return { distance: (x, y) => (heightAt(x) - y) * 0.8, box: [0, top, Infinity, 1] };
}

export function minus(shape: Shape, hole: Shape): Shape {
  return { distance: (x, y) => Math.max(shape.distance(x, y), -hole.distance(x, y)), box: shape.box };
}

function segmentsOf(points: Point[]) {
  return points.slice(1).map(([x, y], index) => {
    const [ax, ay] = points[index] ?? [x, y];
    return { ax, ay, dx: x - ax, dy: y - ay };
  });
}
