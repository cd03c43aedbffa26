/** The mean and the range of each cell of a pair, measured once and only where they are asked for. */
import { BLUENESS, CELL, levelOf, type PicturePair, REDNESS, type Side, SIDES } from './picture-pair';

const [MEAN, LOW, HIGH] = [0, 1, 2];
const FIELDS = 3;

/** A cell is named by its top left pixel. Beyond the edge it is the nearest cell. */
export class Cells {
  private readonly columns: number;
  private readonly rows: number;
  /** For each plane, the fields of both sides of each cell. They are NaN until the cell is measured. */
  private readonly planes: Float32Array[] = [];

  constructor(readonly pair: PicturePair) {
    this.columns = Math.ceil(pair.width / CELL);
    this.rows = Math.ceil(pair.height / CELL);
  }

  /** How much higher the plane is in the second picture, on average. */
  change(left: number, top: number, plane: number): number {
    const fields = this.fieldsOf(plane);
    const meanOf = (side: Side) => fields[this.startOf(fields, left, top, side, plane) + MEAN] ?? 0;
    return meanOf(1) - meanOf(0);
  }

  /** The contrast that both pictures have in the cell and, with `margin`, in the cells around it. */
  contrast(left: number, top: number, plane: number, margin = 0): number {
    return Math.min(this.range(left, top, 0, plane, margin), this.range(left, top, 1, plane, margin));
  }

  /** Where colour has an edge nearby, a lossy file smears it. */
  colorContrastAround(left: number, top: number, margin = CELL): number {
    return Math.max(this.contrast(left, top, BLUENESS, margin), this.contrast(left, top, REDNESS, margin));
  }

  range(left: number, top: number, side: Side, plane: number, margin = 0): number {
    const fields = this.fieldsOf(plane);
    let low = Infinity;
    let high = -Infinity;
    for (let y = top - margin; y <= top + margin; y += CELL) {
      for (let x = left - margin; x <= left + margin; x += CELL) {
        const start = this.startOf(fields, x, y, side, plane);
        low = Math.min(low, fields[start + LOW] ?? 0);
        high = Math.max(high, fields[start + HIGH] ?? 0);
      }
    }
    return high - low;
  }

  private fieldsOf(plane: number): Float32Array {
    return (this.planes[plane] ??= new Float32Array(this.columns * this.rows * SIDES.length * FIELDS).fill(
      NaN,
    ));
  }

  /** Where the fields of a cell are, once it is measured. */
  private startOf(fields: Float32Array, left: number, top: number, side: Side, plane: number): number {
    const column = Math.max(0, Math.min((left / CELL) | 0, this.columns - 1));
    const row = Math.max(0, Math.min((top / CELL) | 0, this.rows - 1));
    const start = ((row * this.columns + column) * SIDES.length + side) * FIELDS;
    if (Number.isNaN(fields[start])) fields.set(this.measure(column * CELL, row * CELL, side, plane), start);
    return start;
  }

  private measure(left: number, top: number, side: Side, plane: number): number[] {
    const right = Math.min(left + CELL, this.pair.width);
    const bottom = Math.min(top + CELL, this.pair.height);
    let sum = 0;
    let low = Infinity;
    let high = -Infinity;
    const { values, width } = this.pair.picture(side);
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) {
        const level = levelOf(values[y * width + x] ?? 0, plane);
        sum += level;
        if (level < low) low = level;
        if (level > high) high = level;
      }
    }
    return [sum / ((right - left) * (bottom - top)), low, high];
  }
}
