import * as vscode from 'vscode';
import { ProviderError } from '../providers/model';
import { EaselError } from '../text/errors';

/** What a user may be shown of a failure. A raw error can hold paths, and goes to the output channel only. */
export function explain(error: unknown): string {
  if (error instanceof EaselError || error instanceof ProviderError) return error.message;
  return vscode.l10n.t('Easel hit an unexpected error. Its output channel has the details.');
}
