/** The CSS properties that a match may change, and what each does to a picture. Writing is taken to run left to right. */
import { SIDES } from '../imaging/matching';

export type Axis = 'x' | 'y';
export type Paint = 'background' | 'text' | 'border' | 'corners' | 'shadow' | 'picture';

export interface Longhand {
  takes: readonly ('number' | 'color' | 'keyword')[];
  /** The directions in which it moves things. */
  moves?: readonly Axis[];
  /** It moves the element's children, and not the element. */
  arranges?: boolean;
  paints?: readonly Paint[];
  /** It changes the shape or width of words. */
  setsType?: boolean;
  isInherited?: boolean;
  /** The likeliest first. */
  keywords?: readonly string[];
}

const [X, Y, BOTH] = [['x'], ['y'], ['x', 'y']] as const;
const length = (moves: readonly Axis[], more?: Partial<Longhand>): Longhand => ({
  takes: ['number'],
  moves,
  ...more,
});
const keyword = (keywords: string[], more: Partial<Longhand>): Longhand => ({
  takes: ['keyword'],
  keywords,
  ...more,
});
const TYPE = { setsType: true, isInherited: true };
const INK: Longhand = { takes: ['color'], paints: ['text', 'picture'], isInherited: true };
const CORNERS = ['top-left', 'top-right', 'bottom-right', 'bottom-left'].map(
  (corner) => `border-${corner}-radius`,
);

export const LONGHANDS = new Map<string, Longhand>([
  ...SIDES.flatMap((side): [string, Longhand][] => {
    const moves = side === 'left' || side === 'right' ? X : Y;
    return [
      [side, length(moves)],
      [`margin-${side}`, length(moves)],
      [`padding-${side}`, length(moves)],
      [`border-${side}-width`, length(moves, { paints: ['border'] })],
      [`border-${side}-color`, { takes: ['color'], paints: ['border'] }],
    ];
  }),
  ...['', 'min-', 'max-'].flatMap((bound): [string, Longhand][] => [
    [`${bound}width`, length(X)],
    [`${bound}height`, length(Y)],
  ]),
  ...CORNERS.map((corner): [string, Longhand] => [corner, { takes: ['number'], paints: ['corners'] }]),
  ['flex-basis', length(BOTH)],
  ['row-gap', length(Y, { arranges: true })],
  ['column-gap', length(X, { arranges: true })],
  ['grid-template-rows', length(Y, { arranges: true })],
  ['grid-template-columns', length(X, { arranges: true })],
  ['line-height', length(Y, { isInherited: true })],
  ['text-align', keyword(['left', 'center', 'right'], { moves: X, arranges: true, isInherited: true })],
  [
    'align-items',
    keyword(['center', 'flex-start', 'flex-end', 'baseline', 'stretch'], { moves: BOTH, arranges: true }),
  ],
  [
    'justify-content',
    keyword(['center', 'space-between', 'flex-start', 'flex-end', 'space-around', 'space-evenly'], {
      moves: BOTH,
      arranges: true,
    }),
  ],
  ['font-size', length(BOTH, TYPE)],
  ['letter-spacing', { takes: ['number'], ...TYPE }],
  ['font-weight', keyword(['400', '700', '600', '500', '300', '800', '900', '200'], TYPE)],
  ['font-style', keyword(['normal', 'italic'], TYPE)],
  ['font-family', keyword([], TYPE)],
  ['text-transform', keyword(['none', 'uppercase', 'capitalize'], TYPE)],
  // Never a fix. It hides what the mockup does not have while the rest is matched.
  ['display', keyword(['none'], {})],
  ['color', INK],
  ['fill', INK],
  ['stroke', INK],
  ['background-color', { takes: ['color'], paints: ['background', 'picture'] }],
  ['background-image', { takes: ['color'], paints: ['background', 'picture'] }],
  ['box-shadow', { takes: ['number', 'color'], paints: ['shadow'] }],
  ['text-shadow', { takes: ['number', 'color'], paints: ['text'], isInherited: true }],
  // It fades the element's children too, so they count as its elements.
  ['opacity', { takes: ['number'], paints: ['background', 'text', 'border', 'picture'], isInherited: true }],
]);

const LOGICAL: Record<string, readonly string[]> = {
  '': SIDES,
  '-block': ['top', 'bottom'],
  '-inline': ['left', 'right'],
  '-block-start': ['top'],
  '-block-end': ['bottom'],
  '-inline-start': ['left'],
  '-inline-end': ['right'],
  ...Object.fromEntries(SIDES.map((side) => [`-${side}`, [side]])),
};

/** A shorthand with one value for each side, corner or axis lists them in the order in which they are written. */
const SHORTHANDS = new Map<string, readonly string[]>([
  ...Object.entries(LOGICAL).flatMap(([suffix, sides]): [string, readonly string[]][] => {
    const each = (name: string) => sides.map((side) => name.replace('*', side));
    return [
      [`inset${suffix}`, sides],
      [`margin${suffix}`, each('margin-*')],
      [`padding${suffix}`, each('padding-*')],
      [`border${suffix}-width`, each('border-*-width')],
      [`border${suffix}-color`, each('border-*-color')],
      [`border${suffix}`, [...each('border-*-width'), ...each('border-*-color')]],
    ];
  }),
  ...['', 'min-', 'max-'].flatMap((bound): [string, string[]][] => [
    [`${bound}inline-size`, [`${bound}width`]],
    [`${bound}block-size`, [`${bound}height`]],
  ]),
  ['border-radius', CORNERS],
  ['gap', ['row-gap', 'column-gap']],
  ['grid-gap', ['row-gap', 'column-gap']],
  ['flex', ['flex-basis']],
  ['background', ['background-color', 'background-image']],
  ['font', ['font-size', 'line-height', 'font-weight', 'font-style', 'font-family']],
]);

/** Empty for a property that a match leaves alone. */
export function longhandsOf(property: string): readonly string[] {
  return SHORTHANDS.get(property) ?? (LONGHANDS.has(property) ? [property] : []);
}

export const isSided = (property: string) =>
  /^(margin|padding|inset)(-block|-inline)?$|^border-(width|color|radius)$|gap$/.test(property);

export const isVariable = (property: string) => property.startsWith('--');
