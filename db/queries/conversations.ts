import { and, type Column, eq, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { placeholders, prepared } from '../prepared.ts';
import { approvals, conversations, inbox, jobs, outbox, sessions } from '../schema.ts';
import { type Claim, hasNotPassedOn } from './leases.ts';
import { lockName } from './locks.ts';

/** Stands in for the row lock of a conversation that has no row yet. Held until the transaction ends. */
export async function lockConversationName(tx: Tx, id: string): Promise<void> {
  await lockName(tx, id);
}

const upsert = prepared((tx) =>
  tx
    .insert(conversations)
    .values(placeholders(conversations, ['id', 'sessionId']))
    .onConflictDoUpdate({ target: conversations.id, set: { sessionId: sql`excluded.session_id` } }),
);

export async function pointConversation(tx: Tx, id: string, sessionId: string): Promise<void> {
  await upsert(tx, { id, sessionId });
}

const byId = prepared((tx) =>
  tx
    .select()
    .from(conversations)
    .where(eq(conversations.id, sql.placeholder('id'))),
);

export async function findConversation(tx: Tx, id: string) {
  return (await byId(tx, { id }))[0];
}

/** With `claim`, it does nothing once another gateway runs the bot. Returns whether it was saved. */
export async function savePreview(tx: Tx, id: string, preview: string | null, claim?: Claim): Promise<boolean> {
  const saved = await tx
    .update(conversations)
    .set({ preview })
    .where(and(eq(conversations.id, id), claim && hasNotPassedOn(claim)))
    .returning({ id: conversations.id });
  return saved.length > 0;
}

export async function conversationsOf(tx: Tx, sessionId: string): Promise<string[]> {
  return (await tx.select().from(conversations).where(eq(conversations.sessionId, sessionId))).map(({ id }) => id);
}

/** Gives a place's conversations a new id wherever they are named. Those of its topics begin with its id and a slash. */
export async function renamePlace(tx: Tx, from: string, to: string): Promise<void> {
  const within = (column: Column) => sql`(${column} = ${from} or starts_with(${column}, ${`${from}/`}))`;
  const renamed = (column: Column) => sql`${to} || substr(${column}, ${from.length + 1}::int)`;
  // A message from the new address may have come first, and then its session stands.
  const free = sql`not exists (select from ${conversations} taken where taken.id = ${renamed(conversations.id)})`;
  await tx
    .update(conversations)
    .set({ id: renamed(conversations.id), preview: null })
    .where(sql`${within(conversations.id)} and ${free}`);
  for (const table of [sessions, jobs]) await tx.update(table).set({ placeId: to }).where(eq(table.placeId, from));
  for (const table of [sessions, inbox, approvals, outbox, jobs]) {
    await tx
      .update(table)
      .set({ conversationId: renamed(table.conversationId) })
      .where(within(table.conversationId));
  }
}
