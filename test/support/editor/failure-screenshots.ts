import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { checkout } from '../../../scripts/checkout.mjs';

const folder = join(checkout, 'out', 'ui-failures');

let lastViews: Promise<Buffer | undefined>[] = [];
let saving: Promise<unknown> = Promise.resolve();

const capture = (page: Page) => page.screenshot({ timeout: 10_000 }).catch(() => undefined);

/** A test that closes its editor in `finally` does so before its failure is known, so keep the view. */
export async function keepLastView(page: Page): Promise<void> {
  const view = capture(page);
  lastViews.push(view);
  await Promise.all([view, saving]);
}

export function forgetClosedEditors(): void {
  lastViews = [];
}

/** Saves what the open editors show, and what those closed during this test showed last. */
export function saveFailureScreenshots(title: string, open: Iterable<{ page: Page }>): void {
  const name = title.replace(/[^\p{L}\p{N}]+/gu, '-').slice(0, 80);
  const views = [...[...open].map(({ page }) => capture(page)), ...lastViews];
  const saves = views.map(async (view, index) => {
    const png = await view;
    if (!png) return;
    const file = join(folder, `${name}-${index + 1}.png`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(file, png);
    console.log(`      Screenshot: ${file}`);
  });
  saving = Promise.all([saving, ...saves]);
}

export async function screenshotsSaved(): Promise<void> {
  await saving;
}
