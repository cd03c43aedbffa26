/** The words of a mark: in Inter, or with the fonts of the machine where Inter lacks a character. */
import { wholeOf } from '../geometry';
import { escapeXml, HTML_NAMESPACE, SVG_NAMESPACE } from '../svg/document';
import { ImageError, type Pixels } from '../types';
import { BrowserPort } from './browser-port';
import { boundsOf, colorAt, drawOver, WHITE } from './pixels';
import { openRaster } from './raster';
import { bundledFont, drawText, isInBundledFont, LINE_HEIGHT } from './text';

interface Label {
  text: string;
  x: number;
  y: number;
  /** Where its lines wrap. */
  width: number;
  fontSize: number;
}

/** In bold white. Gives the room that it took. */
export async function drawLabel(canvas: Pixels, label: Label): Promise<{ width: number; lineCount: number }> {
  if (isInBundledFont(label.text)) {
    const { width, lines } = await drawText([canvas], {
      ...label,
      color: WHITE,
      font: 'bold',
      align: 'left',
    });
    return { width, lineCount: lines.length };
  }
  const letters = await drawInBrowser(canvas, label).catch((error: unknown) => {
    if (error instanceof ImageError) error.subject = 'A label';
    throw error;
  });
  drawOver(canvas, letters, 0, 0);
  const ink = boundsOf(letters, (index) => colorAt(letters, index)[3] > 0) ?? {
    ...label,
    width: 0,
    height: 0,
  };
  const lineCount = Math.round((ink.y + ink.height - label.y) / (LINE_HEIGHT * label.fontSize));
  return { width: ink.x + ink.width - label.x, lineCount: Math.max(1, lineCount) };
}

/** The browser finds a font for each character, and refuses one that it has none for. */
async function drawInBrowser({ width, height }: Pixels, label: Label): Promise<Pixels> {
  const text = label.text.replace(/(?!\n)\p{Cc}/gu, ' ');
  // Japanese draws many of the characters that it shares with Chinese in its own way.
  const language = /[\p{sc=Hira}\p{sc=Kana}]/u.test(text) ? 'ja' : '';
  const style = `
    @font-face { font-family: Label; font-weight: bold; src: url(data:font/ttf;base64,${bundledFont('bold').toString('base64')}) }
    div {
      padding: ${label.y}px 0 0 ${label.x}px; width: ${label.width}px; color: white;
      font: bold ${label.fontSize}px/${LINE_HEIGHT} Label, sans-serif;
      text-align: left; white-space: pre-line; overflow-wrap: anywhere;
    }`;
  const size = `width="${width}" height="${height}"`;
  const markup =
    `<svg xmlns="${SVG_NAMESPACE}" ${size}><style>${style}</style><foreignObject ${size}>` +
    `<div xmlns="${HTML_NAMESPACE}" dir="auto" lang="${language}">${escapeXml(text)}</div></foreignObject></svg>`;
  const view = { whole: { width, height }, part: wholeOf({ width, height }) };
  const [png] = await BrowserPort.current.draw({ markup, feature: 'the fonts of this machine' }, view, [0]);
  return (await openRaster(png as Uint8Array, 'image/png')).read();
}
