import type { Pixels, Size } from '../../types';

/** One number for each pixel, such as its brightness. */
export class Plane implements Size {
  private half: Plane | undefined;

  constructor(
    readonly width: number,
    readonly height: number,
    readonly values = new Float32Array(width * height),
  ) {}

  static brightnessOf({ width, height, rgba }: Pixels): Plane {
    const values = new Float32Array(width * height);
    for (let index = 0, at = 0; index < values.length; index++, at += 4)
      values[index] = 0.3 * (rgba[at] ?? 0) + 0.59 * (rgba[at + 1] ?? 0) + 0.11 * (rgba[at + 2] ?? 0);
    return new Plane(width, height, values);
  }

  /** Between pixels it is interpolated, and beyond the edge it is the nearest. */
  at(x: number, y: number): number {
    const { width, height, values } = this;
    const across = Math.max(0, Math.min(width - 1.001, x));
    const down = Math.max(0, Math.min(height - 1.001, y));
    const right = across - (across | 0);
    const lower = down - (down | 0);
    const index = (down | 0) * width + (across | 0);
    const above = (values[index] ?? 0) * (1 - right) + (values[index + 1] ?? 0) * right;
    const below = (values[index + width] ?? 0) * (1 - right) + (values[index + width + 1] ?? 0) * right;
    return above * (1 - lower) + below * lower;
  }

  /** By about a pixel, so that two ways of drawing a letter come out alike. */
  blurred(): Plane {
    return this.blurredAlong(1).blurredAlong(this.width);
  }

  /** `factor` is a power of two. */
  reduced(factor: number): Plane {
    if (factor === 1) return this;
    return (this.half ??= this.halved()).reduced(factor / 2);
  }

  /** How much each pixel differs from the next ones, to the right and below. */
  edges(): Plane {
    const { width, height, values } = this;
    const edges = new Plane(width, height);
    for (let index = 0; index < values.length - width; index++) {
      const here = values[index] ?? 0;
      const across = index % width === width - 1 ? 0 : Math.abs((values[index + 1] ?? 0) - here);
      edges.values[index] = Math.sqrt(across + Math.abs((values[index + width] ?? 0) - here));
    }
    return edges;
  }

  private blurredAlong(step: number): Plane {
    const { width, height, values } = this;
    const blurred = values.slice();
    for (let index = step; index < values.length - step; index++)
      blurred[index] = ((values[index - step] ?? 0) + (values[index] ?? 0) + (values[index + step] ?? 0)) / 3;
    return new Plane(width, height, blurred);
  }

  private halved(): Plane {
    const { width, values } = this;
    const half = new Plane(width >> 1, this.height >> 1);
    for (let y = 0, to = 0; y < half.height; y++) {
      for (let from = 2 * y * width, x = 0; x < half.width; x++, from += 2) {
        const above = (values[from] ?? 0) + (values[from + 1] ?? 0);
        half.values[to++] = (above + (values[from + width] ?? 0) + (values[from + width + 1] ?? 0)) / 4;
      }
    }
    return half;
  }
}
