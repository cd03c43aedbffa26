/** A change to a source file. It is logged with its fix, so that it can be applied later. */
export interface SourceEdit {
  line: number;
  column: number;
  oldText: string;
  newText: string;
  /** Of the whole lines that hold `oldText`, which in a minified file are too long to log. */
  linesHash: string;
}
