import type { Commands } from '../commands';

export const cleanupCommands: Commands = {};
