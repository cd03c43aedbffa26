import * as z from 'zod';
import { explain } from '../../base/errors';
import { oneLine } from '../../base/text';
import type { ImageLimits } from '../../imaging/types';
import type { VideoAbilities, VideoService } from '../backend';
import { FREE } from '../cost';
import { type Model, type ModelListing, type ModelProfile, ProviderError } from '../model';
import { RemoteProvider } from '../remote-provider';
import type { Workflow } from './workflow';

/** Well under the 100 MB that ComfyUI takes in an upload. */
const SOURCE: ImageLimits = {
  mimeTypes: ['image/png', 'image/jpeg', 'image/webp'],
  maxEdge: 4096,
  maxBytes: 50_000_000,
};

/** The user's own ComfyUI. Its models are the workflows that their settings name. */
export class ComfyProvider extends RemoteProvider {
  override async listModels(signal: AbortSignal): Promise<ModelListing[]> {
    await this.tryKey(undefined, signal);
    return (await this.workflows()).flatMap(({ id, workflow, fault }) =>
      workflow?.savesVideo
        ? []
        : { id, imageOutput: true, imageInput: workflow?.takes('source'), tools: false, warning: fault },
    );
  }

  override async mediaModels(): Promise<string[]> {
    return (await this.workflows()).flatMap(({ id, workflow }) =>
      workflow?.savesVideo ? [] : `${this.name}/${id}`,
    );
  }

  override async model(id: string): Promise<Model> {
    const [ref, workflow] = [`${this.name}/${id}`, await this.workflow(id)];
    if (workflow.savesVideo)
      throw new ProviderError(
        'settings',
        `${ref} saves a video. Use it with generate_video, or as easel.videoModel.`,
      );
    const profile: ModelProfile = {
      ref,
      imageInput: workflow.takes('source'),
      imageOutput: true,
      transparency: this.definition.models?.[id]?.transparency ?? false,
      masks: undefined,
      tools: false,
      readsHistory: false,
      billed: false,
      contextWindow: 1_000_000,
      image: SOURCE,
      maxImages: 1,
      maxRequestBytes: SOURCE.maxBytes,
    };
    const stream = () => {
      throw new ProviderError(
        'settings',
        `${ref} cannot chat. Run "Easel: Choose Image Model" for it, and choose another model to chat with.`,
      );
    };
    return { profile, stream, backend: (await this.video()).backend(id) };
  }

  override async video(): Promise<VideoService> {
    const [endpoint, { comfyBackend }] = await Promise.all([this.endpoint(), import('./backend')]);
    // One that cannot be read is listed too, so that an order for it says why.
    const list = async () =>
      (await this.workflows()).flatMap(({ id, workflow }) =>
        workflow?.savesVideo === false ? [] : abilitiesOf(id, workflow),
      );
    return { list, backend: (id) => comfyBackend(endpoint, () => this.workflow(id)) };
  }

  /** ComfyUI has no keys, but a proxy in front of it may. */
  override async tryKey(key: string | undefined, signal: AbortSignal): Promise<void> {
    const { Exchange } = await import('../exchange');
    const endpoint = key === undefined ? await this.endpoint() : this.endpointWith(key);
    await Exchange.ask(endpoint, '/system_stats', z.object({ system: z.object({}) }), { signal });
  }

  private async workflow(id: string): Promise<Workflow> {
    const models = new Map(Object.entries(this.definition.models ?? {}));
    const settings = models.get(id);
    if (settings) return (await import('./workflow')).Workflow.of(`${this.name}/${id}`, settings);
    const others = models.size > 0 ? ` It has ${oneLine([...models.keys()].join(', '), 300)}.` : '';
    throw new ProviderError(
      'unknown-model',
      `${this.label} has no workflow "${oneLine(id, 100)}" among its models in the easel.providers setting.${others}`,
    );
  }

  private workflows(): Promise<{ id: string; workflow?: Workflow; fault?: string }[]> {
    const open = (id: string) =>
      this.workflow(id).then(
        (workflow) => ({ id, workflow }),
        (error: unknown) => ({ id, fault: explain(error) }),
      );
    return Promise.all(Object.keys(this.definition.models ?? {}).map(open));
  }
}

function abilitiesOf(id: string, workflow: Workflow | undefined): VideoAbilities {
  return {
    id,
    durations: workflow?.takes('frames') === false ? [] : undefined,
    sizes: workflow?.takes('width') === false ? [] : undefined,
    source: workflow?.takes('source') === false ? undefined : SOURCE,
    needsSource: workflow?.takes('source'),
    billed: false,
    estimate: () => FREE,
  };
}
