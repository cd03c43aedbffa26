/** How the user is asked before a page gets a sign-in, a variable, or clicks and keys. */
import { oneLine } from '../../base/text';
import type { ApprovalRequest, SecretUse } from '../tool';
import { FOLDER_ORIGIN } from './address';

export const placeOf = (origin: string): string => (origin === FOLDER_ORIGIN ? "the folder's pages" : origin);

export function describeUse({ kind, name, origin }: SecretUse): string {
  const [named, place] = [oneLine(name, 300), placeOf(origin)];
  if (kind === 'input') return `Click and type on ${place}`;
  if (kind === 'variable') return `Type the variable ${named} into ${place}`;
  return `Be signed in on ${place} with ${kind === 'profile' ? `the profile "${named}"` : named}`;
}

/** The question, with these uses as a part of it. They come first, since a long list of steps may be cut. */
export function withUses(request: ApprovalRequest, secrets: SecretUse[]): ApprovalRequest {
  if (secrets.length === 0) return request;
  const list = secrets.map((use) => `${describeUse(use)}.`).join('\n');
  return {
    ...request,
    detail: `${list}\n\n${request.detail}`,
    subject: { ...request.subject, secrets: list },
    secrets,
    alwaysAsk: true,
  };
}
