/** Which element each part of a capture shows. It is taken with the picture, since the page is closed when a user points. */
import * as z from 'zod';
import { oneLine, sliceWhole } from '../base/text';
import { magnified, overlap, scaled } from '../imaging/geometry';
import type { Region } from '../imaging/types';
import { LIST_ELEMENTS, MAX_ELEMENTS, MAX_RULES_EACH, MAX_WORDS } from './element-scripts';
import { callOn } from './in-page';
import type { OpenPage } from './open-page';
import type { Picture } from './picture';
import { servedSheets } from './served-sheets';
import { liveSheetsOf, type PageSheet } from './style-sheets';

export interface MappedElement {
  /** ` >>> ` leads into a frame or a shadow root, as in a target. */
  selector: string;
  tag: string;
  /** With utility classes, these are what styles it. */
  classes: string;
  /** The start of the text that the picture shows in it. */
  text: string;
  /** In CSS pixels, from the page's top left. */
  pageBox: Region;
  /** The part of it that shows, in the picture's pixels. */
  box: Region;
  /** The index of the nearest one around it. */
  parent?: number;
  /** A higher one is painted later. */
  layer: number;
  /** It has a background or is a picture, so it hides what is under it. */
  isSolid: boolean;
  /** Indexes of the rules that match it, the last in the cascade first. */
  rules: number[];
}

/** The `nth` rule of its sheet with this selector, from 0. That of a nested rule is `OUTER{INNER`. */
export interface MappedRule {
  sheet: number;
  selector: string;
  nth: number;
}

/** One look at a page. All its text is the page's own, and so is not to be trusted. */
export interface PageElements {
  /** The picture's pixels for each CSS pixel. */
  scale: number;
  /** In the page's order, so each comes after its parent. */
  elements: MappedElement[];
  rules: MappedRule[];
  /** Reading them takes a capture little time. Parsing them waits until a user asks about an element. */
  sheets: PageSheet[];
}

const MAX_TEXT = 160;
const MAX_SELECTOR = 500;
/** A secret that is cut in two would not be recognised, so a text is cut only once they are out of this much of it. */
const SEARCHED_TEXT = 4000;
const MAX_SHEETS_LENGTH = 4_000_000;

const index = z.int().min(0);
const region = z.object({ x: z.number(), y: z.number(), width: z.number(), height: z.number() });
const listSchema = z.object({
  words: z.string().max(MAX_WORDS),
  rules: z.array(z.object({ live: index, selector: z.string(), nth: index })),
  elements: z
    .array(
      z.object({
        selector: z.string(),
        tag: z.string(),
        classes: z.string(),
        box: region,
        part: region,
        start: index,
        end: index,
        parent: index.optional(),
        layer: index,
        isSolid: z.boolean(),
        rules: z.array(index).max(MAX_RULES_EACH),
      }),
    )
    .max(MAX_ELEMENTS),
});

/** Call it while the page stands as it was photographed. `hide` takes the secrets out of all texts in a value. */
export async function mapElements(
  { page, log }: OpenPage,
  { shown, scale, covered }: Picture,
  hide: <T>(texts: T) => T,
): Promise<PageElements> {
  const allSheets = await liveSheetsOf(page);
  const onPage = covered.map((box) => movedBy(magnified(box, 1 / scale), shown));
  const json = await callOn(allSheets, LIST_ELEMENTS, shown, onPage);
  const { words, elements, rules } = listSchema.parse(JSON.parse(String(json)));

  const inPicture = (part: Region) => {
    const box = magnified(movedBy(part, { x: -shown.x, y: -shown.y }), scale);
    // A hairline keeps a pixel at a small scale.
    const seen = { ...box, width: Math.max(1, box.width), height: Math.max(1, box.height) };
    return overlap(seen, scaled(shown, scale)) ?? { x: 0, y: 0, width: 1, height: 1 };
  };
  const sheets = withinLimit(await servedSheets(log, allSheets, [...new Set(rules.map(({ live }) => live))]));
  const withText = elements.map(({ start, end, ...element }) => ({
    ...element,
    text: words.slice(start, Math.min(end, start + SEARCHED_TEXT)),
  }));
  return {
    scale,
    // That of a <style> is the page's own address.
    sheets: sheets.map((sheet) => ({ ...sheet, url: sheet.url && hide(sheet.url) })),
    rules: rules.map(({ live, selector, nth }) => ({
      sheet: sheets.findIndex((sheet) => sheet.live === live),
      selector: selector.slice(0, SEARCHED_TEXT),
      nth,
    })),
    elements: hide(withText).map(({ selector, tag, classes, text, box, part, ...rest }) => ({
      ...rest,
      selector: line(selector, MAX_SELECTOR),
      tag: line(tag, MAX_TEXT),
      classes: line(classes, MAX_SELECTOR),
      text: line(text, MAX_TEXT),
      pageBox: { x: Math.round(box.x), y: Math.round(box.y), ...scaled(box, 1) },
      box: inPicture(part),
    })),
  };
}

/** It counts characters, since cutting by bytes would be slow for thousands of texts. */
function line(text: string, length: number): string {
  const whole = oneLine(text, Infinity);
  return whole.length > length ? `${sliceWhole(whole, 0, length)}…` : whole;
}

function movedBy(box: Region, { x, y }: Pick<Region, 'x' | 'y'>): Region {
  return { ...box, x: box.x + x, y: box.y + y };
}

/** The shortest first, since a project's own sheets are seldom the largest. */
function withinLimit(sheets: PageSheet[]): PageSheet[] {
  let length = 0;
  return sheets
    .toSorted((a, b) => a.text.length - b.text.length)
    .filter(({ text }) => (length += text.length) <= MAX_SHEETS_LENGTH);
}
