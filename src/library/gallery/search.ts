import type { Item } from './catalogue';

const FIELDS = new Map<string, (item: Item) => (string | undefined)[]>([
  ['prompt', ({ media }) => [media.prompt, media.revisedPrompt]],
  ['name', ({ media }) => [media.name]],
  ['model', ({ media }) => [media.model]],
  ['origin', ({ media }) => [media.origin]],
  ['session', ({ sessionTitle }) => [sessionTitle]],
]);
/** A title is a session's first prompt, so a bare word from it would find every picture of the session. */
const SEARCHED_BY_BARE_WORDS = ['prompt', 'name', 'model', 'origin'];

/** A word or a quoted phrase, which `field:` may precede. A quote that is still being typed runs to the end. */
const TERM = new RegExp(`(?:(${[...FIELDS.keys()].join('|')}):)?(?:"([^"]*)"?|(\\S*))`, 'g');

const folded = (text: string) => text.normalize('NFC').toLowerCase();

/** The items that match every term of `query`, in any case. */
export function search(items: Item[], query: string): Item[] {
  const terms = [...folded(query).matchAll(TERM)]
    .map(([, field, phrase, word]) => ({
      fields: field ? [field] : SEARCHED_BY_BARE_WORDS,
      wanted: phrase ?? word ?? '',
    }))
    .filter(({ wanted }) => wanted !== '');
  const holds = (item: Item, field: string, wanted: string) =>
    FIELDS.get(field)?.(item).some((text) => text !== undefined && folded(text).includes(wanted));
  return items.filter((item) =>
    terms.every(({ fields, wanted }) => fields.some((field) => holds(item, field, wanted))),
  );
}
