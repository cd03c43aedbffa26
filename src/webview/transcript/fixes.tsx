import { t } from '@vscode/l10n';
import { useContext } from 'preact/hooks';
import { post } from '../channel';
import { Button } from '../controls';
import type { MatchView } from '../protocol';
import { ActionsContext } from './actions';

/** What a match found, numbered as on its picture. */
export function Fixes({ id, match }: { id: string; match: MatchView }) {
  const { whyNot } = useContext(ActionsContext);
  const { fixes, moreFixes, unexplained, canApply } = match;
  if (fixes.length + unexplained.length === 0) return null;
  return (
    <div class="fixes">
      {fixes.length > 0 && (
        <ol aria-label={t('Fixes')}>
          {fixes.map((fix, index) => (
            <Fix key={index} {...fix} />
          ))}
        </ol>
      )}
      {moreFixes > 0 && <p class="about">{t('And {0} more.', moreFixes)}</p>}
      {unexplained.length > 0 && (
        <>
          <p class="about">{t('Not explained')}</p>
          <ol aria-label={t('Not explained')}>
            {unexplained.map(({ number, text }) => (
              <li key={number}>
                <span class="number">{number}</span>
                <bdi>{text}</bdi>
              </li>
            ))}
          </ol>
        </>
      )}
      {fixes.length > 0 && (
        <div class="buttons">
          <Button
            kind="primary"
            whyNot={canApply ? whyNot.applyFixes : t('None of these has a source in this folder.')}
            onClick={() => post({ type: 'media', id, action: 'applyFixes' })}
          >
            {t('Apply Fixes')}
          </Button>
          <Button onClick={() => post({ type: 'media', id, action: 'view' })}>{t('Preview')}</Button>
        </div>
      )}
    </div>
  );
}

function Fix({ number, selector, property, from, to, note, explains, place }: MatchView['fixes'][number]) {
  return (
    <li>
      <span class="number">{number}</span>
      <div>
        <code>
          <bdi class="selector">{selector}</bdi> {property}: <Value text={from} /> → <Value text={to} />
        </code>
        <div class="about">
          {place && (
            <Button kind="link" onClick={() => post({ type: 'openLink', href: `./${place}` })}>
              <bdi>{place}</bdi>
            </Button>
          )}
          {explains && <span>{t('explains {0}', explains)}</span>}
          {note && <bdi>{note}</bdi>}
        </div>
      </div>
    </li>
  );
}

function Value({ text }: { text: string }) {
  const isColor = /^(#|rgb|hsl|ok)/i.test(text) && CSS.supports('color', text);
  return (
    <bdi class="value">
      {isColor && <span class="color-sample" style={{ backgroundColor: text }} />}
      {text}
    </bdi>
  );
}
