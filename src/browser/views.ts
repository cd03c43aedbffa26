/** The devices, and how a page is made to believe that it is on one. */
import type { Page } from 'puppeteer-core';
import type { Size } from '../imaging/types';
import { clientOf } from './in-page';

export const DEVICES = {
  phone: { viewport: { width: 390, height: 844 }, scale: 3 },
  tablet: { viewport: { width: 820, height: 1180 }, scale: 2 },
  desktop: { viewport: { width: 1280, height: 800 }, scale: 1 },
};

export type Device = keyof typeof DEVICES;

/** One way of showing a page. */
export interface View {
  /** Absent for a plain window. */
  device?: Device;
  /** In CSS pixels. */
  viewport: Size;
  scale: number;
  colorScheme: 'light' | 'dark';
}

const MAX_PHONE_WIDTH = 500;

const isMobile = ({ device }: View) => device === 'phone' || device === 'tablet';

/** A plain window of a phone's shape has a touch screen too. */
export function hasTouch(view: View): boolean {
  const { width, height } = view.viewport;
  return view.device ? isMobile(view) : width <= MAX_PHONE_WIDTH && height > width;
}

/** Never reloads the page. `before` is what it was shown as. */
export async function emulate(page: Page, view: View, before?: View): Promise<void> {
  const isNew = (feature: (view: View) => boolean) =>
    feature(view) !== (before !== undefined && feature(before));
  await Promise.all([
    setWindow(page, view),
    isNew(hasTouch) &&
      clientOf(page).send('Emulation.setTouchEmulationEnabled', {
        enabled: hasTouch(view),
        maxTouchPoints: 5,
      }),
    (isMobile(view) || isNew(isMobile)) && setUserAgent(page, view),
    page.emulateMediaFeatures([
      { name: 'prefers-color-scheme', value: view.colorScheme },
      // As for most visitors, whatever this machine's own setting is.
      { name: 'prefers-reduced-motion', value: 'no-preference' },
    ]),
  ]);
  if (before && before.scale !== view.scale) await page.evaluate(SET_TEXT_AGAIN);
}

/** Text keeps the spacing of the scale that it was first laid out at, until its font changes. */
const SET_TEXT_AGAIN = `(() => {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync('*, ::before, ::after { text-rendering: geometricPrecision !important }');
  document.adoptedStyleSheets.push(sheet);
  document.documentElement.getBoundingClientRect();
  document.adoptedStyleSheets.pop();
})()`;

export async function setWindow(page: Page, view: View, height = view.viewport.height): Promise<void> {
  const { width } = view.viewport;
  const mobile = isMobile(view);
  await clientOf(page).send('Emulation.setDeviceMetricsOverride', {
    width,
    height,
    deviceScaleFactor: view.scale,
    mobile,
    screenWidth: width,
    screenHeight: view.viewport.height,
    screenOrientation:
      width < view.viewport.height
        ? { type: 'portraitPrimary', angle: 0 }
        : { type: 'landscapePrimary', angle: mobile ? 90 : 0 },
  });
}

/** Chrome for Android, since a page that took it for Safari would work around faults that it does not have. */
async function setUserAgent(page: Page, view: View): Promise<void> {
  if (!isMobile(view)) return page.setUserAgent({ userAgent: await page.browser().userAgent() });
  const version = /\d+/.exec(await page.browser().version())?.[0] ?? '';
  const mobile = view.device === 'phone';
  await page.setUserAgent({
    userAgent: `Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/${version}.0.0.0 ${mobile ? 'Mobile ' : ''}Safari/537.36`,
    platform: 'Linux armv81',
    userAgentMetadata: {
      brands: [{ brand: 'Chromium', version }],
      platform: 'Android',
      platformVersion: '15.0.0',
      architecture: '',
      model: '',
      mobile,
    },
  });
}
