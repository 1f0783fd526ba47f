import { and, asc, desc, eq, getTableColumns, gt, inArray, isNull, like, lt, max, sql } from 'drizzle-orm';
import type { Outgoing } from '../../protocol/chat.ts';
import type { Tx } from '../database.ts';
import { fromNow, now, placeholders, prepared } from '../prepared.ts';
import { conversations, inbox, outbox } from '../schema.ts';
import { olderThan } from './age.ts';

type Row = typeof outbox.$inferSelect;
/** A message to deliver, with the database's time and the conversation's open preview. */
export type DueMessage = Row & { now: Date; preview: string | null };

const PAGE_ROWS = 100;
const isPending = sql`${outbox.state} = 'pending'`;
const isDead = sql`${outbox.state} = 'dead'`;
const onPlatform = (platform: string) => like(outbox.conversationId, `${platform}:%`);

const insert = prepared((tx) =>
  tx.insert(outbox).values(placeholders(outbox, ['conversationId', 'key', 'message', 'state'])),
);

export async function enqueue(tx: Tx, conversationId: string, message: Outgoing, state: 'pending' | 'posted') {
  await insert(tx, { conversationId, key: message.key ?? null, message, state });
}

const oldest = prepared((tx) =>
  tx
    .select({ ...getTableColumns(outbox), now: now(), preview: conversations.preview })
    .from(outbox)
    .leftJoin(conversations, eq(conversations.id, outbox.conversationId))
    .where(and(isPending, eq(outbox.conversationId, sql.placeholder('conversationId'))))
    .orderBy(asc(outbox.id))
    .limit(2),
);

/** The next message to deliver and, if there is one, the message after it. */
export const oldestPending = (tx: Tx, conversationId: string): Promise<DueMessage[]> => oldest(tx, { conversationId });

// Never backwards: a gateway that thaws may report a part long after the next holder has sent them all.
const progress = prepared((tx) =>
  tx
    .update(outbox)
    .set({ ...placeholders(outbox, ['state', 'partsSent', 'messageRef']), unsure: false, failures: 0, retryAt: null })
    .where(and(eq(outbox.id, sql.placeholder('id')), lt(outbox.partsSent, sql.placeholder('partsSent'))))
    .returning({ id: outbox.id }),
);

/** Returns false if that part had been recorded already. */
export async function saveProgress(tx: Tx, row: Pick<Row, 'id' | 'state' | 'partsSent' | 'messageRef'>) {
  return (await progress(tx, row)).length > 0;
}

export async function postpone(tx: Tx, id: number, waitMs: number, fields: Pick<Row, 'failures' | 'unsure' | 'error'>) {
  await tx
    .update(outbox)
    .set({ ...fields, retryAt: fromNow(waitMs) })
    .where(eq(outbox.id, id));
}

export async function markDead(tx: Tx, id: number, error: string): Promise<void> {
  await tx
    .update(outbox)
    .set({ state: 'dead', error })
    .where(and(eq(outbox.id, id), isPending));
}

/** Whoever ran this bot before may have died in the middle of sending any of its pending messages. */
export async function doubtPending(tx: Tx, platform: string): Promise<void> {
  await tx
    .update(outbox)
    .set({ unsure: true })
    .where(and(isPending, onPlatform(platform)));
}

const backlog = prepared((tx) => tx.selectDistinct({ id: outbox.conversationId }).from(outbox).where(isPending));

export async function conversationsWithPending(tx: Tx): Promise<string[]> {
  return (await backlog(tx, {})).map(({ id }) => id);
}

export function listDead(tx: Tx, conversationId?: string): Promise<Row[]> {
  const here = conversationId === undefined ? undefined : eq(outbox.conversationId, conversationId);
  return tx.select().from(outbox).where(and(isDead, here)).orderBy(desc(outbox.id)).limit(200);
}

/** Queues a dead message again, and returns its conversation. */
export async function revive(tx: Tx, id: number): Promise<string | undefined> {
  const rows = await tx
    .update(outbox)
    .set({ state: 'pending', failures: 0, retryAt: null })
    .where(and(eq(outbox.id, id), isDead))
    .returning({ conversationId: outbox.conversationId });
  return rows[0]?.conversationId;
}

const after = prepared((tx) =>
  tx
    .select({ id: outbox.id, message: outbox.message })
    .from(outbox)
    .where(and(eq(outbox.conversationId, sql.placeholder('conversationId')), gt(outbox.id, sql.placeholder('afterId'))))
    .orderBy(asc(outbox.id))
    .limit(PAGE_ROWS),
);

export async function messagesAfter(tx: Tx, conversationId: string, afterId: number) {
  const messages = await after(tx, { conversationId, afterId });
  return { messages, more: messages.length === PAGE_ROWS };
}

/** The conversation's last message from before the arrival with this key. */
export async function lastMessageIdBefore(tx: Tx, conversationId: string, inboxKey: string): Promise<number> {
  const arrivedAt = tx.select({ at: inbox.createdAt }).from(inbox).where(eq(inbox.key, inboxKey));
  const earlier = and(eq(outbox.conversationId, conversationId), lt(outbox.createdAt, arrivedAt));
  return (
    (
      await tx
        .select({ id: max(outbox.id) })
        .from(outbox)
        .where(earlier)
    )[0]?.id ?? 0
  );
}

/** Keyed messages stay: a card must be found again however late its button is pressed. */
export async function pruneOutbox(tx: Tx, olderThanMs: number): Promise<void> {
  const done = inArray(outbox.state, ['sent', 'posted']);
  await tx.delete(outbox).where(and(done, isNull(outbox.key), await olderThan(tx, outbox, olderThanMs)));
}

export async function findByKey(tx: Tx, key: string): Promise<Row | undefined> {
  return (await tx.select().from(outbox).where(eq(outbox.key, key)))[0];
}
