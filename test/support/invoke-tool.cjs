// For `Editor.callInHost`: calls a language model tool as another extension would.
exports.invokeTool = (vscode, name, input) =>
  vscode.lm.invokeTool(name, { input }).then(
    () => 'done',
    () => 'failed',
  );
