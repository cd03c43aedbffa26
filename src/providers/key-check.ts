import { explain } from '../base/errors';
import { type Provider, ProviderError } from './model';

const CHECK_MS = 10_000;

export const hasKeyCharacters = (text: string): boolean => !/[^\x21-\x7e]/.test(text);

/** Tries a key that was just entered. Only a refusal is a reason not to store it. */
export async function checkKey(
  { provider, tryKey }: { provider: Provider; tryKey?: (key: string, signal: AbortSignal) => Promise<void> },
  key: string,
): Promise<{ message: string; isRefusal: boolean } | undefined> {
  const signal = AbortSignal.timeout(CHECK_MS);
  try {
    await tryKey?.(key, signal);
    return undefined;
  } catch (error) {
    // A 403 is for a real key, which may only lack the right to list models.
    const isRefusal = error instanceof ProviderError && error.kind === 'bad-key' && error.status !== 403;
    return { isRefusal, message: signal.aborted ? `${provider.label} did not answer.` : explain(error) };
  }
}
