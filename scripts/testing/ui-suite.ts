import { pathToFileURL } from 'node:url';
import { openEditors } from '../../test/support/editor/editor';
import {
  forgetClosedEditors,
  saveFailureScreenshots,
  screenshotsSaved,
} from '../../test/support/editor/failure-screenshots';
import { installedExtensions } from '../../test/support/editor/launch';
import { makeEditorsLean } from '../../test/support/editor/lean';
import { editorKind } from '../editor/editor-kind';
import { findChromium } from '../editor/find-chromium';
import { runRequestedTests } from './mocha-run';

export async function runSuite(): Promise<void> {
  // Installing can take minutes, which should not count against the first test.
  if (editorKind() === 'code-server') {
    findChromium();
    makeEditorsLean();
  }
  await installedExtensions();
  await runRequestedTests({
    timeout: 240_000,
    reporter: 'spec',
    load: (file) => import(pathToFileURL(file).href),
    onTestStart: forgetClosedEditors,
    onFailure: (title) => saveFailureScreenshots(title, openEditors),
  });
  await screenshotsSaved();
  await Promise.all([...openEditors].map((editor) => editor.close()));
}
