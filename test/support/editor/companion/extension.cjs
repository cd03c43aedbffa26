const { connect } = require('node:net');
const { createInterface } = require('node:readline');
const vscode = require('vscode');

const actions = {
  executeCommand: (id, ...args) => vscode.commands.executeCommand(id, ...args),
  // Runs an export of a CommonJS file inside the extension host.
  callInHost: (file, name, ...args) => require(file)[name](vscode, ...args),
  getSetting: (key) => vscode.workspace.getConfiguration().get(key),
  // JSON has no `undefined`, which is what resets a setting.
  updateSetting: (key, value) =>
    vscode.workspace.getConfiguration().update(key, value ?? undefined, vscode.ConfigurationTarget.Global),
};

/** Answers the UI driver's requests, one JSON object a line. The other end is `companion-link.ts`. */
function serveDriver(address) {
  const socket = connect(address);
  const lines = createInterface({ input: socket }).on('error', () => socket.destroy());
  lines.on('line', async (line) => {
    const { id, action, args } = JSON.parse(line);
    try {
      socket.write(`${JSON.stringify({ id, result: await actions[action](...args) })}\n`);
    } catch (error) {
      socket.write(`${JSON.stringify({ id, error: String(error) })}\n`);
    }
  });
  return { dispose: () => socket.destroy() };
}

exports.activate = (context) => {
  const driver = process.env.EASEL_TEST_DRIVER;
  if (driver) context.subscriptions.push(serveDriver(driver));
  return {
    registerChatProvider: (provider) => vscode.lm.registerLanguageModelChatProvider('easel-test', provider),
  };
};
