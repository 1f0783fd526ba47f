// What is read from another agent's set-up, before it is judged. Those files are never written.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { z } from 'zod';
import { Rules } from '../../../protocol/policy.ts';
import { readText } from '../../config-files.ts';

export class Harvest {
  readonly product: string;
  /** As Patchbay writes them. */
  readonly servers: Record<string, unknown> = {};
  readonly skillFolders: string[] = [];
  readonly rules = Rules.parse({});
  /** What cannot be carried over, and why. */
  readonly left: string[] = [];
  /** Some rules could not be read, so it is unknown what they forbid. */
  rulesIncomplete = false;

  constructor(product: string) {
    this.product = product;
  }

  /** Nothing, if it cannot be read. A parser's own message is not shown, as it may quote a secret. */
  read<Value>(path: string, parse: (text: string) => unknown, schema: z.ZodType<Value>): Value | undefined {
    try {
      return schema.parse(parse(readText(path)));
    } catch {
      this.left.push(`${path}: I cannot read it. Check that ${this.product} can.`);
      return undefined;
    }
  }

  addSkillsIn(folder: string): void {
    this.skillFolders.push(...namesIn(folder).map((name) => join(folder, name)));
  }

  /** Takes the advice for each name in `folder` that has no place in Patchbay's home. */
  leaveFiles(folder: string, advice: Record<string, string>): void {
    for (const name of namesIn(folder))
      if (Object.hasOwn(advice, name)) this.left.push(`${join(folder, name)}: ${advice[name]}.`);
  }
}

export const namesIn = (folder: string) =>
  existsSync(`${folder}/.`)
    ? readdirSync(folder)
        .filter((name) => !name.startsWith('.'))
        .sort()
    : [];

export const NEEDS_SIGN_IN = 'it signs in by OAuth or a helper, and Patchbay can only send headers';
