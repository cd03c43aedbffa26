export interface Figure {
  name: string;
  value: number;
  unit: string;
  /** The target, where there is one. */
  atMost?: number;
}

export const MB = 1_000_000;
export const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
export const median = (numbers: number[]) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
