import { and, asc, eq } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { settings } from '../schema.ts';
import { lockName } from './locks.ts';

export function readSettings(tx: Tx, kind: string): Promise<{ name: string; value: unknown }[]> {
  return tx
    .select({ name: settings.name, value: settings.value })
    .from(settings)
    .where(eq(settings.kind, kind))
    .orderBy(asc(settings.name));
}

/** Held until the transaction ends, so that two changes to one kind do not overwrite each other. */
export async function lockSettings(tx: Tx, kind: string): Promise<void> {
  await lockName(tx, `settings:${kind}`);
}

/** An undefined value removes the setting. */
export async function writeSetting(tx: Tx, kind: string, name: string, value: unknown): Promise<void> {
  if (value === undefined) await tx.delete(settings).where(and(eq(settings.kind, kind), eq(settings.name, name)));
  else
    await tx
      .insert(settings)
      .values({ kind, name, value })
      .onConflictDoUpdate({ target: [settings.kind, settings.name], set: { value } });
}
