import * as vscode from 'vscode';
import { EaselError } from '../../base/errors';
import { oneLine } from '../../base/text';
import { Serial } from '../../base/waiting';
import { elementsOf, type PlacedElement } from '../../library/element-maps';
import { assertAvailable } from '../../sessions/availability';
import { sendablePicture } from '../../sessions/picture-part';
import {
  type FromViewer,
  MAX_ELEMENT_VIEWS,
  type MediaRef,
  type ToViewer,
} from '../../webview/viewer-protocol';
import { mergedText, type Pointed } from '../transcript/draft';
import type { StoredDraft } from '../transcript/drafts';
import { plainText } from '../user-actions';
import type { PageServices } from './page-tab';
import { inConversation } from './parts';

type AboutElements = Extract<
  FromViewer,
  { type: 'elements' | 'findElement' | 'point' | 'unpoint' | 'goToMessage' }
>;

interface Capture {
  ref: MediaRef;
  /** The hash of its map. */
  of: string;
  elements: PlacedElement[];
}

/** The host's side of pointing at elements in the viewer. What is pointed at and said is kept in the draft alone. */
export class Pointing {
  private capture: Capture | undefined;
  private shownPins = '';
  /** A comment must not overtake the click that adds its element. */
  private readonly inOrder = new Serial();

  constructor(
    private readonly services: PageServices,
    private readonly post: (message: ToViewer) => void,
  ) {
    services.transcripts.drafts.changes.listen(() => this.showPins());
  }

  handle(ref: MediaRef, message: AboutElements): Promise<void> {
    if (message.type === 'findElement') return this.find();
    return this.inOrder.run(async () => {
      if (message.type === 'elements') return this.open(ref, message.of);
      const { capture } = this;
      if (capture?.of !== message.of) return;
      if (message.type === 'goToMessage') return this.goToMessage(capture);
      const isIt = ({ map, index }: Pointed) => map === capture.of && index === message.index;
      const change = (changed: (element: Pointed) => Pointed | []) =>
        this.draftOf(capture)?.updateMessage(({ elements, ...rest }) => ({
          ...rest,
          elements: elements?.flatMap((element) => (isIt(element) ? changed(element) : element)),
        }));
      if (message.type === 'unpoint') return change(() => []);
      if (!this.pointedIn(capture).some(isIt)) return this.add(capture, message.index, message.now);
      change((element) => ({ ...element, comment: mergedText(element.comment, message.was, message.now) }));
    });
  }

  close(): void {
    this.capture = undefined;
  }

  private async open(ref: MediaRef, of: string): Promise<void> {
    const { store, media } = await this.services.mediaIndexes.find(ref);
    // The viewer has turned to another picture since.
    if (media.elementMap?.hash !== of) return;
    const elements = await elementsOf(store.originals, media);
    await this.services.transcripts.drafts.load({ store, sessionId: ref.sessionId });
    this.capture = { ref, of, elements };
    const views = elements.map(
      ({ selector, text, box, pageBox: { width, height }, parent, layer, isSolid }) => ({
        selector,
        text,
        box,
        size: { width, height },
        parent,
        layer,
        isSolid,
      }),
    );
    for (let start = 0; start < views.length; start += MAX_ELEMENT_VIEWS) {
      const some = views.slice(start, start + MAX_ELEMENT_VIEWS);
      this.post({ type: 'elements', of, start, total: views.length, elements: some });
    }
    this.shownPins = '';
    this.showPins();
  }

  private async add({ ref, of: map, elements }: Capture, index: number, comment: string): Promise<void> {
    try {
      const element = elements[index];
      if (!element) throw new EaselError(vscode.l10n.t('This capture has no such element.'));
      const { selector, box } = element;
      const { session, mediaId } = await inConversation(this.services, ref, 'point');
      assertAvailable(session, 'send');
      sendablePicture(session, mediaId, box);
      const pointed = { mediaId, map, index, selector, box, comment };
      await this.services.transcripts.compose(session, { type: 'point', element: pointed }, 'quietly');
    } catch (error) {
      this.post({ type: 'notPointed' });
      throw error;
    }
  }

  private async find(): Promise<void> {
    const { capture } = this;
    const isSheet = new Set(capture?.elements.map(({ view }) => view)).size > 1;
    const choices = (capture?.elements ?? []).map(({ selector, text, view }, index) => ({
      index,
      label: plainText(oneLine(selector, 200)),
      description: plainText(isSheet ? `${view.setting} · ${text}` : text),
    }));
    // An element has the text of all that it holds, so a search for a text should offer the innermost first.
    const parents = new Set(capture?.elements.map(({ parent }) => parent));
    choices.sort((a, b) => Number(parents.has(a.index)) - Number(parents.has(b.index)));
    const picked = await vscode.window.showQuickPick(choices, {
      title: vscode.l10n.t('Find Element'),
      placeHolder: vscode.l10n.t('Search by selector or text'),
      matchOnDescription: true,
    });
    if (picked && capture === this.capture) this.post({ type: 'found', index: picked.index });
  }

  private async goToMessage(capture: Capture): Promise<void> {
    const { sessions, transcripts } = this.services;
    const sessionId = this.draftOf(capture)?.place.sessionId;
    if (sessionId !== undefined) await transcripts.compose(await sessions.open(sessionId));
  }

  /** That of the capture's own session, or else of the conversation in view, which the capture has then joined. */
  private draftOf({ ref, of }: Capture): StoredDraft | undefined {
    const { drafts, active } = this.services.transcripts;
    return [ref.sessionId, active.session?.id]
      .map((id) => (id === undefined ? undefined : drafts.loadedFor(id)))
      .find((draft) => draft?.value.message.elements?.some(({ map }) => map === of));
  }

  private pointedIn(capture: Capture): Pointed[] {
    return this.draftOf(capture)?.value.message.elements?.filter(({ map }) => map === capture.of) ?? [];
  }

  private showPins(): void {
    const { capture } = this;
    if (!capture) return;
    const pins = this.pointedIn(capture).map(({ index, number, comment }) => ({ index, number, comment }));
    if (JSON.stringify(pins) === this.shownPins) return;
    this.shownPins = JSON.stringify(pins);
    this.post({ type: 'pins', of: capture.of, pins });
  }
}
