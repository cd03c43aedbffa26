import type { Conversion, ConvertedImage, FitOptions, FittedCopy } from './types';

export type Task =
  | { kind: 'fit'; options: FitOptions }
  | { kind: 'convert'; conversion: Conversion }
  | { kind: 'hasTransparency' };

export interface Results {
  fit: FittedCopy;
  convert: ConvertedImage;
  hasTransparency: boolean;
}

/** To the thread. The bytes have been inspected, and are of a type that it decodes. */
export interface Job {
  bytes: Uint8Array;
  mimeType: string;
  task: Task;
}

/** From the thread, one for each job. */
export type Reply =
  { result: Results[Task['kind']]; codecMemoryBytes: number } | { failure: string; detail?: string };
