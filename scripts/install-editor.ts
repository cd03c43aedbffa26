// Installs the editor and the browser that the tests drive, and their judges, unless the machine has them.
import { findDesktop } from './editor/desktop';
import { editorKind } from './editor/editor-kind';
import { findChromium } from './editor/find-chromium';
import { findCodeServer } from './editor/find-code-server';
import { describeFailure } from './editor/programs';
import { findJudge } from './find-judges';

try {
  if (editorKind() === 'desktop') await findDesktop();
  else findCodeServer();
  findChromium();
  findJudge('magick');
  findJudge('exiftool');
  findJudge('openssl');
  findJudge('ffprobe');
} catch (error) {
  console.error(describeFailure(error));
  process.exitCode = 1;
}
