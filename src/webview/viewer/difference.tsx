import { t } from '@vscode/l10n';
import pixelmatch from 'pixelmatch';
import { useEffect, useRef } from 'preact/hooks';
import { overlaid, type Size } from './geometry';
import type { Loaded } from './loading';

/** Small enough that the page stays responsive between strips. */
const STRIP_PIXELS = 250_000;
/** A larger canvas fails in some browsers, so such pictures are compared scaled down. */
const MAX_EDGE = 16_384;
const MAX_PIXELS = 64_000_000;
/** Sees a step of about three in 255, which hides rounding and shows a changed shade. */
const THRESHOLD = 0.01;

interface Props {
  first: Loaded;
  second: Loaded;
  onVerdict: (verdict: string) => void;
}

/** The first picture, faded, with each pixel that differs in red. */
export function Difference({ first, second, onVerdict }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const stop = new AbortController();
    onVerdict(t('Comparing…'));
    if (canvas.current) {
      void paint(canvas.current, first, second, stop.signal)
        .then(describe, () => t('These pictures could not be compared pixel by pixel.'))
        .then((verdict) => stop.signal.aborted || onVerdict(verdict));
    }
    return () => stop.abort();
  }, [first, second]);
  return <canvas ref={canvas} role="img" aria-label={t('The pixels that differ, in red')} />;
}

function describe({ differing, all }: { differing: number; all: number }): string {
  if (differing === 0) return t('No pixels differ.');
  const percent = Number(((100 * differing) / all).toPrecision(3));
  return t('{0}% of the pixels differ ({1}).', percent, differing.toLocaleString());
}

async function paint(canvas: HTMLCanvasElement, first: Loaded, second: Loaded, signal: AbortSignal) {
  const sizes = overlaid(first, second);
  const { both } = sizes;
  const scale = Math.min(
    1,
    MAX_EDGE / Math.max(both.width, both.height),
    Math.sqrt(MAX_PIXELS / (both.width * both.height)),
  );
  const scaled = (side: number) => Math.max(1, Math.round(side * scale));
  const width = (canvas.width = scaled(both.width));
  const height = (canvas.height = scaled(both.height));
  const output = canvas.getContext('2d');
  const stripHeight = Math.ceil(STRIP_PIXELS / width);
  const scratch = new OffscreenCanvas(width, stripHeight).getContext('2d', { willReadFrequently: true });
  if (!output || !scratch) throw new Error('No canvas');

  let differing = 0;
  for (let top = 0; top < height && !signal.aborted; top += stripHeight) {
    const rows = Math.min(stripHeight, height - top);
    const stripOf = ({ image }: Loaded, size: Size) => {
      scratch.clearRect(0, 0, width, stripHeight);
      scratch.drawImage(image, 0, -top, width, scaled(size.height));
      return scratch.getImageData(0, 0, width, rows).data;
    };
    const strip = new ImageData(width, rows);
    const options = { threshold: THRESHOLD, includeAA: true, alpha: 0.25 };
    differing += pixelmatch(
      stripOf(first, first),
      stripOf(second, sizes.second),
      strip.data,
      width,
      rows,
      options,
    );
    output.putImageData(strip, 0, top);
    await new Promise((resolve) => setTimeout(resolve));
  }
  return { differing, all: width * height };
}
