import {
  circle,
  type Colour,
  minus,
  mix,
  type Point,
  polygon,
  rectangle,
  type Shape,
  stroke,
} from './canvas';
import { COLOURS, type Subject } from './scene';

const { black, blue, brown, gold, green, orange, pink, red, teal, white, yellow } = COLOURS;

/** Layers, back to front, inside a square from -1 to 1. A figure that stands has its feet at y = 1. */
type Figure = (colour?: Colour) => [Shape, Colour][];

const shade = (colour: Colour) => mix(colour, black, 0.2);
const points = (...values: number[]) =>
  Array.from({ length: values.length / 2 }, (_, i): Point => [values[2 * i] ?? 0, values[2 * i + 1] ?? 0]);
const outline = (...values: number[]) => polygon(points(...values));
const line = (radius: number, ...values: number[]) => stroke(points(...values), radius);
const around = (count: number, at: (angle: number, index: number) => Point) =>
  Array.from({ length: count }, (_, index) => at((index / count) * 2 * Math.PI, index));

export const FIGURES = {
  sun: (colour = yellow) => [[circle([0, 0], 0.8), colour]],
  moon: (colour = white) => [[minus(circle([0, 0], 0.8), circle([0.4, -0.25], 0.7)), colour]],
  clouds: (colour = white) => [
    [line(0.2, -0.75, 0.2, 0.75, 0.2), colour],
    [circle([-0.28, -0.02], 0.38), colour],
    [circle([0.28, 0.06], 0.29), colour],
  ],
  tree: (colour = mix(green, teal, 0.3)) => [
    [rectangle([-0.08, 0.6], [0.08, 1]), brown],
    [outline(0, -0.3, 0.62, 0.72, -0.62, 0.72), shade(shade(colour))],
    [outline(0, -0.65, 0.5, 0.25, -0.5, 0.25), shade(colour)],
    [outline(0, -1, 0.36, -0.22, -0.36, -0.22), colour],
  ],
  house: (colour = red) => [
    [rectangle([0.35, -0.6], [0.55, 0]), shade(brown)],
    [rectangle([-0.75, 0], [0.75, 1]), colour],
    [outline(0, -0.72, 0.98, 0.08, -0.98, 0.08), mix(colour, black, 0.7)],
    [rectangle([-0.5, 0.4], [-0.15, 1]), white],
    [rectangle([0.12, 0.35], [0.52, 0.7]), yellow],
  ],
  boat: (colour = red) => [
    [outline(-0.04, -1, -0.04, 0.55, -0.8, 0.55), white],
    [outline(0.06, -0.7, 0.65, 0.55, 0.06, 0.55), mix(white, colour, 0.35)],
    [line(0.025, 0, -1, 0, 0.7), shade(brown)],
    [outline(-0.9, 0.66, 0.9, 0.66, 0.58, 1, -0.62, 1), colour],
  ],
  lighthouse: (colour = red) => [
    [outline(-0.6, 0.86, 0.5, 0.84, 0.9, 1.04, -0.9, 1.04), mix(black, brown, 0.3)],
    [outline(-0.18, -0.5, 0.18, -0.5, 0.32, 0.9, -0.32, 0.9), white],
    [outline(-0.2, -0.3, 0.2, -0.3, 0.23, 0, -0.23, 0), colour],
    [outline(-0.26, 0.3, 0.26, 0.3, 0.29, 0.6, -0.29, 0.6), colour],
    [rectangle([-0.14, -0.76], [0.14, -0.5]), yellow],
    [line(0.03, -0.25, -0.5, 0.25, -0.5), black],
    [outline(0, -1, 0.24, -0.75, -0.24, -0.75), shade(colour)],
  ],
  fox: (colour = orange) => [
    [line(0.2, 0.2, 0.8, 0.62, 0.7, 0.76, 0.4), shade(colour)],
    [circle([0.77, 0.36], 0.2), white],
    [outline(-0.2, -0.1, 0.2, -0.1, 0.48, 1, -0.48, 1), colour],
    [outline(-0.2, 0.05, 0.2, 0.05, 0, 0.75), white],
    [outline(-0.5, -0.95, -0.18, -0.62, 0.18, -0.62, 0.5, -0.95, 0.6, -0.25, 0, 0.16, -0.6, -0.25), colour],
    [outline(-0.6, -0.25, -0.16, -0.2, 0, 0.08, 0.16, -0.2, 0.6, -0.25, 0, 0.17), white],
    ...points(-0.22, -0.33, 0.22, -0.33, 0, 0.11).map((at): [Shape, Colour] => [circle(at, 0.055), black]),
  ],
  /** Sized to sit on the fox. */
  scarf: (colour = red) => [
    [line(0.08, 0.16, 0.24, 0.26, 0.62), shade(colour)],
    [line(0.08, -0.29, 0.12, -0.12, 0.24, 0.12, 0.24, 0.29, 0.12), colour],
  ],
  flower: (colour = pink) => [
    [line(0.04, 0, -0.3, 0, 1), shade(green)],
    [line(0.08, 0.08, 0.62, 0.36, 0.38), shade(green)],
    ...around(6, (angle) => [0.38 * Math.sin(angle), 0.38 * Math.cos(angle) - 0.35]).map(
      (at): [Shape, Colour] => [circle(at, 0.24), colour],
    ),
    [circle([0, -0.35], 0.22), gold],
  ],
  balloon: (colour = red) => [
    [line(0.012, -0.2, 0.45, -0.12, 0.8, 0.12, 0.8, 0.2, 0.45), black],
    [rectangle([-0.15, 0.76], [0.15, 1]), brown],
    [outline(-0.5, 0.05, 0.5, 0.05, 0.18, 0.52, -0.18, 0.52), shade(colour)],
    [circle([0, -0.36], 0.64), colour],
    [minus(circle([0, -0.36], 0.52), circle([0.1, -0.28], 0.56)), mix(colour, white, 0.5)],
  ],
  star: (colour = yellow) => {
    const tip = (angle: number, index: number): Point => {
      const radius = index % 2 ? 0.43 : 1;
      return [radius * Math.sin(angle), -radius * Math.cos(angle)];
    };
    return [[polygon(around(10, tip)), colour]];
  },
  heart: (colour = red) => [
    [outline(0, -0.4, 0.75, 0.04, 0, 0.82, -0.75, 0.04), colour],
    [circle([-0.4, -0.31], 0.495), colour],
    [circle([0.4, -0.31], 0.495), colour],
  ],
  circle: (colour = blue) => [[circle([0, 0], 0.85), colour]],
  square: (colour = teal) => [[rectangle([-0.75, -0.75], [0.75, 0.75]), colour]],
} satisfies Partial<Record<Subject, Figure>>;

export type FigureName = keyof typeof FIGURES;

/** The letters, two units high and centred on the origin. */
export const DEMO_MARK: [Shape, Colour][] = [
  [line(2, -4.2, 0, 4.2, 0), black],
  ...[
    [-4.3, -1, -3.5, -1, -2.8, -0.4, -2.8, 0.4, -3.5, 1, -4.3, 1, -4.3, -1],
    [-0.8, -1, -2, -1, -2, 0, -1, 0, -2, 0, -2, 1, -0.8, 1],
    [0, 1, 0, -1, 0.9, 0.4, 1.8, -1, 1.8, 1],
    around(13, (_, i) => [3.5 + 0.85 * Math.sin((i * Math.PI) / 6), Math.cos((i * Math.PI) / 6)]).flat(),
  ].map((letter): [Shape, Colour] => [line(0.18, ...letter), white]),
];
