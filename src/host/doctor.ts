import { homedir } from 'node:os';
import { sep } from 'node:path';
import * as vscode from 'vscode';
import type { CheckResult } from '../outside/doctor/check';
import { examine } from '../outside/doctor/doctor';
import { reportOf, summaryOf } from '../outside/doctor/report';
import type { Setup } from '../outside/doctor/setup';
import type { AgentRegistry } from '../turn/acp/agents';
import { missingFeatures } from './editor-features';
import { pick, plainText, section, tell, withProgress } from './user-actions';

type Services = Setup['services'] & { agents: AgentRegistry; readSetting: Setup['read'] };
type Row = vscode.QuickPickItem & { result?: CheckResult };

const ICONS = { ok: 'pass', absent: 'circle-large', warning: 'warning', failed: 'error' };

/** A picker cuts long lines short, so a row opens its whole text. */
export async function runDoctor(services: Services): Promise<void> {
  const results = await withProgress(
    vscode.l10n.t('Checking Easel’s setup'),
    ({ signal = new AbortController().signal }) => examine(setupOf(services), signal),
  );
  const rowsWith = (status: CheckResult['status']) =>
    results.filter((each) => each.status === status).map(rowOf);
  const rows: Row[] = [
    ...section(vscode.l10n.t('Failed'), rowsWith('failed')),
    ...section(vscode.l10n.t('Warnings'), rowsWith('warning')),
    ...section(vscode.l10n.t('Working'), rowsWith('ok')),
    ...section(vscode.l10n.t('Optional'), rowsWith('absent')),
  ];
  const copyReport = { label: vscode.l10n.t('Copy Report'), iconPath: new vscode.ThemeIcon('copy') };
  for (;;) {
    const { result } = await pick<Row>([copyReport, ...rows], {
      title: vscode.l10n.t('Easel Doctor: {0}', summaryOf(results)),
      placeHolder: vscode.l10n.t('Choose a check to read all of it'),
      matchOnDescription: true,
    });
    if (!result) break;
    await show(result);
  }
  await vscode.env.clipboard.writeText(
    [`${vscode.env.appName} ${vscode.version}`, ...reportOf(results)].join('\n'),
  );
  tell(vscode.l10n.t('Copied the report. It has paths and addresses, but no keys or passwords.'));
}

function setupOf(services: Services): Setup {
  const http = vscode.workspace.getConfiguration('http');
  return {
    services,
    read: services.readSetting,
    env: process.env,
    projects: () =>
      Promise.resolve(services.folders().map((folder) => ({ folder, foundBy: 'open in this window' }))),
    editor: {
      http: {
        proxy: http.get<string>('proxy'),
        proxySupport: http.get<string>('proxySupport'),
        systemCertificates: http.get<boolean>('systemCertificates'),
      },
      missingFeatures: missingFeatures(),
      agents: services.agents,
    },
  };
}

function rowOf(result: CheckResult): Row {
  const { status, title, message, fix } = result;
  return {
    label: plainText(title),
    iconPath: new vscode.ThemeIcon(ICONS[status]),
    description: plainText(message.replaceAll(homedir() + sep, `~${sep}`)),
    detail: status === 'failed' || status === 'warning' ? plainText(fix) : undefined,
    result,
  };
}

async function show({ title, message, fix }: CheckResult): Promise<void> {
  const detail = fix === undefined ? message : `${message}\n\n${fix}`;
  const copy = vscode.l10n.t('Copy');
  if (await vscode.window.showInformationMessage(title, { modal: true, detail }, copy))
    await vscode.env.clipboard.writeText(detail);
}
