import { and, eq, gt, ne, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { placeholders, prepared } from '../prepared.ts';
import { sessions, spending } from '../schema.ts';

/** Days begin at midnight UTC. */
const today = sql<string>`(now() at time zone 'utc')::date`;
/** The row that holds raises of the cap on everyone together. Its own amounts stay zero, so nobody waits for its lock. */
export const EVERYONE = '*';

const KEY = [spending.day, spending.personId, spending.repo, spending.model];

const add = prepared((tx) =>
  tx
    .insert(spending)
    .values({ day: today, ...placeholders(spending, ['personId', 'usd', 'tokens']) })
    .onConflictDoUpdate({
      target: KEY,
      set: { usd: sql`${spending.usd} + excluded.usd`, tokens: sql`${spending.tokens} + excluded.tokens` },
    }),
);

export async function addSpending(tx: Tx, personId: string, amounts: { usd: number; tokens: number }): Promise<void> {
  await add(tx, { personId, ...amounts });
}

const totals = prepared((tx) => {
  const { usd, tokens, raises, personId } = spending;
  const sum = (column: typeof usd | typeof tokens | typeof raises, where = sql`true`) =>
    sql`coalesce(sum(${column}) filter (where ${where}), 0)`.mapWith(Number);
  const theirs = eq(personId, sql.placeholder('personId'));
  return tx
    .select({
      person: { usd: sum(usd, theirs), tokens: sum(tokens, theirs), raises: sum(raises, theirs) },
      everyone: { usd: sum(usd), tokens: sum(tokens), raises: sum(raises, sql`${personId} = '*'`) },
    })
    .from(spending)
    .where(eq(spending.day, today));
});

export const spendingToday = (tx: Tx, personId: string) => totals(tx, { personId });

export async function setRaises(tx: Tx, personId: string, raises: number): Promise<void> {
  await tx
    .insert(spending)
    .values({ day: today, personId, raises })
    .onConflictDoUpdate({ target: KEY, set: { raises } });
}

export async function clearRaises(tx: Tx, scope: 'turn' | 'session' | 'person' | 'everyone'): Promise<void> {
  if (scope === 'turn') await tx.update(sessions).set({ turnRaises: 0 }).where(gt(sessions.turnRaises, 0));
  else if (scope === 'session') await tx.update(sessions).set({ raises: 0 }).where(gt(sessions.raises, 0));
  else {
    const whose = (scope === 'everyone' ? eq : ne)(spending.personId, EVERYONE);
    await tx
      .update(spending)
      .set({ raises: 0 })
      .where(and(eq(spending.day, today), whose, gt(spending.raises, 0)));
  }
}
