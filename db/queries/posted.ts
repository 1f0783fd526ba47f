import { count, eq, max } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { only } from '../prepared.ts';
import { outbox } from '../schema.ts';

export async function lastMessageId(tx: Tx, conversationId: string): Promise<number> {
  const [row] = await tx
    .select({ id: max(outbox.id) })
    .from(outbox)
    .where(eq(outbox.conversationId, conversationId));
  return row?.id ?? 0;
}

export async function countUndelivered(tx: Tx): Promise<number> {
  return only(await tx.select({ dead: count() }).from(outbox).where(eq(outbox.state, 'dead'))).dead;
}
