import { unescape } from 'node:querystring';

/** Stands for a word that was covered. */
const BLOCK = '███';
/** A shorter word tells little, and would be found in any message. Chinese and Japanese have no spaces to go by. */
const WORD = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}]|[\p{L}\p{M}\p{N}]{3,}/gu;
const RUN = /(%[\da-f]{2})+|[\p{L}\p{M}\p{N}]+…?/giu;

/**
 * What redacted elements said. A page repeats it in its title, its errors and the names of its controls, often in
 * another sentence, encoded or cut short, so it is looked for word by word.
 */
export class CoveredWords {
  private readonly words = new Set<string>();

  add(text: string): void {
    for (const [word] of text.normalize().toLowerCase().matchAll(WORD)) this.words.add(word);
  }

  removeFrom(text: string): string {
    const words = [...this.words];
    return text.normalize().replace(RUN, (run) => {
      const plain = (run.startsWith('%') ? unescape(run) : run).toLowerCase();
      const isCutFrom = (word: string) => plain.endsWith('…') && word.startsWith(plain.slice(0, -1));
      // A short word inside another is chance.
      const isIn = (word: string) => (word.length === 3 ? plain === word : plain.includes(word));
      const isEncodedPart = (word: string) => run.startsWith('%') && word.includes(plain);
      return words.some((word) => isIn(word) || isCutFrom(word) || isEncodedPart(word)) ? BLOCK : run;
    });
  }
}
