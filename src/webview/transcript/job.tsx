import { t } from '@vscode/l10n';
import { useEffect, useState } from 'preact/hooks';
import { post } from '../channel';
import { Button, Icon } from '../controls';
import type { JobCard } from '../protocol';

/** A clip or a picture that is still on its way. Its result takes its place at the end of the transcript. */
export function Job({ job }: { job: JobCard }) {
  const { id, kind, prompt, model, state, phase, startedAt, outlook, actions } = job;
  const labels = { checkAgain: t('Check Again'), enterId: t('Enter Its Id…'), dismiss: t('Give Up…') };
  const icon = { working: 'loading', trouble: 'warning', ended: 'circle-filled' }[phase];
  return (
    <section
      class={`job ${phase}`}
      aria-label={kind === 'video' ? t('Clip: {0}', prompt) : t('Picture: {0}', prompt)}
    >
      <p class="job-prompt">
        <Icon name={kind === 'video' ? 'device-camera-video' : 'paintcan'} />
        <bdi title={prompt}>{prompt}</bdi>
      </p>
      <div class="card-facts">
        <span class="job-state" role="status">
          <Icon name={icon} spin={phase === 'working'} />
          {state}
        </span>
        {phase === 'working' && <Elapsed since={startedAt} />}
        <span>{model}</span>
      </div>
      <p class="job-outlook">{outlook}</p>
      {actions.length > 0 && (
        <div class="buttons">
          {actions.map((action) => (
            <Button key={action} onClick={() => post({ type: 'job', id, action })}>
              {labels[action]}
            </Button>
          ))}
        </div>
      )}
    </section>
  );
}

function Elapsed({ since }: { since: number }) {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.max(0, Math.floor((now - since) / 1000));
  return <span role="timer">{`${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`}</span>;
}
