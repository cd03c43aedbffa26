import type { CDPSession, ElementHandle, Frame, JSHandle, Page } from 'puppeteer-core';

/**
 * Calls `script`, a function as text, with an element and plain values. Puppeteer sends a function's source, and takes
 * text only for an expression without arguments. A page can change what comes back, so check it.
 */
export function callOn(element: JSHandle, script: string, ...values: unknown[]): Promise<unknown> {
  return element.evaluate(asFunction(script), ...values);
}

/** The same for a frame, whose script gets only the values. */
export function callIn(frame: Frame, script: string, ...values: unknown[]): Promise<unknown> {
  return frame.evaluate(asFunction(script), ...values);
}

/** For a script that gives elements or other objects that must stay in the page. */
export function handleIn(frame: Frame, script: string, ...values: unknown[]): Promise<JSHandle> {
  return frame.evaluateHandle(asFunction(script), ...values);
}

export function handleOn(element: JSHandle, script: string): Promise<JSHandle> {
  return element.evaluateHandle(asFunction(script));
}

/**
 * Puppeteer's own session with the page. Its `setViewport` reloads a page that gains or loses touch, and what another
 * session emulates is lost with each screenshot.
 */
export const clientOf = (page: Page): CDPSession => (page as Page & { _client(): CDPSession })._client();

export const asElement = (handle: JSHandle): ElementHandle | undefined =>
  (handle.asElement() as ElementHandle | null) ?? undefined;

const asFunction = (script: string) =>
  Object.assign((...values: unknown[]): unknown => values, { toString: () => script });
