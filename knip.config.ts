// Finds unused files, exports and dependencies. With `--production` it counts only the files marked `!`, and so
// finds code that nothing but a test uses.
export default {
  entry: [
    'src/{extension,cli,api}.ts!',
    'src/{imaging/worker,mcp/result-worker,outside/opencode-plugin}.ts!',
    'src/webview/**/main.tsx!',
    'scripts/import-rules.mjs',
    'scripts/testing/{prepare,suite-process,*-suite}.ts',
    'test/**/*.{test,soak,bench}.{ts,tsx}',
    // Programs that a test or a developer starts by their path.
    'test/**/*.{cjs,mjs}',
    'test/{bench/svg-sets,{host,windows}/runner,windows/stand-ins,**/killed-window}.ts',
  ],
  project: ['src/**/*.{ts,tsx}!', 'scripts/**/*.{ts,mjs}', 'test/**/*.{ts,tsx,mjs,cjs}'],
  // A function that its own file uses may be exported for a test.
  ignoreExportsUsedInFile: process.argv.includes('--production'),
  // Packages whose files are read or run by their path.
  ignoreDependencies: [
    '@expo-google-fonts/inter',
    '@img/sharp-wasm32',
    '@modelcontextprotocol/server-everything',
    '@playwright/mcp',
    '@vscode/codicons',
    '@vscode/vsce',
    'axe-core',
  ],
  exclude: ['binaries'],
};
