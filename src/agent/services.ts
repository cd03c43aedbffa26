import type { Budget } from '../context/budget';
import type { FittedCopies } from '../context/fitted-copies';
import type { Imaging } from '../imaging/types';
import type { SaveSettings } from '../library/intake';
import type { WorkspaceState } from '../library/manifest';
import type { Store } from '../library/store';
import type { ProviderCatalog } from '../providers/catalog';
import type { Diagnostics } from '../text/errors';
import type { Tool } from '../tools/tool';

export interface Settings extends SaveSettings {
  /** Undefined leaves the choice to whichever keys are set. */
  model?: string;
  imageModel?: string;
  budget: Budget;
  autoApprove: string[];
  stepLimit: number;
}

/** Tools that come from outside Easel. */
export interface ToolSource {
  /** Never rejects: a source that is broken says so in `notices`. */
  tools(signal: AbortSignal): Promise<{ tools: Tool[]; notices: string[] }>;
  dispose(): Promise<void>;
}

/** All that the agent needs from the editor around it. Functions are asked afresh each time. */
export interface Services {
  catalog: Pick<ProviderCatalog, 'model' | 'status' | 'defaultModel' | 'defaultImageModel'>;
  imaging: Imaging;
  copies: FittedCopies;
  workspaceState: WorkspaceState;
  diagnostics: Diagnostics;
  storageRoot(): string;
  /** The paths of the open folders. */
  folders(): string[];
  /** `folder` is a real path. */
  settings(folder: string | undefined): Settings;
  toolSource(store: Store): ToolSource;
  isTrusted(): boolean;
  hasUnsavedChanges(path: string): boolean;
  /** Resolves when the window answers. After a reload, the old extension host waits for ever. */
  pingWindow(): Promise<void>;
}
