import { and, type Column, desc, eq, gt, gte, inArray, ne, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { placeholders, prepared } from '../prepared.ts';
import { sessions, spending } from '../schema.ts';

/** Days begin at midnight UTC. */
const today = sql<string>`(now() at time zone 'utc')::date`;
/** The row that holds raises of the cap on everyone together. Its own amounts stay zero, so nobody waits for its lock. */
export const EVERYONE = '*';

const KEY = [spending.day, spending.personId, spending.repo, spending.model, spending.slot];

/** The first of the person's slots that no other transaction is charging. */
const freeSlot = sql`coalesce((select slot from generate_series(0, 99) slot
  where pg_try_advisory_xact_lock(hashtext(${sql.placeholder('personId')}::text), slot) limit 1), 0)`;

const AMOUNTS = ['usd', 'tokens', 'calls', 'inputTokens', 'outputTokens'] as const;
export type Amounts = Record<(typeof AMOUNTS)[number], number>;

const add = prepared((tx) =>
  tx
    .insert(spending)
    .values({
      day: today,
      slot: freeSlot,
      ...placeholders(spending, ['personId', 'personName', 'repo', 'model', ...AMOUNTS]),
    })
    .onConflictDoUpdate({
      target: KEY,
      set: {
        usd: sql`${spending.usd} + excluded.usd`,
        tokens: sql`${spending.tokens} + excluded.tokens`,
        calls: sql`${spending.calls} + excluded.calls`,
        inputTokens: sql`${spending.inputTokens} + excluded.input_tokens`,
        outputTokens: sql`${spending.outputTokens} + excluded.output_tokens`,
      },
    }),
);

export async function addSpending(
  tx: Tx,
  row: Amounts & Pick<typeof spending.$inferSelect, 'personId' | 'personName' | 'repo' | 'model'>,
): Promise<void> {
  await add(tx, row);
}

const sum = (column: Column, where = sql`true`) =>
  sql`coalesce(sum(${column}) filter (where ${where}), 0)`.mapWith(Number);

const totals = prepared((tx) => {
  const { usd, tokens, raises, personId } = spending;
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

export interface SpendingFilter {
  /** As `2027-01-31`. */
  since: string;
  personIds?: string[];
  repo?: string;
  model?: string;
}

/** The dearest first. */
export async function spendingBy(
  tx: Tx,
  key: 'day' | 'personId' | 'repo' | 'model',
  { since, personIds, repo, model }: SpendingFilter,
  limit: number,
) {
  const rows = await tx
    .select({
      id: spending[key],
      name: sql`(array_agg(${spending.personName} order by ${spending.day} desc))[1]`.mapWith(spending.personName),
      usd: sum(spending.usd),
      calls: sum(spending.calls),
      inputTokens: sum(spending.inputTokens),
      outputTokens: sum(spending.outputTokens),
      unpricedTokens: sum(spending.tokens),
    })
    .from(spending)
    .where(
      and(
        gte(spending.day, since),
        gt(spending.calls, 0),
        personIds && inArray(spending.personId, personIds),
        repo ? eq(spending.repo, repo) : undefined,
        model ? eq(spending.model, model) : undefined,
      ),
    )
    .groupBy(spending[key])
    .orderBy(desc(sum(spending.usd)), desc(sum(spending.tokens)), spending[key])
    .limit(limit);
  return rows.map((row) => ({ ...row, name: (key === 'personId' && row.name) || row.id }));
}
