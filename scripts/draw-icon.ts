// Writes media/icon.png. The Marketplace takes no SVG.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { checkout } from './checkout.mjs';
import { findChromium } from './editor/find-chromium';

const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 128 128" style="display: block">
  <rect width="128" height="128" rx="26" fill="#232a4d"/>
  <path d="M64 14v14M48 84l-12 30M80 84l12 30M64 84v18" stroke="#e2a565" stroke-width="7" stroke-linecap="round"/>
  <rect x="23" y="25" width="82" height="60" rx="5" fill="#fff"/>
  <path d="M28 30h72v50H28z" fill="#8ecdf5"/>
  <circle cx="84" cy="44" r="7" fill="#ffd452"/>
  <path d="m28 70 21-25 17 19 10-9 24 18v7H28z" fill="#6a74b8"/>
  <path d="M28 72q22-7 40-1t32-2v11H28z" fill="#55b368"/>
  <path d="M20 87h88" stroke="#e2a565" stroke-width="7" stroke-linecap="round"/>
</svg>`;

const browser = await chromium.launch({ executablePath: findChromium() });
const page = await browser.newPage({ viewport: { width: 256, height: 256 } });
await page.setContent(`<body style="margin: 0">${icon}</body>`);
writeFileSync(join(checkout, 'media', 'icon.png'), await page.screenshot({ omitBackground: true }));
await browser.close();
