import { EaselError } from '../../base/errors';
import { oneLine } from '../../base/text';
import type { Clock } from '../../browser/clock';
import { variablesOf } from '../../browser/secrets';
import type { Step } from '../../browser/steps';
import type { OriginUse, ToolContext, ToolEffects } from '../tool';
import { describeUse, placeOf, withUses } from './origin-uses';

/** The environment variables that a call's steps type, and the origins that may have each. */
export class Variables {
  /** At first those on the origins that the call names, which its approval covers. */
  readonly uses: OriginUse[] = [];

  /** Throws for a variable that cannot be typed. */
  constructor(
    private readonly context: Pick<ToolContext, 'keyVariables'>,
    url: URL,
    steps: Step[],
  ) {
    let { origin } = url;
    for (const step of steps) {
      if (step.action === 'goto') ({ origin } = step.url);
      for (const name of step.action === 'fill' ? variablesOf(step.text) : []) {
        this.valueOf(name);
        if (!this.isAllowed(name, origin)) this.uses.push({ kind: 'variable', name, origin });
      }
    }
  }

  /** Asks first if a redirect or a frame has put the field on another origin. */
  async valueFor(name: string, origin: string, approve: ToolEffects['approve'], clock: Clock) {
    if (!this.isAllowed(name, origin)) {
      const use = { kind: 'variable', name, origin } as const;
      const detail = `The field is on ${placeOf(origin)}, where a redirect, a link or a frame has led.`;
      await clock.running();
      await clock.stopDuring(() =>
        approve(withUses({ title: describeUse(use), detail, format: 'text' }, [use])),
      );
      this.uses.push(use);
    }
    return this.valueOf(name);
  }

  private isAllowed(name: string, origin: string): boolean {
    return this.uses.some((use) => use.name === name && use.origin === origin);
  }

  private valueOf(name: string): string {
    if (!/^\w+$/.test(name))
      throw new EaselError(
        `"${oneLine(name, 100)}" is no name of a variable. Write it as \${env:APP_PASSWORD}.`,
      );
    // Windows takes a name in any letter case.
    if (this.context.keyVariables?.some((key) => key.toUpperCase() === name.toUpperCase()))
      throw new EaselError(`${name} is for a provider's key, which Easel types into no page.`);
    const value = process.env[name];
    if (typeof value === 'string' && value.trim()) return value;
    throw new EaselError(
      `The variable ${name} is not set, or is empty. The user sets it before starting the editor, the agent or easel. A .env file is not read.`,
    );
  }
}
