import { oneLine } from '../../base/text';
import { scaled } from '../../imaging/geometry';
import type { Imaging } from '../../imaging/image-worker';
import { sniff } from '../../imaging/sniff';
import type { Order, VideoService } from '../backend';
import { FREE } from '../cost';
import { type Model, type ModelListing, type ModelProfile, type Provider, ProviderError } from '../model';

export const DEMO_MODEL = 'demo/sketch';
const LABEL = 'Demo (offline, not a model)';
const CLIP_EDGE = 640;

const profile: ModelProfile = {
  ref: DEMO_MODEL,
  imageInput: true,
  imageOutput: true,
  transparency: true,
  masks: undefined,
  tools: false,
  readsHistory: false,
  billed: false,
  contextWindow: 1_000_000,
  image: { mimeTypes: ['image/png', 'image/jpeg', 'image/webp'], maxEdge: 8192, maxBytes: 20_000_000 },
  maxImages: 16,
  maxRequestBytes: 50_000_000,
};

/** Draws simple pictures with no key and no network, so that all of Easel can be tried at once. */
export class DemoProvider implements Provider {
  readonly name = 'demo';
  readonly label = LABEL;
  private variants = 0;

  constructor(private readonly imaging: Imaging) {}

  listModels(): Promise<ModelListing[]> {
    return Promise.resolve([{ id: 'sketch', label: LABEL, imageOutput: true }]);
  }

  /** Its clips are done at once, so there is nothing to ask about afterwards. */
  video(): Promise<VideoService> {
    const refuse = (): never => {
      throw new ProviderError('internal', 'The demo keeps no jobs.');
    };
    const submit = async ({ prompt, source, size, seconds = 5, mimeType }: Order) => {
      const { width = 16, height = 9 } = source ? await sniff(source.bytes) : {};
      const shape = size ?? scaled({ width, height }, CLIP_EDGE / Math.max(width, height));
      const format = mimeType === 'video/webm' ? 'webm' : 'mp4';
      const { demoClip } = await import('./clip');
      return [await demoClip({ prompt, seconds, ...shape, format, firstFrame: source?.bytes }, this.imaging)];
    };
    const model = { id: 'sketch', label: LABEL, source: profile.image, billed: false, estimate: () => FREE };
    return Promise.resolve({
      list: () => Promise.resolve([{ ...model, durations: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10] }]),
      backend: () => ({ submit, poll: refuse, download: refuse }),
    });
  }

  async model(id: string): Promise<Model> {
    if (id !== 'sketch') {
      throw new ProviderError(
        'unknown-model',
        `The demo offers only "sketch", not "${oneLine(id, 100)}". Run "Easel: Choose Model".`,
      );
    }
    const { demoReply } = await import('./reply');
    return {
      profile,
      // In chat a prompt always gives the same picture. A tool that asks for several wants them to differ.
      stream: (request, signal) =>
        demoReply(request, typeof request.pictures === 'object' ? ++this.variants : 0, this.imaging, signal),
    };
  }
}
