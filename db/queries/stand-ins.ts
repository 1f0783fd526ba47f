import { and, eq } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { outbox, sessions } from '../schema.ts';

/** Removes a session that never had a turn, and what was posted to it. */
export async function dropStandIn(tx: Tx, sessionId: string, conversationId: string): Promise<void> {
  await tx.delete(outbox).where(eq(outbox.conversationId, conversationId));
  await tx.delete(sessions).where(and(eq(sessions.id, sessionId), eq(sessions.turn, 0)));
}
