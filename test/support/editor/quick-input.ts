import { errors, type Locator, type Page } from 'playwright-core';

/** A string matches a whole label; a pattern matches as written. */
export function wholeLabel(label: string | RegExp): RegExp {
  if (label instanceof RegExp) return label;
  return new RegExp(`^\\s*${label.replace(/[.*+?^${}()|[\]\\]/g, '\\$&')}\\s*$`);
}

/** The box at the top of the window: the command palette, quick picks and input boxes. */
export class QuickInput {
  readonly widget: Locator;
  readonly input: Locator;
  readonly rows: Locator;

  constructor(private readonly page: Page) {
    this.widget = page.locator('.quick-input-widget');
    this.input = this.widget.locator('.quick-input-box input');
    this.rows = this.widget.locator('.quick-input-list .monaco-list-row');
  }

  /** Only rows in view exist, so `type` first in a long list. */
  row(label: string | RegExp): Locator {
    return this.rows
      .filter({ has: this.page.locator('.label-name', { hasText: wholeLabel(label) }) })
      .first();
  }

  async pick(label: string | RegExp): Promise<void> {
    await this.row(label).locator('.label-name').first().click();
    // Left there, the pointer would bring up the hover of whatever was under the box.
    await this.page.mouse.move(0, 0);
  }

  async type(text: string): Promise<void> {
    await this.input.fill(text);
  }

  /** Waits for the box whose title, prompt or placeholder has `text`, since one box serves every step. */
  async waitFor(text: string | RegExp): Promise<void> {
    const byPlaceholder = this.widget.filter({ has: this.page.getByPlaceholder(text) });
    await this.widget.filter({ hasText: text }).or(byPlaceholder).waitFor();
  }

  /** Types `text` into the box that asks `question`, and accepts it. */
  async answer(question: string | RegExp, text: string): Promise<void> {
    await this.waitFor(question);
    await this.type(text);
    await this.input.press('Enter');
  }

  async cancel(): Promise<void> {
    await this.input.press('Escape');
    await this.widget.waitFor({ state: 'hidden' });
  }

  /** Tells whether the row came up within `timeout`. */
  async offers(label: string | RegExp, timeout: number): Promise<boolean> {
    try {
      await this.row(label).waitFor({ timeout });
      return true;
    } catch (error) {
      if (error instanceof errors.TimeoutError) return false;
      throw error;
    }
  }
}
