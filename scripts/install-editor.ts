// Installs the editor and the browser that the tests drive, unless the machine has them.
import { findDesktop } from './editor/desktop';
import { editorKind } from './editor/editor-kind';
import { findChromium } from './editor/find-chromium';
import { findCodeServer } from './editor/find-code-server';
import { describeFailure } from './editor/programs';

try {
  if (editorKind() === 'desktop') await findDesktop();
  else findCodeServer();
  findChromium();
} catch (error) {
  console.error(describeFailure(error));
  process.exitCode = 1;
}
