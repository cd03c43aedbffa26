/** Gives a capture the map of its elements, with which a user can point at one after the page is closed. */
import { mapElements } from '../../browser/element-map';
import type { PageSession } from '../../browser/page-session';
import type { Picture } from '../../browser/picture';
import type { View } from '../../browser/views';
import { magnified, overlap, scaled, wholeOf } from '../../imaging/geometry';
import type { Region } from '../../imaging/types';
import { encodeElementMap, type MappedView } from '../../library/element-maps';
import type { ToolContext } from '../tool';
import { FOLDER_ORIGIN } from './address';
import { withoutCovered } from './annotations';
import { nameOfView } from './sheet';
import type { VisitRequest } from './visit';

export class Mapping {
  private readonly mapped = new Map<View, MappedView>();

  constructor(
    private readonly context: ToolContext,
    private readonly request: VisitRequest,
  ) {}

  /** Call it right after the picture is taken. The picture is worth having without a map, so it never rejects. */
  async add(session: PageSession, picture: Picture): Promise<void> {
    const { page, view, secrets, redaction } = session;
    const hide = <T>(texts: T): T => {
      const hidden = secrets.hideIn(texts);
      return redaction ? withoutCovered(hidden, redaction) : hidden;
    };
    try {
      // A query may hold a token.
      const url = page.url().replace(/\?[^#]*|#(?!!?\/).*|\?.*/g, '');
      this.mapped.set(view, {
        ...(await mapElements(session, picture, hide)),
        url: hide(url),
        file: url.startsWith(`${FOLDER_ORIGIN}/`) ? this.request.file : undefined,
        setting: nameOfView(view),
        place: wholeOf(scaled(picture.shown, picture.scale)),
      });
    } catch (error) {
      this.mapped.delete(view);
      this.context.diagnostics('Could not map the elements of a page', error);
    }
  }

  /** For the file `picture`. `cells` are where a sheet has its views. Undefined if there is nothing to point at. */
  async encode(picture: Uint8Array, cells?: Region[]): Promise<Uint8Array | undefined> {
    const views = this.request.views.flatMap((view, index) => {
      const mapped = this.mapped.get(view);
      const cell = cells ? cells[index] : mapped?.place;
      return mapped && cell ? inCell(mapped, cell) : [];
    });
    return views.some(({ elements }) => elements.length > 0) ? encodeElementMap(picture, views) : undefined;
  }
}

function inCell(view: MappedView, cell: Region): MappedView {
  const factor = cell.width / view.place.width;
  const elements = view.elements.map((element) => ({
    ...element,
    box: overlap(magnified(element.box, factor), cell) ?? { x: 0, y: 0, width: 1, height: 1 },
  }));
  return { ...view, elements, scale: view.scale * factor, place: cell };
}
