import { t } from '@vscode/l10n';
import { useEffect, useState } from 'preact/hooks';
import { hexOf } from '../../imaging/color';
import { Icon } from '../controls';
import type { Box, Size } from '../viewer-protocol';
import { clamp, placed, type Point, type View } from './geometry';
import { post } from './messages';
import type { Probe } from './stage';

/** How far an arrow moves it, in pixels of the screen. */
const STEP = 10;

interface Sampled {
  name: string;
  uri: string;
  /** How much of the frame it covers, from the top left. */
  share: Size;
}

interface Eyedropper {
  pixel: Point | undefined;
  /** Of each picture that reaches that pixel. */
  colors: { name: string; hex: string }[];
  /** What went to the clipboard last. */
  copied: string | undefined;
  copy: (hex: string) => void;
  probe: Probe;
}

/** Reads `pictures`, which lie over each other in a frame of `size`. It is off while there are none. */
export function useEyedropper(
  pictures: Sampled[],
  size: Size,
  view: View,
  reveal: (box: Box) => void,
): Eyedropper | undefined {
  const images = useReadable(pictures.map(({ uri }) => uri));
  const [hovered, setHovered] = useState<Point>();
  const [picked, setPicked] = useState<Point>();
  const [copied, setCopied] = useState<string>();
  if (pictures.length === 0) return undefined;

  const pixelAt = (point: Point | undefined) =>
    point && point.x >= 0 && point.y >= 0 && point.x < size.width && point.y < size.height
      ? { x: Math.floor(point.x), y: Math.floor(point.y) }
      : undefined;
  const colorsAt = (at: Point | undefined, from = pictures) =>
    from.flatMap(({ name, uri, share }) => {
      const image = images.get(uri);
      const drawn = {
        width: Math.round(size.width * share.width),
        height: Math.round(size.height * share.height),
      };
      return at && image && at.x < drawn.width && at.y < drawn.height
        ? { name, hex: sample(image, drawn, at) }
        : [];
    });
  const copy = (hex: string) => {
    post({ type: 'copy', text: hex });
    setCopied(hex);
  };
  const pick = (at: Point | undefined, from = pictures) => {
    const [color] = colorsAt(at, from);
    if (!color) return;
    setPicked(at);
    copy(color.hex);
  };
  const pixel = pixelAt(hovered ?? picked);
  const moving = (x: number, y: number) => (event: KeyboardEvent) => {
    const step = !pixel ? 0 : event.shiftKey ? 1 : Math.max(1, Math.round(STEP / view.scale));
    const from = pixel ?? view;
    const next = {
      x: clamp(Math.floor(from.x) + x * step, 0, size.width - 1),
      y: clamp(Math.floor(from.y) + y * step, 0, size.height - 1),
    };
    setHovered(next);
    reveal({ ...next, width: 1, height: 1 });
  };
  return {
    pixel,
    colors: colorsAt(pixel),
    copied,
    copy,
    probe: {
      help: t('Arrows move the eyedropper, with Shift by one pixel. Enter copies the colour.'),
      onMove: setHovered,
      onClick: (point, shown) => pick(pixelAt(point), pictures.slice(shown)),
      keys: {
        arrowleft: moving(-1, 0),
        arrowright: moving(1, 0),
        arrowup: moving(0, -1),
        arrowdown: moving(0, 1),
        enter: () => pick(pixel),
      },
    },
  };
}

/** A page may read the pixels only of a picture that was loaded for that. */
function useReadable(uris: string[]): ReadonlyMap<string, HTMLImageElement> {
  const [images, setImages] = useState(new Map<string, HTMLImageElement>());
  useEffect(() => {
    const loading = uris.map((uri) => {
      const image = Object.assign(new Image(), { crossOrigin: 'anonymous', src: uri });
      image.onload = () => setImages((before) => new Map(before).set(uri, image));
      return image;
    });
    return () => {
      for (const image of loading) image.onload = null;
      setImages(new Map());
    };
  }, [uris.join()]);
  return images;
}

/** The canvas is in sRGB, so a picture's own profile is applied. */
function sample(image: HTMLImageElement, { width, height }: Size, { x, y }: Point): string {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  if (canvas) canvas.imageSmoothingEnabled = false;
  canvas?.drawImage(image, -x, -y, width, height);
  const [red = 0, green = 0, blue = 0, alpha = 0] = canvas?.getImageData(0, 0, 1, 1).data ?? [];
  return hexOf([red, green, blue, alpha]);
}

/** Lies over the picture, around the pixel that is read. */
export function Ring({ pixel, view }: { pixel: Point; view: View }) {
  return <div class="ring" style={placed({ ...pixel, width: 1, height: 1 }, view)} />;
}

export function EyedropperTools({ eyedropper: { pixel, colors, copied, copy } }: { eyedropper: Eyedropper }) {
  return (
    <div class="bar one-line">
      {colors.map(({ name, hex }, index) => (
        <button
          key={index}
          type="button"
          class="choice color"
          title={t('Copy the colour of {0}', name)}
          onClick={() => copy(hex)}
        >
          <span class="swatch" style={{ background: hex }} />
          <code>{hex}</code>
          <Icon name={hex === copied ? 'check' : 'copy'} />
        </button>
      ))}
      <output class="quiet">
        <span class="for-screen-readers">{colors.map(({ hex }) => `${hex} `)}</span>
        {pixel && t('At {0}, {1}.', pixel.x, pixel.y)}{' '}
        {copied ? t('Copied {0}.', copied) : t('Click to copy a colour, or use the arrows and Enter.')}
      </output>
    </div>
  );
}
