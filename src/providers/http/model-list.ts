import type { ModelListing } from '../model';
import type { Endpoint } from '../remote-provider';

export declare function listModels(endpoint: Endpoint, signal: AbortSignal): Promise<ModelListing[]>;
