import { and, desc, eq, lt, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { outbox } from '../schema.ts';

const isDead = sql`${outbox.state} = 'dead'`;

/** Newest first, from before the message `before`. */
export function pageOfDead(tx: Tx, limit: number, before?: number) {
  return tx
    .select()
    .from(outbox)
    .where(and(isDead, before ? lt(outbox.id, before) : undefined))
    .orderBy(desc(outbox.id))
    .limit(limit);
}

export async function discardDead(tx: Tx, id: number): Promise<boolean> {
  const rows = await tx
    .delete(outbox)
    .where(and(eq(outbox.id, id), isDead))
    .returning({ id: outbox.id });
  return rows.length > 0;
}
