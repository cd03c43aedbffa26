// Preloaded into the program: kills it just before its Nth lasting effect, on the disk or on the network.
const fs = require('node:fs/promises');
const http = require('node:http');

let left = Number(process.env.EASEL_TEST_KILL_AT);

function count(owner, name) {
  const real = owner[name];
  owner[name] = function (...args) {
    if (--left === 0) process.kill(process.pid, 'SIGKILL');
    return real.apply(this, args);
  };
}

for (const name of ['rename', 'link', 'rm', 'appendFile', 'copyFile']) count(fs, name);
count(http, 'request');
// A log grows through a handle.
const { open } = fs;
fs.open = async (...args) => {
  const handle = await open(...args);
  if (!String(args[0]).endsWith('.tmp') && args[1] !== 'r') count(handle, 'writeFile');
  return handle;
};
