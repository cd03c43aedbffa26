import { createHash } from 'node:crypto';
import { demand } from './rules';
import { newId, seal, unseal } from './wire';

export const isThinking = ({ type }) => type === 'thinking' || type === 'redacted_thinking';
export const blocksOf = (content = []) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

const canonical = (value) =>
  JSON.stringify(value, (key, item) => (key === 'cache_control' ? undefined : item));

/**
 * Anthropic's prefix check. A thinking block is bound to the system prompt, the tools and the messages
 * before it, and to the thinking block before it. So blocks may be dropped from either end, but one that is
 * left out between two others, or put back, is refused.
 *
 * Returns a function that signs the blocks of the reply to this request.
 */
export function checkThinking({ system, tools, messages }): (text: string) => string {
  const prefix = createHash('sha256').update(canonical([blocksOf(system), tools]));
  let previous: string | undefined;

  for (const [index, { role, content }] of messages.entries()) {
    const before = prefix.copy().digest('hex');
    for (const [position, block] of blocksOf(content).entries()) {
      if (!isThinking(block)) {
        prefix.update(canonical([role, block]));
        continue;
      }
      const invalid = `messages.${index}.content.${position}: Invalid \`signature\` in \`thinking\` block.`;
      const claims = unseal(block.signature ?? block.data);
      demand(claims?.text === (block.thinking ?? ''), invalid);
      const follows = previous === undefined || claims.previous === previous;
      demand(
        claims.prefix === before && follows,
        `${invalid} The block is bound to a different conversation.`,
      );
      previous = claims.id;
    }
  }

  const whole = prefix.digest('hex');
  return (text) => {
    const claims = { id: newId('th'), prefix: whole, previous, text };
    previous = claims.id;
    return seal(claims, 0);
  };
}
