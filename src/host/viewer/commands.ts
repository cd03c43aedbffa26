import type { Commands } from '../commands';

export const viewerCommands: Commands = {};
