import { t } from '@vscode/l10n';
import { Button, IconButton } from '../controls';
import type { Annotations, Box } from '../viewer-protocol';
import { placed, type View } from './geometry';
import { post, useKept } from './messages';

// The boxes that an export covers or marks. The picture itself never changes.

const NONE: Annotations = { redact: [], mark: [] };
const MAX_PICTURES = 20;
/** The limit of save_media. */
const MAX_LABEL_LENGTH = 120;

export interface Annotating extends Annotations {
  add: (kind: keyof Annotations, box: Box) => void;
  change: (changed: Partial<Annotations>) => void;
}

/** Those of the picture at the address `of`. */
export function useAnnotating(of = ''): Annotating {
  const [all, setAll] = useKept<[of: string, Annotations][]>('annotations', []);
  const own = new Map(all).get(of) ?? NONE;
  const change = (changed: Partial<Annotations>) =>
    setAll([...all.filter(([other]) => other !== of).slice(1 - MAX_PICTURES), [of, { ...own, ...changed }]]);
  const add: Annotating['add'] = (kind, box) => {
    const isSame = ({ x, y, width, height }: Box) =>
      x === box.x && y === box.y && width === box.width && height === box.height;
    if (!own[kind].some(isSame)) change({ [kind]: [...own[kind], box] });
  };
  return { ...own, change, add };
}

/** Lies over the picture. Export's preview shows them as they will be drawn. */
export function AnnotationBoxes({
  annotating: { redact, mark },
  view,
}: {
  annotating: Annotating;
  view: View;
}) {
  return (
    <>
      {redact.map((box, index) => (
        <div key={`redact ${index}`} class="redacted" style={placed(box, view)} />
      ))}
      {mark.map((box, index) => (
        <div key={`mark ${index}`} class="marked" style={placed(box, view)}>
          <span>{[index + 1, box.label].join(' ').trim()}</span>
        </div>
      ))}
    </>
  );
}

export function AnnotationList({
  annotating,
  isExporting,
}: {
  annotating: Annotating;
  isExporting: boolean;
}) {
  const { redact, mark } = annotating;
  if (redact.length + mark.length === 0) return null;
  const placeOf = ({ x, y, width, height }: Box) => t('{0}×{1} at {2}, {3}', width, height, x, y);
  return (
    <div class="bar annotations" role="group" aria-label={t('Redactions and marks')}>
      {!isExporting && (
        <Button kind="primary" onClick={() => post({ type: 'do', action: 'toggleExport' })}>
          {t('Export a Copy…')}
        </Button>
      )}
      {redact.map((box, index) => (
        <span key={`redact ${index}`} class="annotation">
          {t('Redacted {0}', placeOf(box))}
          <IconButton
            icon="close"
            label={t('Remove Redaction {0}', index + 1)}
            onClick={() => annotating.change({ redact: redact.toSpliced(index, 1) })}
          />
        </span>
      ))}
      {mark.map((box, index) => (
        <span key={`mark ${index}`} class="annotation" title={placeOf(box)}>
          {index + 1}
          <input
            type="text"
            aria-label={t('Label of Mark {0}', index + 1)}
            placeholder={t('Label')}
            maxLength={MAX_LABEL_LENGTH}
            value={box.label ?? ''}
            onInput={({ currentTarget }) =>
              annotating.change({ mark: mark.with(index, { ...box, label: currentTarget.value }) })
            }
          />
          <IconButton
            icon="close"
            label={t('Remove Mark {0}', index + 1)}
            onClick={() => annotating.change({ mark: mark.toSpliced(index, 1) })}
          />
        </span>
      ))}
      <span class="quiet">{t('Only an exported copy has these. The original stays in Easel.')}</span>
    </div>
  );
}
