import type { Commands } from '../commands';

export const explorerCommands: Commands = {};
