/** `--allow-env`, by which the user says beforehand which variable may be typed where. */
import { EaselError } from '../../base/errors';
import { quoteForShell } from '../../base/programs';
import { oneLine } from '../../base/text';
import { FOLDER_ORIGIN, siteAddress } from '../../tools/pages/address';
import type { Caller } from '../../turn/operation';
import { UsageError } from './usage-error';

export const ALLOW_ENV = {
  type: 'array',
  items: { type: 'string' },
  description: 'NAME=ORIGIN: a fill may type ${env:NAME} there. The origin of the project\'s files is ".".',
};

/**
 * `approve`, but a variable must be named in `flag`. With `callIsConsent`, one on an origin that the call itself names
 * need not be: whoever can run the program has its environment anyway, but a model that calls a server has not.
 */
export function withAllowedVariables(
  approve: Caller['approve'],
  flag: unknown,
  { callIsConsent }: { callIsConsent: boolean },
): Caller['approve'] {
  const allowed = [flag ?? []].flat().map((text: unknown) => {
    const [, name, address] = /^(\w+)=(.+)$/.exec(String(text)) ?? [];
    if (address === undefined)
      throw new UsageError('--allow-env takes NAME=ORIGIN, such as APP_PASSWORD=localhost:3000.');
    return `${name}=${address === '.' ? address : siteAddress(address).origin}`;
  });
  return (tool, request) => {
    const { uses = [], isFollowUp, title } = request;
    const needed = uses.flatMap(({ kind, name, origin }) =>
      kind === 'variable' ? `${name}=${origin === FOLDER_ORIGIN ? '.' : origin}` : [],
    );
    const missing = callIsConsent && !isFollowUp ? [] : needed.filter((each) => !allowed.includes(each));
    if (missing.length > 0) {
      const flags = missing.map((each) => `--allow-env ${quoteForShell(each)}`).join(' ');
      const where = callIsConsent ? 'that needs' : 'the user must first start easel mcp with';
      return Promise.reject(new EaselError(`${oneLine(title, 300)}: ${where} ${flags}`));
    }
    return isFollowUp && needed.length > 0 ? Promise.resolve(undefined) : approve(tool, request);
  };
}
