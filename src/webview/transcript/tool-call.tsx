import { t } from '@vscode/l10n';
import type { Row } from '../../protocol';
import { Button, Icon } from '../controls';
import { post } from '../channel';

export function ToolCall({ row: { name, summary, input, result } }: { row: Extract<Row, { type: 'tool' }> }) {
  return (
    <details class={result?.isError ? 'folded tool failed' : 'folded tool'}>
      <summary>
        <Icon name={result ? (result.isError ? 'error' : 'check') : 'loading'} spin={!result} />
        <code>{name}</code>
        <span class="tool-summary">{result?.isError ? result.text : summary}</span>
      </summary>
      <pre tabIndex={0}>{input}</pre>
      {result && (
        <>
          {result.text !== '' && <pre tabIndex={0}>{result.text}</pre>}
          <Button kind="link" onClick={() => post({ type: 'showWhole', id: result.id, what: 'raw' })}>
            {t('Show raw result')}
          </Button>
        </>
      )}
    </details>
  );
}
