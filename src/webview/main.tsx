import * as l10n from '@vscode/l10n';
import { render } from 'preact';
import { TranscriptPage } from './transcript/page';

l10n.config({ contents: document.body.dataset.l10n ?? '{}' });
render(<TranscriptPage />, document.body.appendChild(document.createElement('main')));
