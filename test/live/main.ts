import { CHECKS } from './checks';
import { COMFYUI_CHECKS } from './comfyui-checks';
import { runChecks } from './run-checks';
import { VIDEO_CHECKS } from './video-checks';

console.log('Checking live providers. Requests are billed to the keys in the environment.\n');
const { failed } = await runChecks(process.env, console.log, [...CHECKS, ...VIDEO_CHECKS, ...COMFYUI_CHECKS]);
process.exitCode = failed > 0 ? 1 : 0;
