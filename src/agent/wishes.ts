import type { PictureWishes } from '../providers/model';
import type { EntryOf } from '../session/entries';
import { formatNamedBy } from '../tools/media/wanted-form';

type Prompt = EntryOf<'prompt'>;

/** What the composer's controls ask of the pictures in a reply, if they ask anything. */
export function pictureWishes({
  wishes: { size, transparent, count = 1 } = {},
}: Prompt): PictureWishes | undefined {
  if (!size && !transparent && count === 1) return undefined;
  return { ...(size && { size }), ...(transparent && { background: 'transparent', format: 'png' }) };
}

/** The arguments of a generate_image call, in which what the user chose outranks what the model did. */
export function withUserChoices(
  input: unknown,
  { wishes: { size, transparent, count } = {}, path }: Prompt,
): unknown {
  if (typeof input !== 'object' || input === null) return input;
  const format = path === undefined ? undefined : formatNamedBy(path);
  return {
    // Only a default: a model that makes twelve different icons must not be billed for each of them thrice.
    count,
    ...input,
    ...(size && { size: `${size.width}x${size.height}` }),
    ...(transparent && { background: 'transparent' }),
    ...(format && { format, path: undefined }),
  };
}
