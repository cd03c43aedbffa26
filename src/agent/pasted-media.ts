import { extensionFor } from '../imaging/media-types';
import { fileOfBytes, type IncomingFile } from './session-media';

const DATA_URL_START = /data:((?:image|audio|video)\/[\w.+-]{1,40});base64,/gi;
const NOT_BASE64 = /[^A-Za-z0-9+/=]/g;
/** Anything shorter is an example, or a dot in a style sheet that the question may be about. */
const MIN_BASE64 = 400;

/** Turns the data URLs in a message into attachments, so that no media enters the log or a request as text. */
export function takePastedMedia(message: string): { text: string; files: IncomingFile[] } {
  const files: IncomingFile[] = [];
  let text = '';
  let copied = 0;
  for (const { 0: opening, 1: type = '', index } of message.matchAll(DATA_URL_START)) {
    const start = (NOT_BASE64.lastIndex = index + opening.length);
    const end = NOT_BASE64.exec(message)?.index ?? message.length;
    if (end - start < MIN_BASE64 || index < copied) continue;
    const name = `pasted-${files.length + 1}.${extensionFor(type.toLowerCase())}`;
    files.push(fileOfBytes(name, Buffer.from(message.slice(start, end), 'base64')));
    text += message.slice(copied, index) + name;
    copied = end;
  }
  return { text: text + message.slice(copied), files };
}
