// Runs inside the extension host, so that the figures are those of the real process.
const inspector = require('node:inspector/promises');
const { monitorEventLoopDelay } = require('node:perf_hooks');

let session;
let delays;

exports.memory = () => ({ now: process.memoryUsage.rss(), peak: process.resourceUsage().maxRSS * 1024 });

/** What is still in use after a full garbage collection. */
exports.liveBytes = async () => {
  const debugging = new inspector.Session();
  debugging.connect();
  await debugging.post('HeapProfiler.collectGarbage');
  debugging.disconnect();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
};

/**
 * Reading Easel's code and calling `activate`. The editor's own figure starts earlier, and so counts the code
 * of every other extension that starts at the same moment.
 */
exports.activationMs = async (vscode) => {
  const marks = globalThis.MonacoPerformanceMarks.getMarks();
  const at = (name) => marks.find((mark) => mark.name === `code/extHost/${name}/easel.easel`).startTime;
  await vscode.commands.executeCommand('perfview.show');
  for (;;) {
    const row = /^\| easel\.easel +\|.*/m.exec(vscode.window.activeTextEditor?.document.getText());
    const callActivate = row?.[0].split('|')[4];
    if (row) return at('didLoadExtensionCode') - at('willLoadExtensionCode') + Number(callActivate);
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
};

exports.start = async (vscode, model) => {
  const easel = await vscode.extensions.getExtension('easel.easel').activate();
  session = await easel.createSession({ model });
};

exports.show = () => session.show();

/** Resolves to the milliseconds that the turn took. */
exports.turn = async (_vscode, prompt) => {
  const started = performance.now();
  const { error, notices } = await session.send(prompt);
  if (error || notices.length > 0) throw new Error(error ?? notices.join('\n'));
  return performance.now() - started;
};

exports.watchEventLoop = () => {
  delays = monitorEventLoopDelay({ resolution: 5 });
  delays.enable();
};

exports.longestBlockMs = () => delays.max / 1e6;
