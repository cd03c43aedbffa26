import type { Api, ModelSettings } from './settings';

/** A well-known provider, an entry of `easel.providers`, or one laid over the other. */
export interface ProviderDefinition {
  name: string;
  label: string;
  api: Api;
  baseUrl: string;
  /** Where to look for a key, in order. A provider that names none may be called without one. */
  keyVariables: readonly string[];
  /** Where a person gets a key. */
  keyUrl?: string;
  models?: Record<string, ModelSettings>;
}

export const OFFICIAL_URLS: Record<Api, string> = {
  gemini: 'https://generativelanguage.googleapis.com/v1beta',
  'openai-responses': 'https://api.openai.com/v1',
  'openai-chat': 'https://api.openai.com/v1',
  anthropic: 'https://api.anthropic.com/v1',
};

export const ALIASES = new Map([['google', 'gemini']]);

export const WELL_KNOWN: readonly ProviderDefinition[] = [
  {
    name: 'gemini',
    label: 'Gemini',
    api: 'gemini',
    baseUrl: OFFICIAL_URLS.gemini,
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
    keyUrl: 'https://aistudio.google.com/apikey',
  },
  {
    name: 'openai',
    label: 'OpenAI',
    api: 'openai-responses',
    baseUrl: OFFICIAL_URLS['openai-responses'],
    keyVariables: ['OPENAI_API_KEY'],
    keyUrl: 'https://platform.openai.com/api-keys',
  },
  {
    name: 'anthropic',
    label: 'Anthropic',
    api: 'anthropic',
    baseUrl: OFFICIAL_URLS.anthropic,
    keyVariables: ['ANTHROPIC_API_KEY'],
    keyUrl: 'https://platform.claude.com/settings/keys',
  },
  {
    name: 'openrouter',
    label: 'OpenRouter',
    api: 'openai-chat',
    baseUrl: 'https://openrouter.ai/api/v1',
    keyVariables: ['OPENROUTER_API_KEY'],
    keyUrl: 'https://openrouter.ai/keys',
  },
  {
    name: 'ollama',
    label: 'Ollama',
    api: 'openai-chat',
    baseUrl: 'http://localhost:11434/v1',
    keyVariables: [],
  },
  {
    name: 'lmstudio',
    label: 'LM Studio',
    api: 'openai-chat',
    baseUrl: 'http://localhost:1234/v1',
    keyVariables: [],
  },
];
