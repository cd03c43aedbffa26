/** Models whose work is a job: it is submitted once, and asked about until it is done. */
import type { EncodedImage, ImageLimits, Size } from '../imaging/types';
import type { Cost } from '../log/entries';

/** What one job is to make. */
export interface Order {
  prompt: string;
  /** The picture to edit, or a clip's first frame. */
  source?: Pick<EncodedImage, 'bytes' | 'mimeType'>;
  size?: Size;
  seconds?: number;
  /** The type that its path names, for a model that has a choice. */
  mimeType?: string;
}

/** A link is whatever `download` takes, and may hold a token. A `cost` is the provider's own figure. */
export type JobStatus =
  | { state: 'waiting' | 'running' }
  | { state: 'done'; links: string[]; cost?: Cost }
  | { state: 'failed'; message: string; cost: Cost | undefined };

/** Its methods reject with a `ProviderError`. */
export interface MediaBackend {
  /** Where the caller names a job. One whose answer was lost can then still be asked about. */
  newId?(): string;
  /**
   * Never repeated, and never abandoned. Resolves to the job's id or, for work that is done at once, to its files.
   * `onSent` gets the size of each body that leaves.
   */
  submit(order: Order, onSent: (bytes: number) => void, id?: string): Promise<string | Uint8Array[]>;
  poll(id: string, signal: AbortSignal): Promise<JobStatus>;
  download(link: string, signal: AbortSignal): AsyncIterable<Uint8Array>;
}

/** A size that a model makes. `resolution` is the provider's name for its class, such as "720p". */
export interface VideoSize extends Size {
  resolution?: string;
}

/** What a video model can do. Where a list is absent, it takes any value. Where it is empty, it takes none. */
export interface VideoAbilities {
  id: string;
  label?: string;
  durations?: number[];
  sizes?: VideoSize[];
  /** Of its first frame. Absent for a model that takes none. */
  source?: ImageLimits;
  needsSource?: boolean;
  /** Of its clips, where that is known beforehand. */
  mimeType?: string;
  billed: boolean;
  estimate(order: Pick<Order, 'seconds'> & { size?: VideoSize; hasSource: boolean }): Cost;
  /** The date of its price, where that is not the provider's of today. */
  asOf?: string;
}

export interface VideoModel extends VideoAbilities {
  /** `<provider>/<model id>`. */
  ref: string;
  backend: MediaBackend;
}

/** The video models of one provider. Its methods reject with a `ProviderError`. */
export interface VideoService {
  list(signal: AbortSignal): Promise<VideoAbilities[]>;
  /** It asks the provider nothing, so a job goes on when its model has left the list. */
  backend(id: string): MediaBackend;
}
