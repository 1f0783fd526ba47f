// The sessions whose turns are queued or running: who claims them, and their leases.
import { and, asc, type Column, count, eq, inArray, isNull, lt, lte, or, type SQL, sql } from 'drizzle-orm';
import type { AttemptRef } from '../../protocol/frames.ts';
import type { Tx } from '../database.ts';
import { fromNow, now, prepared } from '../prepared.ts';
import { inbox, sessions, workers } from '../schema.ts';
import { type LockedSession, withNow } from './sessions.ts';

// Literals, because a prepared plan can use the partial index only if it sees them.
const isQueued = sql`${sessions.status} = 'queued'`;
const isReady = sql`${sessions.conversationId} not like '%:opening:%' and not exists (select from ${inbox} where ${inbox.sessionId} = ${sessions.id} and ${inbox.state} = 'pending' and ${inbox.gatherUntil} is not null)`;
const isRunning = sql`${sessions.status} = 'running'`;

const among = (column: Column, values: string[]) =>
  sql`${column} in (select json_array_elements_text(${JSON.stringify(values)}::text::json))`;

/** The turns that these workers might take, oldest first. Of those that are routed alike, only the first `limit`. */
export function queuedTurns(tx: Tx, workerIds: string[], limit: number) {
  const { id, repo, label, workerId, principal, statusAt } = sessions;
  const alike = sql`partition by ${principal}, ${repo}, ${label}, ${workerId} order by ${statusAt}`;
  const lines = tx
    .select({ id, place: sql<number>`row_number() over (${alike})`.as('place') })
    .from(sessions)
    .where(and(isQueued, isReady, or(isNull(workerId), among(workerId, workerIds))))
    .as('lines');
  const waitedMs = sql`extract(epoch from now() - ${statusAt}) * 1000`.mapWith(Number);
  return tx
    .select({ id, repo, label, workerId, principal, private: sessions.private, waitedMs })
    .from(lines)
    .innerJoin(sessions, eq(id, lines.id))
    .where(lte(lines.place, limit))
    .orderBy(asc(statusAt));
}
export type QueuedTurn = Awaited<ReturnType<typeof queuedTurns>>[number];

/** Locks sessions, passing over any that someone else is changing. */
const claim = (tx: Tx, ...conditions: SQL[]): Promise<LockedSession[]> =>
  tx
    .select(withNow)
    .from(sessions)
    .where(and(...conditions))
    .for('no key update', { skipLocked: true });

export const claimQueued = async (tx: Tx, id: string) => (await claim(tx, isQueued, eq(sessions.id, id))).at(0);

export const claimWaitingFor = (tx: Tx, workerId: string) => claim(tx, isQueued, eq(sessions.workerId, workerId));

export const claimExpired = (tx: Tx, leaseMs: number) => claim(tx, isRunning, lt(sessions.aliveAt, fromNow(-leaseMs)));

export const claimUnexplained = (tx: Tx, waitedMs: number) =>
  claim(tx, isQueued, isReady, eq(sessions.waitExplained, false), lt(sessions.statusAt, fromNow(-waitedMs)));

/** The worker's running attempts, and those that only lost their leases. */
export function lockAttemptsOn(tx: Tx, workerId: string): Promise<LockedSession[]> {
  const lapsed = and(isQueued, eq(sessions.lapsedAtSeq, sessions.lastSeq));
  return tx
    .select(withNow)
    .from(sessions)
    .where(and(or(isRunning, lapsed), eq(sessions.workerId, workerId)))
    .orderBy(asc(sessions.id))
    .for('no key update');
}

/** The workers that are not online, and that some turn is queued for. */
export async function awaitedWorkers(tx: Tx): Promise<string[]> {
  const rows = await tx
    .selectDistinct({ id: workers.id })
    .from(sessions)
    .innerJoin(workers, eq(workers.id, sessions.workerId))
    .where(and(isQueued, or(isNull(workers.linkId), lt(workers.onlineUntil, now()))));
  return rows.map(({ id }) => id);
}

export async function runningByWorker(tx: Tx): Promise<Map<string | null, number>> {
  const { workerId } = sessions;
  const rows = await tx.select({ workerId, turns: count() }).from(sessions).where(isRunning).groupBy(workerId);
  return new Map(rows.map((row) => [row.workerId, row.turns]));
}

export async function runningByPerson(tx: Tx): Promise<Map<string | undefined, number>> {
  const { principal } = sessions;
  const rows = await tx.select({ principal, turns: count() }).from(sessions).where(isRunning).groupBy(principal);
  return new Map(rows.map((row) => [row.principal?.id, row.turns]));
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
  const free = tx
    .select({ id: sessions.id })
    .from(sessions)
    .where(and(isRunning, among(sessions.id, sessionIds)))
    .for('no key update', { skipLocked: true });
  await tx.update(sessions).set({ aliveAt: now() }).where(inArray(sessions.id, free));
}
