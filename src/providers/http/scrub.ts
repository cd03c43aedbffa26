import { oneLine } from '../../text/clip';

const MAX_SCANNED = 200_000;
const MIN_KEY_LENGTH = 4;

/** Text from a provider or the network as one bounded line, with no key and no base64. */
export function scrub(text: string, key: string | undefined, maxBytes = 300): string {
  let clean = text;
  for (const spelling of spellingsOf(key)) clean = clean.replaceAll(spelling, '[key]');
  clean = clean
    .slice(0, MAX_SCANNED)
    .replace(/\b(sk-[\w*-]{8,}|AIza[\w-]{8,})/g, '[key]')
    .replace(/;base64,[\w+/=\\-]*|[\w+/=\\-]{80,}/g, '[data]');
  return oneLine(clean, maxBytes);
}

function spellingsOf(key: string | undefined): string[] {
  if (key === undefined || key.length < MIN_KEY_LENGTH) return [];
  const inJson = JSON.stringify(key).slice(1, -1);
  const inBase64 = Buffer.from(key).toString('base64').replace(/=+$/, '');
  return [key, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(key), inBase64];
}
