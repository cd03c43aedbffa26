import { t } from '@vscode/l10n';
import type { Status } from '../../protocol';
import { Button, Icon } from '../controls';
import { post } from '../channel';

const LINE_KINDS: Partial<Record<string, string>> = { '+': 'added', '-': 'removed', '@': 'hunk' };

export function Approval({ approval }: { approval: NonNullable<Status['approval']> }) {
  const { id, tool, title, detail, format, clipped } = approval;
  const answer = (verdict: 'once' | 'session' | 'decline') => () => post({ type: 'answer', id, verdict });
  return (
    <section class="approval" role="alertdialog" aria-label={title}>
      <p class="approval-title">
        <Icon name="shield" />
        <span>{title}</span>
      </p>
      <pre class={format} tabIndex={0}>
        {format === 'diff'
          ? detail.split('\n').map((line, index) => (
              <div key={index} class={LINE_KINDS[line.charAt(0)]}>
                {line || ' '}
              </div>
            ))
          : detail}
      </pre>
      {clipped && (
        <Button kind="link" onClick={() => post({ type: 'showWhole', id, what: 'approval' })}>
          {t('This is only the start. Show all')}
        </Button>
      )}
      <div class="buttons">
        <Button kind="primary" onClick={answer('once')}>
          {t('Allow Once')}
        </Button>
        <Button onClick={answer('session')}>{t('Allow {0} for Session', tool)}</Button>
        <Button onClick={answer('decline')}>{t('Decline')}</Button>
      </div>
    </section>
  );
}
