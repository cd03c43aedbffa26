import { basename, sep } from 'node:path';
import { oneLine } from '../../../text/clip';
import { EaselError } from '../../../text/errors';
import { stringsOf } from '../result/json-strings';

export interface Surroundings {
  folder: string | undefined;
  home: string;
  env: NodeJS.ProcessEnv;
  /** A place outside the workspace for what a server writes on the side. */
  scratch?: string;
}

const VARIABLE = /\$\{([^{}]{1,200})\}/g;

export function inputIdsIn(value: unknown): string[] {
  const names = [...stringsOf(value)].flatMap((text) =>
    [...text.matchAll(VARIABLE)].map(([, name = '']) => name),
  );
  return [
    ...new Set(names.filter((name) => name.startsWith('input:')).map((name) => name.slice('input:'.length))),
  ];
}

/** One pass, so a value that looks like a variable stays as it is. So does `${NAME}`, which is a shell's. */
export function expand(
  text: string,
  { folder, home, env }: Surroundings,
  inputs?: Map<string, string>,
): string {
  const openFolder = () => {
    if (folder === undefined) throw new EaselError('It uses the workspace folder, and no folder is open.');
    return folder;
  };
  return text.replace(/^~(?=$|[\\/])/, '${userHome}').replace(VARIABLE, (whole, name: string) => {
    const [scope, ...rest] = name.split(':');
    switch (scope) {
      case 'workspaceFolder':
      case 'workspaceRoot':
        if (rest.length === 0 || rest.join(':') === basename(openFolder())) return openFolder();
        break;
      case 'workspaceFolderBasename':
        return basename(openFolder());
      case 'userHome':
        return home;
      case 'pathSeparator':
      case '/':
        return sep;
      case 'env':
        return env[rest.join(':')] ?? '';
      case 'input':
        return inputs?.get(rest.join(':')) ?? '';
      case 'config':
      case 'command':
        break;
      default:
        return whole;
    }
    throw new EaselError(`It uses ${oneLine(whole, 200)}, which Easel cannot fill in.`);
  });
}
