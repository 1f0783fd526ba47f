// The clones of sessions that have moved away. One may hold work that was never stored, so it is kept for a while.
import { existsSync } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { DAY_MS } from '../../base/clock.ts';
import { Id } from '../../protocol/ids.ts';
import { KEEP_LEFT_DAYS, LEFT_PREFIX, setAside, stampOf } from './checkout.ts';

type IsReplaced = (sessionId: string, checkoutId: string) => Promise<boolean>;

/** Sets aside each clone in `parent` that another has replaced, and deletes those that were set aside long ago. */
export async function tidyLeftovers(parent: string, isReplaced: IsReplaced): Promise<void> {
  // One that cannot be deleted, such as a folder that a command made read-only, must not keep the rest for ever.
  const failures: unknown[] = [];
  for (const name of existsSync(parent) ? await readdir(parent) : [])
    await tidy(join(parent, name), name, isReplaced).catch((error) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}

async function tidy(folder: string, name: string, isReplaced: IsReplaced): Promise<void> {
  if (name.startsWith(LEFT_PREFIX)) {
    if (Date.now() - (await stat(folder)).mtimeMs > KEEP_LEFT_DAYS * DAY_MS) await rm(folder, { recursive: true });
    return;
  }
  const id = Id.safeParse(name).success && stampOf(folder)?.id;
  // Looked at again, since the session may have come back meanwhile.
  if (id && (await isReplaced(name, id)) && stampOf(folder)?.id === id) setAside(folder);
}
