import { and, asc, gte, lt, type SQL } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { fromNow } from '../prepared.ts';
import type { inbox, outbox } from '../schema.ts';

/** A condition that finds old rows by their ids, which grow with time. An index on the time would slow every turn. */
export async function olderThan(tx: Tx, table: typeof inbox | typeof outbox, ms: number): Promise<SQL | undefined> {
  const isYoung = gte(table.createdAt, fromNow(-ms));
  const [first] = await tx.select({ id: table.id }).from(table).where(isYoung).orderBy(asc(table.id)).limit(1);
  return and(lt(table.createdAt, fromNow(-ms)), first && lt(table.id, first.id));
}
