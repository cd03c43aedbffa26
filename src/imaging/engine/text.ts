/** Text as outlines: the font lays it out, and only numbers reach the SVG that draws it. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import createBidi from 'bidi-js';
import { create, type Font } from 'fontkit';
import { asBuffer } from '../bytes';
import { nameCharacters } from '../characters';
import { overlap } from '../geometry';
import { ImageError, type Region, type TextLayer } from '../types';
import type { Frames } from './encode';
import { drawOver } from './pixels';
import { drawMarkup } from './svg';

export const LINE_HEIGHT = 1.2;
const ALIGNED_AT = { left: 0, center: 0.5, right: 1 };
const bidi = createBidi();

/** Draws into each frame, and says where the text lies. */
export async function drawText(frames: Frames, layer: TextLayer): Promise<Region & { lines: string[] }> {
  const [canvas] = frames;
  const { x, y, fontSize, color, align } = layer;
  const text = layer.text.normalize('NFC').replaceAll('\t', '    ');
  const font = openFont(layer.font, text);
  const scale = fontSize / font.unitsPerEm;
  const widthOf = (line: string) =>
    runsOf(font, line).reduce((sum, run) => sum + run.advanceWidth, 0) * scale;

  const share = ALIGNED_AT[align];
  const anchor = x + (layer.width ?? 0) * share;
  const toEdges = { left: canvas.width - x, center: 2 * Math.min(x, canvas.width - x), right: x }[align];
  const room = layer.width ?? (toEdges >= fontSize ? toEdges : Infinity);
  const lines = text
    .split(/\r\n?|\n/)
    .flatMap((paragraph) => wrap(paragraph, (line) => widthOf(line) <= room));

  const lineHeight = fontSize * LINE_HEIGHT;
  const firstBaseline = y + (lineHeight + (font.ascent + font.descent) * scale) / 2;
  const outlines = lines.map((line, index) => {
    const [left, baseline] = [anchor - widthOf(line) * share, Math.round(firstBaseline + index * lineHeight)];
    return `<g transform="translate(${left} ${baseline}) scale(${scale} ${-scale})">${outlineOf(font, line)}</g>`;
  });
  const width = Math.ceil(Math.max(...lines.map(widthOf)));
  const box = {
    x: Math.round(anchor - width * share),
    y,
    width,
    height: Math.ceil(lines.length * lineHeight),
  };

  // Glyphs may reach out of their box.
  const part = overlap(
    { x: 0, y: y - fontSize, width: canvas.width, height: box.height + 2 * fontSize },
    canvas,
  );
  if (part) {
    const frame = `width="${part.width}" height="${part.height}" viewBox="0 ${part.y} ${part.width} ${part.height}"`;
    const paint = `fill="rgb(${color.slice(0, 3).join()})" opacity="${color[3] / 255}"`;
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${frame}><g ${paint}>${outlines.join('')}</g></svg>`;
    const letters = await drawMarkup(svg);
    for (const frame of frames) drawOver(frame, letters, 0, part.y);
  }
  return { ...box, lines };
}

/** The build puts them beside the worker. */
const BUNDLED_FONTS = { regular: 'Inter_400Regular.ttf', bold: 'Inter_700Bold.ttf' };
const NEEDS_NO_GLYPH = /[\r\n\p{Default_Ignorable_Code_Point}]/u;

export const bundledFont = (weight: keyof typeof BUNDLED_FONTS): Buffer =>
  readFileSync(join(__dirname, BUNDLED_FONTS[weight]));

export const isInBundledFont = (text: string): boolean =>
  missingFrom(openFont('bold', ''), text.normalize('NFC')).length === 0;

function missingFrom(font: Font | undefined, text: string): string[] {
  return [...new Set(text)].filter((each) => !NEEDS_NO_GLYPH.test(each) && !canDraw(font, each));
}

/** Throws unless the font can draw all of `text`. */
function openFont(wanted: TextLayer['font'], text: string): Font {
  const isBundled = typeof wanted === 'string';
  const subject = `The font ${isBundled ? 'Inter' : wanted.label}`;
  let font: Font | undefined;
  let missing: string[];
  try {
    const file = create(isBundled ? bundledFont(wanted) : asBuffer(wanted.bytes));
    font = 'fonts' in file ? file.fonts[0] : file;
    missing = missingFrom(font, text);
  } catch (cause) {
    throw new ImageError('is damaged, or is not a TTF, OTF, WOFF or WOFF2 file', { subject, cause });
  }
  if (font && missing.length === 0) return font;
  const advice = 'Change the text, or give `font` a font file of the folder that has them';
  throw new ImageError(`has no glyph for ${nameCharacters(missing)}. ${advice}`, { subject });
}

/** A colour emoji is a bitmap or layers, and has no outline. */
function canDraw(font: Font | undefined, character: string): boolean {
  const code = character.codePointAt(0) ?? 0;
  if (!font?.hasGlyphForCodePoint(code)) return false;
  return /\s/.test(character) || Boolean(font.glyphForCodePoint(code).path.toSVG());
}

/** A line may end after a space or a hyphen, and between the characters of Chinese and Japanese. */
const BREAKS =
  /(?<= )(?! )|(?<=\p{L}[-–—])(?=\p{L})|(?<=[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}、。，！？])(?=[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}])/u;

/** A word that is too long for any line is broken between its letters. */
function wrap(paragraph: string, fits: (line: string) => boolean): string[] {
  const lettersOf = (word: string) =>
    Array.from(new Intl.Segmenter().segment(word), ({ segment }) => segment);
  const pieces = paragraph.split(BREAKS).flatMap((word) => (fits(word.trimEnd()) ? word : lettersOf(word)));
  const lines: string[] = [];
  let line = '';
  for (const piece of pieces) {
    if (line !== '' && !fits((line + piece).trimEnd())) {
      lines.push(line.trimEnd());
      line = '';
    }
    line += piece;
  }
  return [...lines, line.trimEnd()];
}

/** From left to right, each in one direction. */
function runsOf(font: Font, line: string) {
  const embedding = bidi.getEmbeddingLevels(line);
  const runs: { from: number; to: number; level: number }[] = [];
  for (const index of bidi.getReorderedIndices(line, embedding)) {
    const level = embedding.levels[index] ?? 0;
    const run = runs.at(-1);
    if (run?.level !== level) runs.push({ from: index, to: index + 1, level });
    else [run.from, run.to] = [Math.min(run.from, index), Math.max(run.to, index + 1)];
  }
  return runs.map(({ from, to, level }) =>
    font.layout(line.slice(from, to), undefined, undefined, undefined, level % 2 ? 'rtl' : 'ltr'),
  );
}

/** In the font's units. */
function outlineOf(font: Font, line: string): string {
  let pen = 0;
  const paths = runsOf(font, line).flatMap(({ glyphs, positions }) =>
    glyphs.map((glyph, index) => {
      const { xAdvance = 0, xOffset = 0, yOffset = 0 } = positions[index] ?? {};
      const path = `<path transform="translate(${pen + xOffset} ${yOffset})" d="${glyph.path.toSVG()}"/>`;
      pen += xAdvance;
      return path;
    }),
  );
  return paths.join('');
}
