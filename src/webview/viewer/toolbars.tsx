import { t } from '@vscode/l10n';
import { Button, IconButton } from '../controls';
import type { Box, FromViewer, Showing } from '../viewer-protocol';
import type { Annotating } from './annotating';
import { type View, zoomed } from './geometry';
import { post } from './messages';
import type { Mode } from './panes';
import { type StageProps, ZOOM_STEP } from './stage';

const doing = (action: Extract<FromViewer, { type: 'do' }>['action']) => () => post({ type: 'do', action });

export function ZoomTools({ view, onView }: { view: View; onView: StageProps['onView'] }) {
  return (
    <div class="toolbar" role="group" aria-label={t('Zoom')}>
      <IconButton icon="zoom-out" label={t('Zoom Out')} onClick={() => onView(zoomed(view, 1 / ZOOM_STEP))} />
      <output class="zoom">{Math.round(view.scale * 100)}%</output>
      <IconButton icon="zoom-in" label={t('Zoom In')} onClick={() => onView(zoomed(view, ZOOM_STEP))} />
      <IconButton icon="screen-full" label={t('Fit')} onClick={() => onView(undefined)} />
      <button
        type="button"
        class="icon-button actual-size"
        title={t('Actual Size')}
        aria-label={t('Actual Size')}
        onClick={() => onView({ ...view, scale: 1 })}
      />
    </div>
  );
}

/** A match's three pictures each have their place, so they cannot be swapped. */
export function ComparisonTools({
  mode,
  onMode,
  isMatch,
}: {
  mode: Mode;
  onMode: (mode: Mode) => void;
  isMatch: boolean;
}) {
  const modes: [Mode, string][] = [
    ['side', t('Side by Side')],
    ['slider', t('Slider')],
    ['difference', t('Difference')],
  ];
  return (
    <div class="toolbar" role="group" aria-label={t('Comparison')}>
      {modes.map(([each, label]) => (
        <button
          key={each}
          type="button"
          class="choice"
          aria-pressed={each === mode}
          onClick={() => onMode(each)}
        >
          {label}
        </button>
      ))}
      {!isMatch && <IconButton icon="arrow-swap" label={t('Swap')} onClick={doing('swap')} />}
      <IconButton icon="close" label={t('End Comparison')} onClick={doing('endComparison')} />
    </div>
  );
}

/** Which of a match's two pages is laid over its mockup. */
export function FixedTools({ isFixed, onFixed }: { isFixed: boolean; onFixed: (isFixed: boolean) => void }) {
  return (
    <div class="toolbar" role="group" aria-label={t('Compare the mockup with')}>
      <button type="button" class="choice" aria-pressed={!isFixed} onClick={() => onFixed(false)}>
        {t('Page')}
      </button>
      <button type="button" class="choice" aria-pressed={isFixed} onClick={() => onFixed(true)}>
        {t('Page as Fixed')}
      </button>
    </div>
  );
}

export type ProbeName = 'pointing' | 'eyedropper';

interface PictureToolsProps {
  showing: Showing;
  boxing: StageProps['boxing'];
  isBrushing: boolean;
  onBrush: () => void;
  /** The one that is in use. */
  probe: ProbeName | undefined;
  /** Those that this picture can have. */
  probes: ProbeName[];
  onProbe: (probe: ProbeName) => void;
}

export function PictureTools({
  showing,
  boxing,
  isBrushing,
  onBrush,
  probe,
  probes,
  onProbe,
}: PictureToolsProps) {
  const { picture, other, lineage, exporting } = showing;
  const probeButton = (name: ProbeName, icon: string, label: string) =>
    probes.includes(name) && (
      <IconButton icon={icon} label={label} pressed={probe === name} onClick={() => onProbe(name)} />
    );
  return (
    <div class="toolbar last" role="group" aria-label={t('Picture')}>
      {probeButton('pointing', 'comment', t('Comment on an Element'))}
      {probeButton('eyedropper', 'symbol-color', t('Eyedropper'))}
      {boxing && (
        <IconButton icon="inspect" label={t('Draw a Box')} pressed={!!boxing.box} onClick={boxing.toggle} />
      )}
      {boxing && <IconButton icon="paintcan" label={t('Brush')} pressed={isBrushing} onClick={onBrush} />}
      {picture.isDecodable && !other && (
        <IconButton
          icon="export"
          label={t('Export…')}
          pressed={!!exporting}
          onClick={doing('toggleExport')}
        />
      )}
      {picture.isDecodable && !other && (
        <IconButton icon="device-camera-video" label={t('Animate…')} onClick={doing('animate')} />
      )}
      <IconButton icon="split-horizontal" label={t('Compare With…')} onClick={doing('compare')} />
      {(picture.mediaId ?? lineage) && (
        <IconButton
          icon="type-hierarchy-sub"
          label={t('Lineage')}
          pressed={!!lineage}
          onClick={doing('toggleLineage')}
        />
      )}
      {picture.mediaId && (
        <IconButton icon="comment-discussion" label={t('Go to Turn')} onClick={doing('goToTurn')} />
      )}
    </div>
  );
}

interface BoxToolsProps {
  box: Box;
  onAnnotate: Annotating['add'];
  /** Why no part of this picture should go to a model. */
  whyNot: string | undefined;
}

export function BoxTools({ box, onAnnotate, whyNot }: BoxToolsProps) {
  return (
    <div class="bar">
      <Button kind="primary" whyNot={whyNot} onClick={() => post({ type: 'askAbout', box })}>
        {t('Ask About This Part')}
      </Button>
      <Button whyNot={whyNot} onClick={() => post({ type: 'editPart', area: { box } })}>
        {t('Edit This Part')}
      </Button>
      <Button title={t('Cover it with a solid block (R)')} onClick={() => onAnnotate('redact', box)}>
        {t('Redact')}
      </Button>
      <Button title={t('Outline and number it (M)')} onClick={() => onAnnotate('mark', box)}>
        {t('Mark')}
      </Button>
      <output class="box-place">{t('{0}×{1} at {2}, {3}', box.width, box.height, box.x, box.y)}</output>
      <span class="quiet">{t('Drag to draw it. Arrows move it, and with Shift resize it.')}</span>
    </div>
  );
}

interface BrushToolsProps {
  brush: NonNullable<StageProps['brush']>;
  /** Of the brush, in pixels of the screen. */
  width: number;
  onWidth: (width: number) => void;
  whyNotSend: string | undefined;
}

export function BrushTools({ brush: { strokes, set }, width, onWidth, whyNotSend }: BrushToolsProps) {
  const whyNot = strokes.length === 0 ? t('Paint over a part of the picture first.') : undefined;
  return (
    <div class="bar">
      <Button
        kind="primary"
        whyNot={whyNotSend ?? whyNot}
        onClick={() => post({ type: 'editPart', area: { strokes } })}
      >
        {t('Edit This Part')}
      </Button>
      <Button whyNot={whyNot} onClick={() => set(strokes.slice(0, -1))}>
        {t('Undo Stroke')}
      </Button>
      <label>
        {t('Brush size')}
        <input
          type="range"
          min={6}
          max={160}
          value={width}
          onInput={(event) => onWidth(event.currentTarget.valueAsNumber)}
        />
      </label>
      <span class="quiet">{t('Paint over what may change. The rest stays exactly as it is.')}</span>
    </div>
  );
}
