import { MAX_ITEM_BYTES } from '../../../imaging/limits';
import { base64Length, formatBytes } from '../../../text/units';

/** The largest item can come three times in one result. V8's longest string is not much longer. */
export const MAX_MESSAGE_BYTES = 3 * base64Length(MAX_ITEM_BYTES) + 20_000_000;

export const MESSAGE_TOO_LARGE = `It sent a message over the limit of ${formatBytes(MAX_MESSAGE_BYTES)}.`;
