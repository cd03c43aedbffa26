import type { Pixels, Size } from '../../imaging/types';
import { below, Canvas, circle, type Colour, mix, type Point, type Shape, stroke } from './canvas';
import { DEMO_MARK, type FigureName, FIGURES } from './figures';
import { COLOURS, type Scene, type Subject } from './scene';

const LIGHT = {
  day: { top: [92, 164, 232], horizon: [214, 236, 246], gloom: 0 },
  dusk: { top: [78, 66, 140], horizon: [255, 186, 122], gloom: 0.35 },
  night: { top: [12, 18, 48], horizon: [56, 74, 130], gloom: 0.68 },
} satisfies Record<Scene['time'], { top: Colour; horizon: Colour; gloom: number }>;

const HORIZON = 0.66;
const BACKDROP: Subject[] = ['sky', 'sun', 'moon', 'clouds', 'mountains', 'sea'];
const FLOATING: Subject[] = ['balloon', 'star', 'heart', 'circle', 'square'];

const isFigure = (subject: Subject): subject is FigureName => subject in FIGURES;

/** With `transparent` there is no landscape, only the figures. */
export function paintScene(scene: Scene, size: Size, transparent: boolean): Pixels {
  const canvas = new Canvas(size);
  if (!transparent) paintLandscape(canvas, scene);

  const figures = scene.things.flatMap(({ subject, colour }) =>
    isFigure(subject) && (transparent || !BACKDROP.includes(subject)) ? [{ subject, colour }] : [],
  );
  const hasFox = figures.some(({ subject }) => subject === 'fox');
  const scarfAt = figures.findIndex(({ subject }) => subject === 'scarf');
  const [scarf] = hasFox && scarfAt >= 0 ? figures.splice(scarfAt, 1) : [];
  if (transparent && figures.length === 0) figures.push({ subject: 'star', colour: scene.things[0]?.colour });
  // Last to first, so that the main subject is in the middle and in front.
  for (const [index, { subject, colour }] of [...figures.entries()].reverse()) {
    const side = (index % 2 ? 1 : -1) * Math.ceil(index / 2);
    const x = canvas.aspect * (0.5 + side / Math.max(3.6, figures.length + 1));
    const scale = Math.min(1, canvas.aspect) * (index > 0 ? 0.16 : transparent ? 0.36 : 0.24);
    const y = transparent ? 0.5 : FLOATING.includes(subject) ? 0.42 : (index > 0 ? 0.88 : 0.91) - scale;
    place(canvas, FIGURES[subject](colour && COLOURS[colour]), [x, y], scale);
    if (scarf && subject === 'fox')
      place(canvas, FIGURES.scarf(scarf.colour && COLOURS[scarf.colour]), [x, y], scale);
  }
  const unit = 0.016 * Math.min(1, canvas.aspect);
  place(canvas, DEMO_MARK, [canvas.aspect - 8 * unit, 1 - 3.8 * unit], unit);
  return canvas.pixels();
}

function paintLandscape(canvas: Canvas, { seed, time, things }: Scene): void {
  const find = (wanted: Subject) => things.find(({ subject }) => subject === wanted);
  const colourOf = (subject: Subject) => {
    const name = find(subject)?.colour;
    return name && COLOURS[name];
  };
  /** The same for one seed and `salt` whatever else is drawn, so that an edit moves nothing. */
  const random = (salt: number) => Math.abs(Math.sin((seed % 100_003) + salt * 12.9898) * 43_758.5453) % 1;
  const { aspect } = canvas;
  const { horizon, gloom } = LIGHT[time];
  const top = colourOf('sky') ?? LIGHT[time].top;
  const lit = (colour: Colour) => mix(colour, mix(top, COLOURS.black, 0.4), gloom);

  canvas.fill(
    below(() => -1, 0),
    (y) => mix(top, horizon, y / HORIZON),
  );
  for (let star = 0; time === 'night' && star < 70; star++) {
    const at: Point = [random(100 + star) * aspect, random(200 + star) * HORIZON];
    canvas.fill(circle(at, 0.001 + 0.002 * random(300 + star)), COLOURS.white, { opacity: 0.8 });
  }
  const light = time === 'night' ? 'moon' : 'sun';
  const lightAt: Point = [
    aspect * (random(1) < 0.5 ? 0.16 + random(2) * 0.1 : 0.74 + random(2) * 0.1),
    time === 'dusk' ? 0.4 : 0.2,
  ];
  const shine =
    colourOf(light) ?? (time === 'night' ? COLOURS.white : mix(COLOURS.yellow, COLOURS.white, 0.35));
  canvas.fill(circle(lightAt, 0.12), shine, { opacity: time === 'night' ? 0.15 : 0.5, blur: 0.3 });
  place(canvas, FIGURES[light](shine), lightAt, 0.1);
  for (let cloud = 0; find('clouds') && cloud < 3; cloud++) {
    const at: Point = [
      (aspect * (cloud + 0.2 + random(10 + cloud) * 0.6)) / 3,
      0.12 + random(20 + cloud) * 0.2,
    ];
    place(canvas, FIGURES.clouds(lit(colourOf('clouds') ?? COLOURS.white)), at, 0.13);
  }

  for (let range = 0; find('mountains') && range < 2; range++) {
    const rock = mix(lit(colourOf('mountains') ?? [84, 98, 150]), horizon, range ? 0.1 : 0.45);
    const zigzag = (x: number, salt: number) => Math.abs(((x + random(salt + range) * 2) % 2) - 1);
    const ridge = (x: number) =>
      0.3 + range * 0.12 + 0.2 * zigzag(x * (2.7 + range), 30) + 0.05 * zigzag(x * 7.3, 40);
    canvas.fill(below(ridge, 0.3), (y) => mix(rock, horizon, (y - 0.4) * 1.1));
  }

  const atSea = find('sea') ?? find('boat') ?? find('lighthouse');
  if (atSea) {
    const water = lit(colourOf('sea') ?? [32, 112, 170]);
    canvas.fill(
      below(() => HORIZON, HORIZON),
      (y) => mix(mix(water, horizon, 0.4), water, (y - HORIZON) * 4),
    );
    for (let ripple = 0; ripple < 9; ripple++) {
      const [x, y] = [lightAt[0] + (random(50 + ripple) - 0.5) * 0.08, HORIZON + 0.02 + ripple * 0.026];
      const half = 0.02 + random(60 + ripple) * 0.05;
      canvas.fill(
        stroke(
          [
            [x - half, y],
            [x + half, y],
          ],
          0.003,
        ),
        shine,
        { opacity: 0.6 - ripple * 0.05 },
      );
    }
  }
  const needsLand = things.some(({ subject }) => ['tree', 'house', 'fox', 'flower'].includes(subject));
  for (let hill = atSea ? 2 : 0; hill < 3 && (!atSea || needsLand); hill++) {
    const level = HORIZON + hill * 0.08;
    const slope = (x: number) => level + 0.03 * Math.sin(x * (3.1 + hill * 0.7) + random(70 + hill) * 7);
    canvas.fill(below(slope, level - 0.03), mix(lit([104, 172, 104]), horizon, 0.4 - hill * 0.18));
  }
}

function place(canvas: Canvas, layers: [Shape, Colour][], [cx, cy]: Point, scale: number): void {
  for (const [{ distance, box }, colour] of layers) {
    const placed: Shape = {
      distance: (x, y) => distance((x - cx) / scale, (y - cy) / scale) * scale,
      box: [cx + box[0] * scale, cy + box[1] * scale, cx + box[2] * scale, cy + box[3] * scale],
    };
    canvas.fill(placed, colour);
  }
}
