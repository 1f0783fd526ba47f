import { eq, max } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { outbox } from '../schema.ts';

export async function lastMessageId(tx: Tx, conversationId: string): Promise<number> {
  const [row] = await tx
    .select({ id: max(outbox.id) })
    .from(outbox)
    .where(eq(outbox.conversationId, conversationId));
  return row?.id ?? 0;
}

export const countUndelivered = (tx: Tx) => tx.$count(outbox, eq(outbox.state, 'dead'));
