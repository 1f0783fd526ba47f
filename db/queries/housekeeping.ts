import { and, eq, exists, getTableColumns, inArray, isNotNull, like, lt, not, or, sql } from 'drizzle-orm';
import { BUNDLE_KEY } from '../../protocol/checkpoints.ts';
import type { Tx } from '../database.ts';
import { fromNow, now } from '../prepared.ts';
import { blobs, conversations, errands, events, outbox, sessions } from '../schema.ts';
import type { LockedSession } from './sessions.ts';

const atRest = sql`${sessions.status} not in ('queued', 'running', 'waiting')`;
const restedFor = (ms: number) => lt(sessions.statusAt, fromNow(-ms));
const hasKey = (key: string) => and(eq(events.type, 'state'), like(events.body, `{"type":"state","key":"${key}",%`));

interface Idle {
  workerIds: string[];
  idleMs: number;
  /** For a session that no conversation points at any more. */
  endedMs: number;
  /** Sessions that need not wait at all, unless a later turn has begun. */
  archived?: ReadonlyMap<string, { turn: number }>;
  limit: number;
}

/** Locks idle sessions that may have a workspace on one of these workers. */
export function claimIdle(tx: Tx, idle: Idle): Promise<LockedSession[]> {
  const { workerIds, idleMs, endedMs, archived = [], limit } = idle;
  const isArchived = [...archived].map(([id, { turn }]) => and(eq(sessions.id, id), eq(sessions.turn, turn)));
  const rowIn = (table: typeof conversations | typeof errands) =>
    exists(tx.select({ id: table.id }).from(table).where(eq(table.sessionId, sessions.id)));
  return tx
    .select({ ...getTableColumns(sessions), now: now() })
    .from(sessions)
    .where(
      and(
        atRest,
        isNotNull(sessions.repo),
        inArray(sessions.workerId, workerIds),
        or(restedFor(idleMs), and(restedFor(endedMs), not(rowIn(conversations))), ...isArchived),
        lt(sessions.shelvedSeq, sessions.lastSeq),
        not(rowIn(errands)),
      ),
    )
    .limit(limit)
    .for('no key update', { skipLocked: true });
}

/** With all that belongs to it, and what its own conversations were sent. */
export async function deleteSession(tx: Tx, id: string, ownConversation: string): Promise<void> {
  const pointing = tx.select({ id: conversations.id }).from(conversations).where(eq(conversations.sessionId, id));
  const names = (await pointing).map((each) => each.id).filter((name) => name.startsWith(ownConversation));
  await tx.delete(outbox).where(inArray(outbox.conversationId, [ownConversation, ...names]));
  await tx.delete(sessions).where(eq(sessions.id, id));
}

/** Old sessions that never had a turn, whose conversations begin with `prefix`. */
export function spentStandIns(tx: Tx, prefix: string, ageMs: number) {
  return tx
    .select({ id: sessions.id, conversationId: sessions.conversationId })
    .from(sessions)
    .where(and(like(sessions.conversationId, `${prefix}%`), eq(sessions.turn, 0), restedFor(ageMs)))
    .for('update', { skipLocked: true });
}

/** Those of these that still exist, and have not been at rest for so long. */
export async function sessionsInUse(tx: Tx, ids: string[], idleMs: number): Promise<Set<string>> {
  const rows = await tx
    .select({ id: sessions.id })
    .from(sessions)
    .where(and(inArray(sessions.id, ids), sql`not (${atRest} and ${restedFor(idleMs)})`));
  return new Set(rows.map(({ id }) => id));
}

/** Leaves nothing of a conversation that served one request. */
export async function forgetConversation(tx: Tx, id: string): Promise<void> {
  await tx.delete(outbox).where(eq(outbox.conversationId, id));
  await tx.delete(conversations).where(eq(conversations.id, id));
}

/** With all that belongs to them, unless they are pinned. Returns how many, so that a backlog can go a little at a time. */
export async function pruneSessions(tx: Tx, idleMs: number): Promise<number> {
  const old = tx
    .select({ id: sessions.id })
    .from(sessions)
    .where(and(atRest, restedFor(idleMs), not(sessions.pinned)))
    .limit(20)
    .for('update', { skipLocked: true });
  return (await tx.delete(sessions).where(inArray(sessions.id, old)).returning({ id: sessions.id })).length;
}

/** The files of idle sessions, but never a pack that a bundle names. */
export async function pruneFiles(tx: Tx, idleMs: number): Promise<void> {
  const idle = tx
    .select({ id: sessions.id })
    .from(sessions)
    .where(and(atRest, restedFor(idleMs)));
  const bundles = tx
    .select({ seq: events.seq })
    .from(events)
    .where(
      and(eq(events.sessionId, blobs.sessionId), hasKey(BUNDLE_KEY), sql`strpos(${events.body}, ${blobs.id}) > 0`),
    );
  await tx
    .delete(blobs)
    .where(and(inArray(blobs.sessionId, idle), lt(blobs.createdAt, fromNow(-idleMs)), not(exists(bundles))));
}
