// Runs inside the extension host, so that the figures are those of the real process.
const { monitorEventLoopDelay } = require('node:perf_hooks');

let session;
let delays;

exports.memory = () => ({ now: process.memoryUsage.rss(), peak: process.resourceUsage().maxRSS * 1024 });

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
