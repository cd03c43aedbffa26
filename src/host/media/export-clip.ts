/** Export… on a clip. The viewer plays none, so the form is a few questions, and Enter takes the usual answer. */
import { posix } from 'node:path';
import * as vscode from 'vscode';
import { explain } from '../../base/errors';
import type { MediaInfo } from '../../imaging/types';
import { USUAL_QUALITY } from '../../recordings/convert';
import { maxBytesIn, timeRangeIn } from '../../sessions/export-form';
import { parseSize } from '../../tools/media-arguments';
import type { SaveInput } from '../../tools/save-media';
import { orCancel, pick, plainText } from '../user-actions';

interface Clip {
  name: string;
  info: MediaInfo;
  /** Where its export goes by default. */
  folder: string;
}

export async function askAboutExport({ name, info, folder }: Clip): Promise<Omit<SaveInput, 'source'>> {
  const title = plainText(vscode.l10n.t('Export {0}', name));
  const formats = [
    { label: 'MP4', description: vscode.l10n.t('Silent, for any browser'), extension: 'mp4' },
    { label: 'WebM', description: vscode.l10n.t('Silent, and can be transparent'), extension: 'webm' },
    { label: 'GIF', description: vscode.l10n.t('For a README or an email'), extension: 'gif' },
    { label: 'WebP', description: vscode.l10n.t('Animated, and smaller than a GIF'), extension: 'webp' },
    { label: 'JPEG', description: vscode.l10n.t('One frame'), extension: 'jpg', isStill: true },
    { label: 'PNG', description: vscode.l10n.t('One frame, without loss'), extension: 'png', isStill: true },
  ];
  const { extension, isStill = false } = await pick(formats, { title, ignoreFocusOut: true });

  /** `read` throws what is wrong with an answer. */
  async function ask<T>(prompt: string, read: (text: string) => T, options: vscode.InputBoxOptions = {}) {
    const validateInput = (text: string) => {
      try {
        read(text);
        return undefined;
      } catch (error) {
        return plainText(explain(error));
      }
    };
    return read(
      orCancel(
        await vscode.window.showInputBox({ title, prompt, ignoreFocusOut: true, validateInput, ...options }),
      ),
    );
  }

  const { durationMs, width, height } = info;
  const range = await ask(
    isStill
      ? vscode.l10n.t('At which second? Leave it blank for the first frame.')
      : vscode.l10n.t('Which seconds? Leave it blank for all.'),
    (text) => timeRangeIn(text, durationMs),
    { placeHolder: isStill ? '0' : `0-${Math.round((durationMs ?? 3000) / 100) / 10}` },
  );
  const size = await ask(
    vscode.l10n.t('How wide, or how large? Leave it blank for the usual size.'),
    (text) => parseSize(text) && text.trim(),
    { placeHolder: width && height ? `${width}x${height}` : '640' },
  );
  const maxBytes = await ask(vscode.l10n.t('At most how many KB? Leave it blank for no limit.'), maxBytesIn);
  const stem = `${posix.parse(name).name}-export`;
  const value = posix.join(folder, `${stem}.${extension}`);
  const path = await ask(vscode.l10n.t('Where in the folder?'), (text) => text.trim() || value, {
    value,
    valueSelection: [value.lastIndexOf(stem), value.lastIndexOf('.')],
  });
  // With no option at all, it would be a copy that has the clip's sound.
  return { path, ...range, size, maxBytes, quality: isStill ? undefined : USUAL_QUALITY };
}
