import { sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';

/** For what has no row to lock. Held until the transaction ends. */
export async function lockName(tx: Tx, name: string): Promise<void> {
  await tx.execute(sql`select pg_advisory_xact_lock(hashtextextended(${name}, 0))`);
}
