// The sessions whose turns are queued or running: who claims them, and their leases.
import { and, asc, eq, inArray, isNull, lt, or, sql } from 'drizzle-orm';
import type { AttemptRef } from '../../protocol/frames.ts';
import type { Tx } from '../database.ts';
import { fromNow, now, prepared } from '../prepared.ts';
import { inbox, sessions } from '../schema.ts';
import { type LockedSession, withNow } from './sessions.ts';

// Literals, because a prepared plan can use the partial index only if it sees them.
const isQueued = sql`${sessions.status} = 'queued'`;
const isReady = sql`${sessions.conversationId} not like '%:opening:%' and not exists (select from ${inbox} where ${inbox.sessionId} = ${sessions.id} and ${inbox.state} = 'pending' and ${inbox.gatherUntil} is not null)`;
const isRunning = sql`${sessions.status} = 'running'`;

/** Locks the oldest queued sessions that this worker could run, passing over any that someone else is changing. */
export function claimQueued(tx: Tx, workerId: string, repos: string[], limit: number): Promise<LockedSession[]> {
  return tx
    .select(withNow)
    .from(sessions)
    .where(
      and(
        isQueued,
        isReady,
        or(isNull(sessions.workerId), eq(sessions.workerId, workerId)),
        or(isNull(sessions.repo), inArray(sessions.repo, repos)),
      ),
    )
    .orderBy(asc(sessions.statusAt))
    .limit(limit)
    .for('no key update', { skipLocked: true });
}

export function lockRunningOn(tx: Tx, workerId: string): Promise<LockedSession[]> {
  return tx
    .select(withNow)
    .from(sessions)
    .where(and(isRunning, eq(sessions.workerId, workerId)))
    .orderBy(asc(sessions.id))
    .for('no key update');
}

export function claimExpired(tx: Tx, leaseMs: number): Promise<LockedSession[]> {
  return tx
    .select(withNow)
    .from(sessions)
    .where(and(isRunning, lt(sessions.aliveAt, fromNow(-leaseMs))))
    .for('no key update', { skipLocked: true });
}

export function claimUnexplained(tx: Tx, waitedMs: number): Promise<LockedSession[]> {
  return tx
    .select(withNow)
    .from(sessions)
    .where(and(isQueued, isReady, eq(sessions.waitExplained, false), lt(sessions.statusAt, fromNow(-waitedMs))))
    .for('no key update', { skipLocked: true });
}

const someActive = prepared((tx) =>
  tx.select({ id: sessions.id }).from(sessions).where(or(isQueued, isRunning)).limit(1),
);

export async function anyQueuedOrRunning(tx: Tx): Promise<boolean> {
  return (await someActive(tx, {})).length > 0;
}

export function runningOn(tx: Tx, workerId: string): Promise<AttemptRef[]> {
  return tx
    .select({ sessionId: sessions.id, turn: sessions.turn, attempt: sessions.attempt })
    .from(sessions)
    .where(and(isRunning, eq(sessions.workerId, workerId)));
}

/** A row that is locked is being written to, which renews it anyway; waiting for it could deadlock. */
export async function renewLeases(tx: Tx, sessionIds: string[]): Promise<void> {
  const listed = sql`${sessions.id} in (select json_array_elements_text(${JSON.stringify(sessionIds)}::text::json))`;
  const free = tx
    .select({ id: sessions.id })
    .from(sessions)
    .where(and(isRunning, listed))
    .for('no key update', { skipLocked: true });
  await tx.update(sessions).set({ aliveAt: now() }).where(inArray(sessions.id, free));
}

/** Lets any worker take up the sessions that stayed with this one. */
export async function unpinFrom(tx: Tx, workerId: string): Promise<void> {
  await tx.update(sessions).set({ workerId: null }).where(eq(sessions.workerId, workerId));
}
