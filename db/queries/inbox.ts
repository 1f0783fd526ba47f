import { and, asc, desc, eq, gt, isNotNull, like, max, ne, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { fromNow, now, placeholders, prepared } from '../prepared.ts';
import { inbox } from '../schema.ts';
import { olderThan } from './age.ts';

const FIELDS = ['key', 'conversationId', 'sessionId', 'sender', 'input', 'gatherUntil', 'state'] as const;
type Row = typeof inbox.$inferSelect;
export type NewArrival = Pick<Row, (typeof FIELDS)[number]>;
/** A message for the agent that has not entered the log yet. */
export type PendingInput = Pick<Row, 'id' | 'conversationId' | 'sender' | 'input' | 'gatherUntil'>;

const insert = prepared((tx) =>
  tx.insert(inbox).values(placeholders(inbox, FIELDS)).onConflictDoNothing().returning({ id: inbox.id }),
);

/** Returns the new row's id, or nothing if this key was stored before. */
export async function storeArrival(tx: Tx, arrival: NewArrival): Promise<number | undefined> {
  return (await insert(tx, arrival))[0]?.id;
}

const pending = prepared((tx) =>
  tx
    .select({
      id: inbox.id,
      conversationId: inbox.conversationId,
      sender: inbox.sender,
      input: inbox.input,
      gatherUntil: inbox.gatherUntil,
    })
    .from(inbox)
    .where(and(eq(inbox.sessionId, sql.placeholder('sessionId')), sql`${inbox.state} = 'pending'`))
    .orderBy(asc(inbox.id)),
);

export const pendingInputs = (tx: Tx, sessionId: string): Promise<PendingInput[]> => pending(tx, { sessionId });

const settle = prepared((tx) =>
  tx
    .update(inbox)
    .set(placeholders(inbox, ['state']))
    .where(eq(inbox.id, sql.placeholder('id'))),
);

export async function settleInput(tx: Tx, id: number, state: 'consumed' | 'dropped'): Promise<void> {
  await settle(tx, { id, state });
}

export async function pruneInbox(tx: Tx, olderThanMs: number): Promise<void> {
  await tx.delete(inbox).where(and(ne(inbox.state, 'pending'), await olderThan(tx, inbox, olderThanMs)));
}

export async function reviseInput(tx: Tx, { id, input, gatherUntil }: PendingInput): Promise<void> {
  await tx.update(inbox).set({ input, gatherUntil }).where(eq(inbox.id, id));
}

const gathering = prepared((tx) =>
  tx
    .select({
      id: inbox.id,
      sessionId: inbox.sessionId,
      conversationId: inbox.conversationId,
      input: inbox.input,
      gatherUntil: inbox.gatherUntil,
      now: now(),
    })
    .from(inbox)
    .where(and(sql`${inbox.state} = 'pending'`, isNotNull(inbox.gatherUntil))),
);

/** Messages that are not whole yet. */
export const gatheringInputs = (tx: Tx) => gathering(tx, {});

export async function recentConversations(
  tx: Tx,
  platform: string,
  withinMs: number,
  limit: number,
): Promise<string[]> {
  const rows = await tx
    .select({ id: inbox.conversationId })
    .from(inbox)
    .where(
      and(
        like(inbox.conversationId, `${platform}:%`),
        isNotNull(inbox.sessionId),
        gt(inbox.createdAt, fromNow(-withinMs)),
      ),
    )
    .groupBy(inbox.conversationId)
    .orderBy(desc(max(inbox.id)))
    .limit(limit);
  return rows.map(({ id }) => id);
}

/** Turns a stored command or click into a message for the agent. */
export async function reopenInput(tx: Tx, sessionId: string, { id, input, gatherUntil }: PendingInput): Promise<void> {
  await tx.update(inbox).set({ sessionId, input, gatherUntil, state: 'pending' }).where(eq(inbox.id, id));
}
