/** Random drawings of the features that Easel leaves to resvg, in combinations that no set of real files has. */
import fc from 'fast-check';

const oneOf = fc.constantFrom;
const join = (...parts: (fc.Arbitrary<unknown> | string)[]) =>
  fc
    .tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part)))
    .map((all) => all.join(''));
const between = (min: number, max: number) =>
  fc.noBias(fc.integer({ min: min * 10, max: max * 10 })).map((n) => n / 10);
const some = (item: fc.Arbitrary<string>, minLength: number, maxLength: number) =>
  fc.array(item, { minLength, maxLength }).map((items) => items.join(''));
/** Each is there one time in `rarity`. */
const attributes = (rarity: number, values: Record<string, fc.Arbitrary<unknown>>) =>
  join(
    ...Object.entries(values).map(([name, value]) =>
      fc.noBias(fc.oneof({ arbitrary: fc.constant(''), weight: rarity - 1 }, join(` ${name}="`, value, '"'))),
    ),
  );

const at = between(0, 100);
const point = join(at, ' ', at, ' ');
const length = join(between(10, 60), oneOf('', '', 'px', '%', 'pt'));
const share = between(0, 1);
const percent = join(between(0, 100), '%');
const color = oneOf(
  '#e11',
  '#16a34a',
  '#2563eb80',
  'Orange',
  'rebeccapurple',
  'rgb(10%, 60%, 70%)',
  'rgba(200, 0, 200, .5)',
  'transparent',
);
const paint = fc.oneof(
  color,
  color,
  oneOf('none', 'currentColor', 'url(#linear)', 'url(#radial)', "url('#derived')"),
);
const transform = some(
  fc.oneof(
    join('translate(', between(-20, 20), ',', between(-20, 20), ') '),
    join('scale(', between(0.6, 1.5), ' ', between(0.6, 1.5), ') '),
    join('rotate(', between(-90, 90), ' 50 50) '),
    join('skewX(', between(-20, 20), ') '),
  ),
  1,
  2,
);
const style = attributes(6, {
  class: oneOf('a', 'b', 'a b'),
  style: join('fill:', paint),
  fill: paint,
  stroke: paint,
  opacity: share,
  visibility: oneOf('visible', 'visible', 'hidden'),
  'fill-opacity': share,
  'fill-rule': oneOf('evenodd', 'nonzero'),
  'stroke-opacity': share,
  'stroke-width': between(2, 8),
  'stroke-linecap': oneOf('butt', 'round', 'square'),
  'stroke-linejoin': oneOf('miter', 'round', 'bevel'),
  'stroke-miterlimit': between(1, 10),
  'stroke-dasharray': join(between(4, 20), ' ', between(4, 20)),
  'stroke-dashoffset': between(-10, 10),
  'paint-order': oneOf('stroke', 'normal'),
});
const placed = join(style, attributes(4, { transform, 'clip-path': oneOf('url(#clip)') }));
const segment = fc.oneof(
  join('L', point),
  join('H', at),
  join('C', point, point, point),
  join('S', point, point),
  join('Q', point, point),
  join('A', between(5, 60), ' ', between(5, 60), ' ', at, oneOf(' 0 0 ', ' 0 1 ', ' 10', ' 11'), point),
  oneOf('z'),
);
const shape = (more: fc.Arbitrary<string>) =>
  join(
    fc.oneof(
      join('<path d="M', point, some(segment, 1, 4), '"'),
      join(
        '<rect',
        attributes(1, { x: at, y: at, width: length, height: length }),
        attributes(3, { rx: length, ry: length }),
      ),
      join('<circle', attributes(1, { cx: at, cy: at, r: length })),
      join('<ellipse', attributes(1, { cx: at, cy: at, rx: length, ry: length })),
      join('<line', attributes(1, { x1: at, y1: at, x2: at, y2: at })),
      join(oneOf('<polygon', '<polyline'), ' points="', some(point, 3, 5), '"'),
    ),
    more,
    '/>',
  );
const use = join(
  '<use',
  attributes(1, { href: oneOf('#shape', '#group') }),
  attributes(2, { x: between(0, 30), width: length, height: length }),
  placed,
  '/>',
);
const item = fc.oneof(shape(placed), shape(placed), use);
const stops = some(
  join(
    '<stop',
    attributes(1, { offset: share, 'stop-color': color }),
    attributes(3, { 'stop-opacity': share }),
    '/>',
  ),
  1,
  3,
);
const gradient = (units: string) =>
  join(
    ` gradientUnits="${units}"`,
    attributes(3, {
      gradientTransform: oneOf('rotate(30)', 'scale(.7 1.2)'),
      spreadMethod: oneOf('pad', 'reflect', 'repeat'),
    }),
  );
const aspectRatio = oneOf('xMidYMid', 'xMinYMax meet', 'xMaxYMin slice');

const drawing = (units: string) =>
  join(
    '<svg xmlns="http://www.w3.org/2000/svg" width="200" height="200"',
    attributes(1, { viewBox: oneOf('0 0 100 100', '-10 5 125 100', '0 0 80 100') }),
    attributes(4, { preserveAspectRatio: aspectRatio, fill: paint, stroke: color, color }),
    join(' stroke-width="3"><style>.a { fill: ', paint, ' } .b, line { stroke: ', paint, ' }</style><defs>'),
    join(
      '<linearGradient id="linear"',
      gradient(units),
      attributes(2, { x1: percent, y2: percent }),
      '>',
      stops,
      '</linearGradient>',
    ),
    join(
      '<radialGradient id="radial"',
      gradient(units),
      attributes(3, { cx: percent, r: join(between(20, 80), '%') }),
      '>',
      stops,
      '</radialGradient>',
    ),
    join(
      oneOf('<linearGradient', '<radialGradient'),
      ' id="derived" href="',
      oneOf('#linear', '#radial'),
      '"',
      gradient(units),
      '/>',
    ),
    join(
      '<clipPath id="clip"',
      attributes(4, { transform }),
      '>',
      some(shape(attributes(4, { transform, 'clip-rule': oneOf('evenodd') })), 1, 2),
      '</clipPath>',
    ),
    shape(join(' id="shape"', placed)),
    join('<g id="group"', placed, '>', some(shape(placed), 1, 2), '</g></defs>'),
    some(fc.oneof(item, join('<g', placed, '>', some(item, 1, 2), '</g>')), 1, 2),
    '</svg>',
  );

/** Most that have a gradient in units of a box are for the browser, so the other kind comes more often. */
export const plainSvgs = oneOf('userSpaceOnUse', 'userSpaceOnUse', 'objectBoundingBox').chain(drawing);
