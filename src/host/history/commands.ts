import type { Commands } from '../commands';

export const historyCommands: Commands = {};
