import { and, eq, lt, or, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { fromNow, now } from '../prepared.ts';
import { leases } from '../schema.ts';

export type Claim = Pick<typeof leases.$inferSelect, 'name' | 'holder'>;

/** A condition for writes that must not land once the lease has passed on, however late they arrive. */
export const hasNotPassedOn = ({ name, holder }: Claim) =>
  sql`not exists (select from ${leases} where ${leases.name} = ${name} and ${leases.holder} <> ${holder})`;

/** Takes or renews a lease. Returns false while someone else holds it. */
export async function holdLease(tx: Tx, name: string, holder: string, lengthMs: number): Promise<boolean> {
  const terms = { holder, expiresAt: fromNow(lengthMs) };
  const rows = await tx
    .insert(leases)
    .values({ name, ...terms })
    .onConflictDoUpdate({
      target: leases.name,
      set: terms,
      setWhere: or(eq(leases.holder, holder), lt(leases.expiresAt, now())),
    })
    .returning({ name: leases.name });
  return rows.length > 0;
}

export async function releaseLease(tx: Tx, name: string, holder: string): Promise<void> {
  await tx.delete(leases).where(and(eq(leases.name, name), eq(leases.holder, holder)));
}
