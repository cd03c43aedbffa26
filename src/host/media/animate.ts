/** Animate…: a clip that starts from a picture. */
import * as vscode from 'vscode';
import { EaselError } from '../../base/errors';
import type { Size } from '../../imaging/types';
import type { VideoModel, VideoSize } from '../../providers/backend';
import { DEMO_MODEL } from '../../providers/demo/provider';
import { assertAvailable } from '../../sessions/availability';
import type { Project } from '../../sessions/project';
import type { Session } from '../../sessions/session';
import { NO_MODEL, runCalls } from '../../sessions/tool-session';
import { generateVideo } from '../../tools/generate-video';
import { hasRatio, secondsFor, sizeFor } from '../../tools/video-order';
import { estimateLabel } from '../labels';
import { orCancel, pick, plainText, withProgress } from '../user-actions';

interface Picture {
  project: Project;
  /** As the tool takes it. */
  source: string;
  name: string;
  info: Partial<Size>;
}

/** Asks what the clip should be, and orders it as a turn of the session that `open` gives, whose approval shows the price once more. */
export async function animate(
  { project, source, name, info }: Picture,
  open: () => Promise<Session>,
): Promise<void> {
  const ref = (await project.videoModel()) ?? DEMO_MODEL;
  const { signal } = new AbortController();
  const model = await withProgress(vscode.l10n.t('Asking about {0}', ref), (work) =>
    project.videoModelFor(ref, work.signal ?? signal),
  );
  if (!model.source)
    throw new EaselError(
      vscode.l10n.t('{0} cannot start from a picture. Run "Easel: Choose Video Model".', model.ref),
    );

  const title = plainText(vscode.l10n.t('Animate {0} with {1}', name, model.label ?? model.ref));
  const typed = await vscode.window.showInputBox({
    title,
    prompt: vscode.l10n.t('What happens in the clip?'),
    placeHolder: vscode.l10n.t('The camera moves in slowly, and the leaves stir in the wind'),
    ignoreFocusOut: true,
    validateInput: (text) => (text.trim() === '' ? vscode.l10n.t('Say what should move.') : undefined),
  });
  const prompt = orCancel(typed).trim();
  const { seconds, size } = await chooseForm(model, info, title);
  const input = { prompt, source, seconds, size: size && `${size.width}x${size.height}`, model: model.ref };
  const text = vscode.l10n.t('Animate {0}: {1}', name, prompt);
  const session = await open();
  if (session.project !== project)
    throw new EaselError(
      vscode.l10n.t('The session in view is in another folder. Start a new session first.'),
    );
  assertAvailable(session, 'send');
  await runCalls(session, NO_MODEL, { text, tool: generateVideo, inputs: [input], signal });
}

async function chooseForm(model: VideoModel, picture: Partial<Size>, title: string) {
  const usual = { seconds: secondsFor(model, undefined), size: sizeFor(model, undefined, picture) };
  const priceOf = (seconds: number | undefined, size: VideoSize | undefined) =>
    estimateLabel(model.estimate({ seconds, size, hasSource: true }));
  /** The usual one comes first, where Enter takes it. */
  async function choose<T>(
    first: T,
    all: T[],
    placeHolder: string,
    describe: (each: T) => vscode.QuickPickItem,
  ) {
    const rows = [first, ...all.filter((each) => each !== first)].map((value) => ({
      ...describe(value),
      value,
    }));
    return rows.length > 1 ? (await pick(rows, { title, placeHolder, ignoreFocusOut: true })).value : first;
  }

  const seconds =
    usual.seconds &&
    (await choose(usual.seconds, model.durations ?? [], vscode.l10n.t('How long?'), (each) => ({
      label: vscode.l10n.t('{0} s', each),
      description: priceOf(each, usual.size),
    })));
  const ratio = usual.size ? usual.size.width / usual.size.height : 1;
  const alike = model.sizes?.filter((each) => hasRatio(each, ratio)) ?? [];
  const size =
    usual.size &&
    (await choose(usual.size, alike, vscode.l10n.t('How large?'), (each) => ({
      label: `${each.width}×${each.height}`,
      description: priceOf(seconds, each),
    })));
  return { seconds, size };
}
