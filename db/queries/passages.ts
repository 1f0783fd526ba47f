import { and, count, eq, inArray, isNotNull, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { SessionEvent } from '../../protocol/events.ts';
import type { Tx } from '../database.ts';
import { only } from '../prepared.ts';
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

const NEWEST_WALKED = 10_000;
const NEWEST_SAMPLED = 2000;
const SAMPLE_ONE_IN = 5;

const toNumbers = (text: string) => text.split(' ').map(Number);

/**
 * Newest first. The index yields every match of a word before any can be ranked, which is slow for a common word. But
 * common words fill a page from the newest sessions alone. A sample tells which kind each word is.
 */
export async function searchPassages(
  tx: Tx,
  words: string[],
  filter: SessionFilter,
  limit: number,
  after?: ListKey,
): Promise<(Found & { session: ListedRow })[]> {
  const newest = (howMany: number, condition?: SQL) =>
    tx
      .select({ id: sessions.id })
      .from(sessions)
      .where(and(passing(filter), after && olderThan(after), condition))
      .orderBy(...NEWEST_FIRST)
      .limit(howMany);

  const recent = newest(NEWEST_SAMPLED).as('recent');
  const isSampled = sql`hashtext(${recent.id}) % ${SAMPLE_ONE_IN} = 0`;
  const counts = words.map((word) => sql`count(${latestHit(recent.id, [word])}) filter (where ${isSampled})`);
  const { size, sampled } = only(
    await tx
      .select({
        size: count(),
        sampled: sql`array_to_string(array[${sql.join(counts, sql`, `)}], ' ')`.mapWith(toNumbers),
      })
      .from(recent),
  );
  const fewest = Math.min(...sampled);
  const areAll = size < NEWEST_SAMPLED;

  function amongNewest() {
    const walked = newest(NEWEST_WALKED).as('walked');
    return tx
      .select({ id: walked.id })
      .from(walked)
      .where(isNotNull(latestHit(walked.id, words)))
      .limit(limit);
  }
  function byIndex() {
    const rarest = words.filter((_, at) => sampled[at] === fewest);
    const hits = tx
      .selectDistinct({ id: passages.sessionId })
      .from(passages)
      .where(and(sql`${passages.words} @@ ${queryOf(rarest, 'all')}`, holds(passages.words, words)));
    // As an array, so that the planner starts from the matches and does not walk every session in order.
    return newest(limit, sql`${sessions.id} = any(array(${hits}))`);
  }

  // At about a page of matches among the sampled sessions, both ways take as long.
  const early = areAll || fewest * SAMPLE_ONE_IN >= limit ? await amongNewest() : [];
  const ids = (areAll || early.length === limit ? early : await byIndex()).map(({ id }) => id);
  return tx
    .select({ session: listed, event: events.body })
    .from(sessions)
    .leftJoin(events, and(eq(events.sessionId, sessions.id), eq(events.seq, latestHit(sessions.id, words))))
    .where(inArray(sessions.id, ids))
    .orderBy(...NEWEST_FIRST);
}

/** The function behind `@@`, for which the planner cannot choose the index. The query is parsed once, not for each row. */
const holds = (vector: SQLWrapper, words: string[]) => sql`ts_match_vq(${vector}, (select ${queryOf(words, 'all')}))`;

const latestHit = (sessionId: SQLWrapper, words: string[]) =>
  sql`(select max(hit.seq) from ${passages} hit where hit.session_id = ${sessionId} and ${holds(sql`hit.words`, words)})`;
