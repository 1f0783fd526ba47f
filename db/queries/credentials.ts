import { and, eq, gt, isNull, lt, or } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { fromNow, now, only } from '../prepared.ts';
import { credentials } from '../schema.ts';

export type Credential = typeof credentials.$inferSelect;
export type NewCredential = Omit<typeof credentials.$inferInsert, 'expiresAt'> & { lastsMs?: number };

export interface Match {
  kind: Credential['kind'];
  id?: string;
  hash?: string;
  sessionId?: string;
}

const matching = ({ kind, id, hash, sessionId }: Match) =>
  and(
    eq(credentials.kind, kind),
    id === undefined ? undefined : eq(credentials.id, id),
    hash === undefined ? undefined : eq(credentials.hash, hash),
    sessionId === undefined ? undefined : eq(credentials.sessionId, sessionId),
    or(isNull(credentials.expiresAt), gt(credentials.expiresAt, now())),
  );

export async function insertCredential(tx: Tx, { lastsMs, ...credential }: NewCredential): Promise<Credential> {
  await tx.delete(credentials).where(lt(credentials.expiresAt, now()));
  const expiresAt = lastsMs === undefined ? null : fromNow(lastsMs);
  return only(
    await tx
      .insert(credentials)
      .values({ ...credential, expiresAt })
      .returning(),
  );
}

/** Never one that has expired. */
export function findCredentials(tx: Tx, match: Match): Promise<Credential[]> {
  return tx.select().from(credentials).where(matching(match));
}

/** Removes and returns it, so that of two who try, one gets it. */
export async function takeCredential(tx: Tx, match: Match & ({ id: string } | { hash: string })) {
  return (await tx.delete(credentials).where(matching(match)).returning())[0];
}

export async function markUsed(tx: Tx, id: string): Promise<void> {
  await tx.update(credentials).set({ usedAt: now() }).where(eq(credentials.id, id));
}
