// Each clone has an id, and the log names the one that the session works in. So a worker that a session has left and
// come back to can tell that its own clone has fallen behind.
import { existsSync, readdirSync, readFileSync, renameSync, utimesSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { CHECKOUT_KEY } from '../../protocol/checkpoints.ts';
import { newId } from '../../protocol/ids.ts';
import { fromJson } from '../../protocol/settings.ts';
import { BUNDLE } from '../checkpoints/history.ts';
import { type Logged, State } from '../state.ts';
import { Origin } from './origin.ts';

const FILE = 'checkout.json';
export const LEFT_PREFIX = 'left-';
export const KEEP_LEFT_DAYS = 30;

export const CHECKOUT = new State(CHECKOUT_KEY, z.string());

const Stamp = z.object({
  id: z.string(),
  /** What the log said when the clone was made. */
  after: z.string(),
  /** Whether the stored checkpoint is in it. */
  restored: z.boolean(),
  origin: Origin,
});
type Stamp = z.infer<typeof Stamp>;

const filesAsOf = (visit: Logged) => JSON.stringify([CHECKOUT.get(visit), BUNDLE.get(visit)?.at]);

export async function stampClone(
  folder: string,
  visit: Logged,
  facts: Pick<Stamp, 'restored' | 'origin'>,
): Promise<void> {
  const stamp: Stamp = { id: newId('run'), after: filesAsOf(visit), ...facts };
  await writeFile(join(folder, FILE), JSON.stringify(stamp), { flush: true });
}

export function stampOf(folder: string): Stamp | undefined {
  const path = join(folder, FILE);
  return existsSync(path) ? Stamp.safeParse(fromJson(readFileSync(path, 'utf8'))).data : undefined;
}

/** A clone that the log does not name is still good if nothing has happened since: an errand made it, and cannot write. */
export function isOutdated(folder: string, visit: Logged): boolean {
  const current = CHECKOUT.get(visit);
  const stamp = current && stampOf(folder);
  return !!stamp && stamp.id !== current && stamp.after !== filesAsOf(visit);
}

/** With its subagents' copies, and with no wait in between, so that no turn finds it half gone. */
export function setAside(folder: string): void {
  const [parent, name, id] = [dirname(folder), basename(folder), stampOf(folder)?.id];
  const copies = readdirSync(parent).filter((each) => each.startsWith(`${name}-`));
  for (const each of [...copies, name]) {
    // Its days count from here.
    utimesSync(join(parent, each), new Date(), new Date());
    renameSync(join(parent, each), join(parent, `${LEFT_PREFIX}${id}-${each}`));
  }
}
