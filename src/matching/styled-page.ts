/** An open page whose declarations can be given other values, to see what it would look like. */
import type { JSHandle, Page } from 'puppeteer-core';
import * as z from 'zod';
import type { PageSheets } from '../browser/style-sheets';
import type { Color, Region } from '../imaging/types';
import { type Declaration, Declarations, type Values, valueIn } from './declarations';
import { PAGE_SCRIPT } from './page-script';
import { LONGHANDS } from './properties';

const rect = z
  .tuple([z.number(), z.number(), z.number(), z.number()])
  .transform(([x, y, width, height]): Region => ({ x, y, width, height }));

/** What each function of the page script answers. */
const ANSWERS = {
  inventory: z.object({
    /** `start`, `end` and `position` count through the page, so an element holds all that lies between its two. */
    elements: z.array(
      z.object({
        parent: z.number(),
        start: z.number(),
        end: z.number(),
        tag: z.string(),
        classes: z.string(),
        style: z.string(),
        fontSize: z.number(),
        display: z.string(),
      }),
    ),
    spans: z.array(
      z.object({
        element: z.number(),
        kind: z.enum(['words', 'field', 'icon', 'photo']),
        position: z.number(),
      }),
    ),
    families: z.array(z.string()),
  }),
  cascade: z.object({
    winners: z.array(z.array(z.record(z.string(), z.number()))),
    blocks: z.array(z.number()),
  }),
  selectors: z.array(z.string().nullable()),
  computed: z.array(z.string()),
  describe: z.array(
    z.object({
      selector: z.string(),
      tag: z.string(),
      attributes: z.record(z.string(), z.string()),
      text: z.string(),
      among: z.object({ index: z.number(), count: z.number() }),
    }),
  ),
  colors: z.array(z.tuple([z.number(), z.number(), z.number(), z.number()]).nullable()),
  layouts: z.array(z.array(rect.nullable())),
  /** Null for an element that does not show. `shadow` is how far it reaches, and `ink` where text or an icon is. */
  looks: z.array(
    z
      .object({
        hasBackground: z.boolean(),
        isPicture: z.boolean(),
        isRaised: z.boolean(),
        borders: z.array(z.number()),
        radius: z.number(),
        shadow: z.number(),
        ink: z.array(rect),
      })
      .nullable(),
  ),
};

type Answer<Name extends keyof typeof ANSWERS> = z.infer<(typeof ANSWERS)[Name]>;
type Script = JSHandle<Record<keyof typeof ANSWERS, (argument: unknown) => unknown>>;

export type Inventory = Answer<'inventory'>;
export type Look = Answer<'looks'>[number];
export type ElementFacts = Answer<'describe'>[number];
/** The boxes of the elements, and after them those of the spans. Null for one that is not laid out. */
export type Layout = (Region | null)[];

/** By longhand or variable. */
export type Winners = ReadonlyMap<string, Declaration>;

export class StyledPage {
  private shown: Values = new Map();

  private constructor(
    private readonly script: Script,
    readonly inventory: Inventory,
    readonly declarations: Declarations,
    /** For each element: its own, and then those of each of its pseudo-elements. */
    readonly winners: Winners[][],
    /** Those of a sheet that the page may not read are missing. */
    private readonly blocks: ReadonlySet<number | string>,
  ) {}

  /** Knows the elements in `area` of the page, and those that hold them. */
  static async open(page: Page, { sheets, live }: PageSheets, area: Region) {
    const start = (await page.evaluateHandle(PAGE_SCRIPT)) as JSHandle<(...given: unknown[]) => unknown>;
    const script = (await start.evaluateHandle((run, ...given) => run(...given), live, area)) as Script;
    const inventory = await call(script, 'inventory');
    const declarations = new Declarations();
    const { winners, blocks } = await call(script, 'cascade', {
      sheets: sheets.map((sheet) => ({ markers: declarations.addSheet(sheet), live: sheet.live })),
      attributes: inventory.elements.flatMap(({ style }, element) =>
        style.includes(':') ? { element, markers: declarations.addAttribute(element, style) } : [],
      ),
      longhands: [...LONGHANDS.keys()],
      uninherited: [...LONGHANDS].flatMap(([name, { isInherited }]) => (isInherited ? [] : name)),
      variablesOf: Object.fromEntries(
        declarations.all.flatMap(({ id, value }) =>
          value.includes('var(') ? [[id, variablesIn(value)]] : [],
        ),
      ),
    });
    const resolve = (ids: Record<string, number>): Winners =>
      new Map(
        Object.entries(ids).flatMap(([name, id]) =>
          declarations.all[id] ? [[name, declarations.all[id]]] : [],
        ),
      );
    const resolved = winners.map((styles) => styles.map(resolve));
    return new StyledPage(script, inventory, declarations, resolved, new Set(blocks));
  }

  /** In pixels. The root is element 0. */
  fontSizeOf(element: number): number {
    return this.inventory.elements[element]?.fontSize ?? 16;
  }

  canChange({ block }: Declaration): boolean {
    return typeof block === 'string' || this.blocks.has(block);
  }

  /** The layout with each of these, in the page's coordinates. The page is left showing the last. */
  layouts(each: Values[]): Promise<Layout[]> {
    return call(
      this.script,
      'layouts',
      each.map((values) => this.writesFor(values)),
    );
  }

  /** Of the page as it shows now. */
  looks(): Promise<Look[]> {
    return call(this.script, 'looks');
  }

  async computed(values: Values, wanted: [element: number, property: string][]): Promise<string[]> {
    await this.layouts([values]);
    return call(this.script, 'computed', wanted);
  }

  /** For each group of elements, one that matches them and no others. Null where that would be too long. */
  selectors(groups: number[][]): Promise<(string | null)[]> {
    return call(this.script, 'selectors', groups);
  }

  describe(elements: number[]): Promise<ElementFacts[]> {
    return call(this.script, 'describe', elements);
  }

  /** As the browser reads each. Null for text that is no colour. */
  colors(texts: string[]): Promise<(Color | null)[]> {
    return call(this.script, 'colors', texts);
  }

  private writesFor(values: Values) {
    const changed = [...new Set([...this.shown.keys(), ...values.keys()])].filter(
      (declaration) => this.shown.get(declaration) !== values.get(declaration),
    );
    this.shown = values;
    return changed
      .flatMap((declaration) => [declaration, ...declaration.overriders])
      .map((declaration) => {
        const isAbsent = declaration.origin.type === 'added' && !values.has(declaration);
        const { block, property, isImportant } = declaration;
        return [block, property, isAbsent ? '' : valueIn(values, declaration), isImportant];
      });
  }
}

export function variablesIn(value: string): string[] {
  return [...value.matchAll(/var\(\s*(--[^\s,)]+)/g)].flatMap(([, name]) => name ?? []);
}

async function call<Name extends keyof typeof ANSWERS>(script: Script, name: Name, argument?: unknown) {
  const answer = await script.evaluate((functions, which, given) => functions[which](given), name, argument);
  return ANSWERS[name].parse(answer) as Answer<Name>;
}
