import { t } from '@vscode/l10n';
import type { ComponentChildren } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { Button, Icon } from '../controls';
import type { Annotations, ExportOptions, ExportPreview, Showing } from '../viewer-protocol';
import { post, useKept, useMessages } from './messages';

const TYPING_PAUSE_MS = 250;
const FORMATS = { png: 'PNG', jpeg: 'JPEG', webp: 'WebP', avif: 'AVIF', gif: 'GIF', ico: 'ICO' };
const BLANK = {
  preset: 'single',
  size: '',
  fit: 'cover',
  quality: '',
  maxKilobytes: '',
  background: '',
  trim: false,
  removeBackground: false,
  pixelArt: false,
} as const;

type File = ExportPreview['files'][number];
type FieldOf<Value> = {
  [Key in keyof ExportOptions]: Value extends ExportOptions[Key] ? Key : never;
}[keyof ExportOptions];

interface Props {
  /** Names the picture, so that what was typed for one is not used for another. */
  of: string;
  /** Changes when the picture does. */
  version: string | undefined;
  defaults: NonNullable<Showing['exporting']>;
  annotations: Annotations;
  /** The stage shows this in place of the picture. */
  onShow: (file: File | undefined) => void;
}

/** The options of an export, and the files that it would write. */
export function Export({ of, version, defaults, annotations, onShow }: Props) {
  const [typed, setTyped] = useKept<{ of?: string; options?: ExportOptions }>('export', {});
  const options = (typed.of === of ? typed.options : undefined) ?? { ...BLANK, ...defaults };
  // Each state of the form and of its source has a preview of its own, and only that one can be exported.
  const id = useMemo(() => crypto.randomUUID(), [JSON.stringify([options, annotations]), version]);
  const [preview, setPreview] = useState<ExportPreview>();
  const [chosen, setChosen] = useState(0);
  const [files, setFiles] = useState<File[]>([]);
  const current = preview?.id === id ? preview : undefined;
  const isBusy = !current || current.files.length < current.total;
  const shown = files[Math.min(chosen, files.length - 1)];
  const { preset } = options;

  useMessages((message) => {
    if (message.type !== 'exportPreview') return;
    const next = message.preview;
    setPreview(next);
    // Until the first new file is there, the stage keeps the old one, so that a change can be seen.
    if (next.files.length > 0 || next.problem !== undefined) setFiles(next.files);
  });
  useEffect(() => {
    const timer = setTimeout(
      () => post({ type: 'previewExport', id, options: { ...options, ...annotations } }),
      TYPING_PAUSE_MS,
    );
    return () => clearTimeout(timer);
  }, [id]);
  // A message below the form takes room from it, and must not hide the field that is being typed in.
  useLayoutEffect(() => {
    document.querySelector('.export :focus')?.scrollIntoView({ block: 'nearest' });
  }, [current?.problem, current?.note]);
  useEffect(() => onShow(shown), [shown]);
  useEffect(() => () => onShow(undefined), []);

  const change = (fields: Partial<ExportOptions>) => setTyped({ of, options: { ...options, ...fields } });
  const text = (name: FieldOf<string>, label: string, placeholder?: string) => (
    <Field label={label}>
      <input
        type="text"
        maxLength={1000}
        value={options[name]}
        placeholder={placeholder}
        onInput={(event) => change({ [name]: event.currentTarget.value })}
      />
    </Field>
  );
  const choice = (name: 'preset' | 'format' | 'fit', label: string, choices: Record<string, string>) => (
    <Field label={label}>
      <select value={options[name]} onChange={(event) => change({ [name]: event.currentTarget.value })}>
        {Object.entries(choices).map(([value, title]) => (
          <option key={value} value={value}>
            {title}
          </option>
        ))}
      </select>
    </Field>
  );
  const tick = (name: FieldOf<boolean>, label: string) => (
    <label class="tick">
      <input type="checkbox" checked={options[name]} onChange={() => change({ [name]: !options[name] })} />
      {label}
    </label>
  );

  return (
    <section class="export" aria-label={t('Export')}>
      <div class="scrolling">
        <div class="fields">
          {choice('preset', t('Export'), {
            single: t('One file'),
            icons: t('Icon set'),
            widths: t('Responsive widths'),
          })}
          {preset === 'single' && text('size', t('Size'), t('1200x630, 400 or x300'))}
          {preset === 'single' &&
            /\d\s*[x×]\s*\d/i.test(options.size) &&
            choice('fit', t('Fit'), { cover: t('Crop to fill'), contain: t('Keep all of it') })}
          {preset === 'single' && choice('format', t('Format'), FORMATS)}
          {preset === 'widths' && text('widths', t('Widths'))}
          {preset !== 'icons' && text('quality', t('Quality'), t('1 to 100, or auto'))}
          {preset !== 'icons' && text('maxKilobytes', t('At most, KB'), t('No limit'))}
          {text(
            'background',
            t('Background'),
            preset === 'icons' ? t('One on which it shows') : t('A colour, such as #0f172a'),
          )}
          {tick('removeBackground', t('Remove a flat background'))}
          {tick('trim', t('Trim the border'))}
          {tick('pixelArt', t('Pixel art'))}
          {text('folder', t('Folder'))}
          {preset !== 'icons' && text('name', t('Name'))}
        </div>
        <div class="files" role="group" aria-label={t('Files')} aria-busy={isBusy}>
          {files.map((file, index) => (
            <button
              key={file.path}
              type="button"
              aria-pressed={file === shown}
              onClick={() => setChosen(index)}
            >
              <bdi>{file.path}</bdi> <span class="quiet">{file.facts}</span>
            </button>
          ))}
        </div>
      </div>
      <div class="bar">
        <p role="alert">{current?.problem}</p>
        {current?.note && <p class="quiet">{current.note}</p>}
        <Button
          kind="primary"
          whyNot={isBusy ? t('The preview is still being made.') : current.problem}
          onClick={() => post({ type: 'export', id })}
        >
          {current && current.total > 1 ? t('Export {0} Files', current.total) : t('Export')}
        </Button>
        {isBusy && <Progress done={current?.files.length ?? 0} total={current?.total ?? 1} />}
      </div>
    </section>
  );
}

function Progress({ done, total }: { done: number; total: number }) {
  return (
    <output class="making quiet">
      <Icon name="loading" spin />
      {total > 1 && <progress aria-label={t('Files made')} value={done} max={total} />}
      {total > 1 && t('{0} of {1}', done, total)}
    </output>
  );
}

function Field({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}
