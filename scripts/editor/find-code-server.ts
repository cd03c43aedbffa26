import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheFolder, findOnPath, runInstaller, SetupError } from './programs';

const defaultVersion = '4.114.0';

type Command = [program: string, ...args: string[]];

/** The command that runs code-server: from PATH unless a version is asked for, else from the cache. */
export function findCodeServer(): Command {
  const asked = process.env.EASEL_CODE_SERVER_VERSION;
  const onPath = asked ? undefined : findOnPath('code-server');
  if (onPath) return condaCommand(dirname(dirname(realpathSync(onPath)))) ?? [onPath];

  const version = asked || defaultVersion;
  if (!/^\d+\.\d+\.\d+$/.test(version)) {
    throw new SetupError(`EASEL_CODE_SERVER_VERSION must look like ${defaultVersion}, not "${version}".`);
  }
  const prefix = join(cacheFolder, `code-server-${version}`);
  return condaCommand(prefix) ?? install(version, prefix);
}

/** conda-forge's launcher splits arguments at spaces and takes any `node` on PATH, so go around it. */
function condaCommand(prefix: string): Command | undefined {
  const node = join(prefix, 'bin', 'node');
  const entry = join(prefix, 'share', 'code-server', 'out', 'node', 'entry.js');
  const records = join(prefix, 'conda-meta');
  if (![node, entry, records].every((path) => existsSync(path))) return undefined;
  // A package's record is written after its files, so an interrupted install has none.
  return readdirSync(records).some((name) => name.startsWith('code-server-')) ? [node, entry] : undefined;
}

function install(version: string, prefix: string): Command {
  const conda = findOnPath('micromamba', 'mamba', 'conda');
  if (!conda) {
    throw new SetupError(
      'Without a desktop, Easel runs in code-server, which is not on PATH.\n' +
        'Install code-server, or install micromamba, mamba or conda so that it can be fetched from conda-forge.',
    );
  }
  console.log(`Installing code-server ${version} from conda-forge into ${prefix}…`);
  mkdirSync(cacheFolder, { recursive: true });
  rmSync(prefix, { recursive: true, force: true });
  const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const command = runInstaller(conda, 'create', ...options, `code-server=${version}`) && condaCommand(prefix);
  if (command) return command;
  throw new SetupError(
    `Could not install code-server ${version} from conda-forge. ` +
      'Put code-server on PATH, or set EASEL_CODE_SERVER_VERSION to another version.',
  );
}
