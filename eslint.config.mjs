import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import * as imports from './scripts/import-rules.mjs';

/** The top of src/, from top to bottom. Each may import only from those after it. */
const order = [
  'extension.ts',
  'host',
  'api.ts',
  'webview',
  'cli.ts',
  'outside',
  'build',
  'sessions',
  'turn',
  'mcp',
  'tools',
  'generation',
  'request',
  'providers',
  'cleanup',
  'library',
  'log',
  'matching',
  'recordings',
  'browser',
  'imaging',
  'base',
];

const restrictImports = (...patterns) => ({ 'no-restricted-imports': ['error', { patterns }] });

export default defineConfig(
  { ignores: ['dist', 'out', '.vscode-test'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error' } },
  { files: ['{test,scripts}/**/*.ts'], extends: [tseslint.configs.recommended] },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      // The editor's API declares `Disposable` and `TreeItem` as classes, and takes anything of their shape.
      '@typescript-eslint/no-unsafe-class-instance-assignment': 'off',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ['src/**/*.{ts,tsx}'],
    plugins: { imports },
    rules: {
      'imports/folder-order': ['error', order],
      'imports/no-circle': 'error',
      ...restrictImports({ regex: '^vscode$', message: 'Only src/host may import vscode.' }),
    },
  },
  {
    files: ['src/**/*.{ts,tsx}'],
    ignores: ['src/base/durable.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: 'ImportDeclaration[source.value=/^node:fs/] > [imported.name=/^(rename|rm|unlink)$/]',
          message: 'Use base/durable.ts, which waits for a file that Windows holds.',
        },
      ],
    },
  },
  {
    files: ['src/host/**', 'src/extension.ts'],
    rules: restrictImports({
      regex: '/webview/(?!(viewer-)?protocol$)',
      message: 'Talk to a page through its protocol.',
    }),
  },
  {
    files: ['src/api.ts'],
    rules: restrictImports({ regex: '.', allowTypeImports: true, message: 'api.ts holds types only.' }),
  },
  {
    files: ['src/webview/**'],
    rules: restrictImports(
      {
        regex: `^(vscode$|node:|(\\.\\./)+(?!imaging/(size|color)$)(${order.join('|')})/)`,
        message: 'A page runs in a browser, and reaches the rest of Easel through its protocol.',
      },
      { regex: '[/-]protocol$', allowTypeImports: true, message: 'Import only types from the protocol.' },
    ),
  },
  {
    files: ['src/webview/protocol.ts'],
    rules: restrictImports({
      regex: '^(?!zod$|\\./viewer-protocol$)',
      message: 'A protocol holds only schemas.',
    }),
  },
);
