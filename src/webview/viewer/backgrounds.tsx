import { t } from '@vscode/l10n';

export type Background = 'checkered' | 'light' | 'dark';

/** What shows through a transparent picture. */
export function Backgrounds({
  value,
  onChange,
}: {
  value: Background;
  onChange: (value: Background) => void;
}) {
  const choices: [Background, string][] = [
    ['checkered', t('Checkered Background')],
    ['light', t('Light Background')],
    ['dark', t('Dark Background')],
  ];
  return (
    <div class="toolbar" role="group" aria-label={t('Background')}>
      {choices.map(([choice, label]) => (
        <button
          key={choice}
          type="button"
          class="icon-button"
          title={label}
          aria-label={label}
          aria-pressed={choice === value}
          onClick={() => onChange(choice)}
        >
          <span class="swatch" data-background={choice} />
        </button>
      ))}
    </div>
  );
}
