import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** Top to bottom: a layer may import only from the layers after it. */
const layers = [
  'host',
  'agent',
  'tools',
  'context',
  'providers',
  'library',
  'session',
  'imaging',
  'disk',
  'text',
];

const restrictImports = (...patterns) => ({ 'no-restricted-imports': ['error', { patterns }] });
const noWebview = { regex: '^(\\.\\.?/)+webview/', message: 'Talk to the webview through protocol.ts.' };

const layerRules = layers.slice(1).map((layer, index) => ({
  files: [`src/${layer}/**`],
  rules: restrictImports(
    noWebview,
    { regex: '^vscode$', message: 'Only src/host may import vscode.' },
    {
      regex: `^(\\.\\./)+(${[...layers.slice(0, index + 1), 'extension', 'api', '(\\w+-)?protocol'].join('|')})(/|$)`,
      message: `Imports run one way: ${layers.join(' → ')}.`,
    },
  ),
}));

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
  ...layerRules,
  {
    files: ['src/host/**', 'src/extension.ts'],
    rules: restrictImports(noWebview, {
      regex: '/app$',
      allowTypeImports: true,
      message: 'app.ts imports every feature, so this would be a cycle.',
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
        regex: `^(vscode$|node:|(\\.\\./)+(${[...layers, 'extension', 'api'].join('|')})(/|$))`,
        message: 'The webview imports only the protocol.',
      },
      { regex: '[/-]protocol$', allowTypeImports: true, message: 'Import only types from the protocol.' },
    ),
  },
);
