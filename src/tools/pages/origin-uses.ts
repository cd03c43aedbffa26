/** How the user is asked before a page gets a sign-in, a variable, or clicks and keys. */
import { oneLine } from '../../base/text';
import type { ApprovalRequest, OriginUse } from '../tool';
import { FOLDER_ORIGIN } from './address';

export const placeOf = (origin: string): string => (origin === FOLDER_ORIGIN ? "the folder's pages" : origin);

export function describeUse({ kind, name, origin }: OriginUse): string {
  const [named, place] = [oneLine(name, 300), placeOf(origin)];
  if (kind === 'input') return `Click and type on ${place}`;
  if (kind === 'variable') return `Type the variable ${named} into ${place}`;
  return `Be signed in on ${place} with ${kind === 'profile' ? `the profile "${named}"` : named}`;
}

/** The question, with these uses as a part of it. They come first, since a long list of steps may be cut. */
export function withUses(request: ApprovalRequest, uses: OriginUse[]): ApprovalRequest {
  if (uses.length === 0) return request;
  const list = uses.map((use) => `${describeUse(use)}.`).join('\n');
  return {
    ...request,
    detail: `${list}\n\n${request.detail}`,
    subject: { ...request.subject, uses: list },
    uses,
    alwaysAsk: true,
  };
}
