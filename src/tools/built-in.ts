import { capturePage } from './capture-page';
import { commandOutput } from './command-output';
import { compareMedia } from './compare-media';
import { composeMedia } from './compose-media';
import { editFile } from './edit-file';
import { generateImage } from './generate-image';
import { generateVideo } from './generate-video';
import { listFiles } from './list-files';
import { listMedia } from './list-media';
import { matchPage } from './match-page';
import { readFile } from './read-file';
import { runCommand } from './run-command';
import { saveMedia } from './save-media';
import { searchFiles } from './search-files';
import type { Tool } from './tool';
import { viewMedia } from './view-media';
import { waitForJobTool } from './wait-for-job';
import { writeFile } from './write-file';

/** Always in this order, since providers cache by prefix and the tool list is part of it. */
export const BUILT_IN_TOOLS: readonly Tool[] = [
  generateImage,
  viewMedia,
  listMedia,
  compareMedia,
  capturePage(),
  matchPage,
  saveMedia,
  composeMedia,
  generateVideo,
  waitForJobTool,
  readFile,
  listFiles,
  searchFiles,
  editFile,
  writeFile,
  runCommand,
  commandOutput,
];
