import { and, count, eq, max } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { only } from '../prepared.ts';
import { events, inbox, outbox } from '../schema.ts';

export async function lastMessageId(tx: Tx, conversationId: string): Promise<number> {
  const [row] = await tx
    .select({ id: max(outbox.id) })
    .from(outbox)
    .where(eq(outbox.conversationId, conversationId));
  return row?.id ?? 0;
}

export async function hasArrived(tx: Tx, key: string): Promise<boolean> {
  return (await tx.select({ id: inbox.id }).from(inbox).where(eq(inbox.key, key))).length > 0;
}

/** The conversation that a turn answered in: that of the message which began it. */
export async function conversationOfTurn(tx: Tx, sessionId: string, turn: number): Promise<string | undefined> {
  const [first] = await tx
    .select({ body: events.body })
    .from(events)
    .where(and(eq(events.sessionId, sessionId), eq(events.turn, turn), eq(events.type, 'user')))
    .orderBy(events.seq)
    .limit(1);
  if (first?.body.type !== 'user') return undefined;
  const [input] = await tx
    .select({ conversationId: inbox.conversationId })
    .from(inbox)
    .where(eq(inbox.id, first.body.inputId));
  return input?.conversationId;
}

export async function countUndelivered(tx: Tx): Promise<number> {
  return only(await tx.select({ dead: count() }).from(outbox).where(eq(outbox.state, 'dead'))).dead;
}
