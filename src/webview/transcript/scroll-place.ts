import { recall, remember } from '../channel';

/** By row and not by pixel, since the rows above have not been measured when the page comes back. */
export interface Place {
  key: string;
  /** How far the top of the screen is below the top of that row. */
  offset: number;
}

type Places = Partial<Record<string, Place>>;

export function placeIn(sessionId: string): Place | undefined {
  return (recall('places') as Places | undefined)?.[sessionId];
}

/** Undefined is the end, where a session opens anyway. */
export function rememberPlace(sessionId: string, place: Place | undefined): void {
  if (!place && !placeIn(sessionId)) return;
  remember({ places: { ...(recall('places') as Places | undefined), [sessionId]: place } });
}
