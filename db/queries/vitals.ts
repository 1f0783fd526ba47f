// How the whole installation stands. A scrape reads only the small indexes of active rows, however much is stored.
import { count, type SQL, sql } from 'drizzle-orm';
import type { PgColumn } from 'drizzle-orm/pg-core';
import type { Tx } from '../database.ts';
import { outbox, sessions } from '../schema.ts';

const oldestSeconds = (column: PgColumn) =>
  sql`greatest(0, extract(epoch from now() - min(${column})))`.mapWith(Number);

/** A replica, or a server that was made read-only for lack of room, answers but stores nothing. */
export async function isReadOnly(tx: Tx): Promise<boolean> {
  const [row] = await tx.execute(sql`select current_setting('transaction_read_only')`);
  return row?.[0] === 'on';
}

const turnsWhere = (tx: Tx, condition: SQL) =>
  tx
    .select({ status: sessions.status, count: count(), oldestSeconds: oldestSeconds(sessions.statusAt) })
    .from(sessions)
    .where(condition)
    .groupBy(sessions.status);

export const activeTurns = (tx: Tx) => turnsWhere(tx, sql`${sessions.status} in ('queued', 'running')`);

/** Apart from the others, since it has an index of its own. */
export const waitingTurns = (tx: Tx) => turnsWhere(tx, sql`${sessions.status} = 'waiting'`);

export function unsentMessages(tx: Tx) {
  const platform = sql<string>`split_part(${outbox.conversationId}, ':', 1)`;
  return tx
    .select({ state: outbox.state, platform, count: count(), oldestSeconds: oldestSeconds(outbox.createdAt) })
    .from(outbox)
    .where(sql`${outbox.state} in ('pending', 'dead')`)
    .groupBy(outbox.state, platform);
}

export async function databaseBytes(tx: Tx): Promise<number> {
  const [row] = await tx.execute(sql`select pg_database_size(current_database())`);
  return Number(row?.[0]);
}
