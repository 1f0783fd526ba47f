import { and, desc, eq, getTableColumns, gt, inArray, lt, or, type SQL, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { now, only, placeholders, prepared } from '../prepared.ts';
import { conversations, sessions } from '../schema.ts';

export type SessionRow = typeof sessions.$inferSelect;
/** A session as read under its lock, with the time by the database's clock. */
export type LockedSession = SessionRow & { now: Date };

export const withNow = { ...getTableColumns(sessions), now: now() };

const lockById = prepared((tx) =>
  tx
    .select(withNow)
    .from(sessions)
    .where(eq(sessions.id, sql.placeholder('id')))
    .for('no key update'),
);

export async function lockSession(tx: Tx, id: string): Promise<LockedSession | undefined> {
  return (await lockById(tx, { id }))[0];
}

const currentOf = (tx: Tx) =>
  tx
    .select(withNow)
    .from(conversations)
    .innerJoin(sessions, eq(sessions.id, conversations.sessionId))
    .where(eq(conversations.id, sql.placeholder('id')));

const byConversation = prepared(currentOf);
const lockByConversation = prepared((tx) => currentOf(tx).for('no key update'));

/** Locks a conversation and its current session. */
export async function lockSessionOf(tx: Tx, conversationId: string): Promise<LockedSession | undefined> {
  return (await lockByConversation(tx, { id: conversationId }))[0];
}

export async function findSessionOf(tx: Tx, conversationId: string): Promise<SessionRow | undefined> {
  return (await byConversation(tx, { id: conversationId }))[0];
}

const NEW_FIELDS = [
  'id',
  'conversationId',
  'ownerId',
  'placeId',
  'private',
  'repo',
  'model',
  'mode',
  'allowRules',
] as const;
export type NewSession = Pick<SessionRow, (typeof NEW_FIELDS)[number]>;
const insert = prepared((tx) => tx.insert(sessions).values(placeholders(sessions, NEW_FIELDS)).returning(withNow));

export async function insertSession(tx: Tx, session: NewSession): Promise<LockedSession> {
  return only(await insert(tx, session));
}

const updateOf = (columns: (keyof SessionRow)[]) =>
  prepared((tx) =>
    tx
      .update(sessions)
      .set(placeholders(sessions, columns))
      .where(eq(sessions.id, sql.placeholder('id'))),
  );
/** By the columns that they set. Only a few combinations ever come up. */
const updates = new Map<string, ReturnType<typeof updateOf>>();

export async function updateSession(tx: Tx, id: string, changes: Partial<SessionRow>): Promise<void> {
  const columns = Object.keys(changes) as (keyof SessionRow)[];
  const update = updates.get(columns.join()) ?? updateOf(columns);
  updates.set(columns.join(), update);
  await update(tx, { ...changes, id });
}

/** Which sessions someone may see: those of these owners, and those of this place. With neither, all. */
export interface Visibility {
  ownerIds?: string[];
  placeId?: string;
}

export function visibleTo({ ownerIds, placeId }: Visibility): SQL | undefined {
  const owned = ownerIds && inArray(sessions.ownerId, ownerIds);
  return and(gt(sessions.turn, 0), or(owned, placeId === undefined ? undefined : eq(sessions.placeId, placeId)));
}

export function recentSessions(tx: Tx, visibility: Visibility, limit: number): Promise<SessionRow[]> {
  return tx.select().from(sessions).where(visibleTo(visibility)).orderBy(desc(sessions.statusAt)).limit(limit);
}

export async function isVisible(tx: Tx, id: string, visibility: Visibility): Promise<boolean> {
  const rows = await tx
    .select({ id: sessions.id })
    .from(sessions)
    .where(and(eq(sessions.id, id), visibleTo(visibility)));
  return rows.length > 0;
}

/** Locks sessions whose log has grown since it was last indexed for search. Unless someone is searching, none that runs. */
export function claimUnindexed(tx: Tx, searched: Visibility | undefined, limit: number): Promise<LockedSession[]> {
  const resting = searched ? undefined : sql`${sessions.status} not in ('queued', 'running')`;
  return tx
    .select(withNow)
    .from(sessions)
    .where(and(lt(sessions.indexedSeq, sessions.lastSeq), visibleTo(searched ?? {}), resting))
    .orderBy(sessions.id)
    .limit(limit)
    .for('no key update', { skipLocked: true });
}
