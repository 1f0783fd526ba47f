import { and, eq, inArray, type SQLWrapper, sql } from 'drizzle-orm';
import type { SessionEvent } from '../../protocol/events.ts';
import type { Tx } from '../database.ts';
import { events, passages, sessions } from '../schema.ts';
import { queryOf, vectorOf } from '../words.ts';
import {
  type ListedRow,
  type ListKey,
  listed,
  NEWEST_FIRST,
  olderThan,
  passing,
  type SessionFilter,
} from './session-list.ts';
import type { SessionRow } from './sessions.ts';

/** Position 0 is the session's title. */
export async function savePassage(tx: Tx, sessionId: string, seq: number, text: string): Promise<void> {
  await tx
    .insert(passages)
    .values({ sessionId, seq, words: vectorOf(text) })
    .onConflictDoUpdate({ target: [passages.sessionId, passages.seq], set: { words: sql`excluded.words` } });
}

export interface Found {
  session: SessionRow;
  /** The latest event that holds all the words, unless only the title does. */
  event: SessionEvent | null;
}

/** How many of the newest sessions are looked through before the index is asked. */
const NEWEST_TRIED = 1500;

/**
 * Newest first. The index yields every match before any can be ranked, which is slow for a common word. But a common
 * word fills a page from the newest sessions alone, so those are tried first.
 */
export async function searchPassages(
  tx: Tx,
  words: string[],
  filter: SessionFilter,
  limit: number,
  after?: ListKey,
): Promise<(Found & { session: ListedRow })[]> {
  const query = queryOf(words, 'all');
  const allowed = and(passing(filter), after && olderThan(after));
  const newest = () =>
    tx
      .select({ id: sessions.id })
      .from(sessions)
      .where(allowed)
      .orderBy(...NEWEST_FIRST)
      .$dynamic();
  // The function behind @@, for which the planner cannot choose the index.
  const latestHit = (id: SQLWrapper) =>
    sql`(select max(hit.seq) from ${passages} hit where hit.session_id = ${id} and ts_match_vq(hit.words, ${query}))`;

  const tried = newest().limit(NEWEST_TRIED).as('tried');
  let found = await tx
    .select({ id: tried.id })
    .from(tried)
    .where(sql`${latestHit(tried.id)} is not null`)
    .limit(limit);
  if (found.length < limit && (await newest().offset(NEWEST_TRIED).limit(1)).length > 0) {
    const hits = tx.select({ id: passages.sessionId }).from(passages).where(sql`${passages.words} @@ ${query}`);
    // As an array, so that the planner starts from the matches and does not walk every session in order.
    const isHit = sql`${sessions.id} = any(array(${hits}))`;
    found = await newest().where(and(allowed, isHit)).limit(limit);
  }
  return tx
    .select({ session: listed, event: events.body })
    .from(sessions)
    .leftJoin(events, and(eq(events.sessionId, sessions.id), eq(events.seq, latestHit(sessions.id))))
    .where(
      inArray(
        sessions.id,
        found.map(({ id }) => id),
      ),
    )
    .orderBy(...NEWEST_FIRST);
}
