import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { makePrivateDirectory, PRIVATE_FILE, removeTree } from '../base/durable';
import { Serial } from '../base/waiting';
import { extensionFor, kindOf } from '../imaging/media-types';
import { sniff } from '../imaging/sniff';
import { newEntryId } from '../log/ids';
import type { Doing } from '../turn/driver';

/** What a session is doing this instant. None of it is logged. */
export class Activity {
  doing: Doing | undefined;
  /** What the call that is running has told of its progress. */
  status: string | undefined;
  /** Set while a picture is on its way. `draft` is the path of its latest preview. */
  drawing: { draft?: string } | undefined;
  private readonly drafts = new Serial();

  constructor(
    private readonly draftDirectory: string,
    private readonly changed: () => void,
  ) {}

  set(doing: Doing | undefined): void {
    this.doing = doing;
    this.status = undefined;
    this.changed();
  }

  tell(status: string): void {
    this.status = status;
    this.changed();
  }

  /** A webview takes media by URI, so a draft is a file for as long as it shows. */
  showDraft(bytes?: Uint8Array): void {
    const drawing = (this.drawing ??= {});
    this.changed();
    if (!bytes) return;
    const shown = this.drafts.run(async () => {
      const { mimeType } = await sniff(bytes);
      if (kindOf(mimeType) !== 'image') return;
      const path = join(this.draftDirectory, `${newEntryId()}.${extensionFor(mimeType)}`);
      await makePrivateDirectory(this.draftDirectory);
      await writeFile(path, bytes, { mode: PRIVATE_FILE });
      drawing.draft = path;
      this.changed();
    });
    // A preview that cannot be shown is no loss.
    shown.catch(() => undefined);
  }

  async clearDrafts(): Promise<void> {
    if (!this.drawing) return;
    this.drawing = undefined;
    this.changed();
    await this.drafts.run(() => removeTree(this.draftDirectory)).catch(() => undefined);
  }
}
