export type { ReceivedImage, ReceivedMessage, ReceivedRequest } from './received';
export type { Limits } from './rules';
export { type ScriptedProvider, type ServerOptions, startScriptedProvider } from './server';
export { KEY, KEY_VARIABLE, MODELS } from './services';
export * from './steps';
