// Sessions as lists show them: filtered, searched and paged by key.
import { and, count, desc, eq, getTableColumns, gt, inArray, isNull, min, or, type SQL, sql } from 'drizzle-orm';
import type { SessionStatus } from '../../protocol/events.ts';
import type { Tx } from '../database.ts';
import { fromNow, only, prepared } from '../prepared.ts';
import { sessions } from '../schema.ts';
import { type SessionRow, type Visibility, visibleTo } from './sessions.ts';

export interface SessionFilter extends Visibility {
  /** Sessions that have no repo yet pass too. */
  openRepos?: string[];
  repo?: string;
  status?: SessionStatus;
  owner?: string;
  platform?: string;
  archived?: boolean;
}

/** Where a list left off. A `Date` would lose the microseconds, and with them sessions. */
export type ListKey = [pinned: boolean, statusAtMicros: number, id: string];
export type ListedRow = SessionRow & { statusAtMicros: number };

export const keyOf = ({ pinned, statusAtMicros, id }: ListedRow): ListKey => [pinned, statusAtMicros, id];

export const listed = {
  ...getTableColumns(sessions),
  statusAtMicros: sql`(extract(epoch from ${sessions.statusAt}) * 1000000)::bigint`.mapWith(Number),
};

const isBusy = sql`${sessions.status} in ('queued', 'running')`;

export const NEWEST_FIRST = [desc(sessions.statusAt), desc(sessions.id)];

export const olderThan = ([, micros, id]: ListKey) =>
  sql`(${sessions.statusAt}, ${sessions.id}) < (timestamptz 'epoch' + ${micros}::float8 * interval '1 microsecond', ${id})`;

export function passing({ openRepos, repo, status, owner, platform, archived, ...visibility }: SessionFilter) {
  const when = <Value>(value: Value | undefined, condition: (value: Value) => SQL | undefined) =>
    value === undefined ? undefined : condition(value);
  return and(
    visibleTo(visibility),
    when(openRepos, (names) => or(isNull(sessions.repo), inArray(sessions.repo, names))),
    when(repo, (name) => eq(sessions.repo, name)),
    when(status, (name) => eq(sessions.status, name)),
    when(owner, (id) => eq(sessions.ownerId, id)),
    when(platform, (name) => sql`starts_with(${sessions.placeId}, ${`${name}:`})`),
    when(archived, (flag) => eq(sessions.archived, flag)),
  );
}

/** Pinned ones first, then the newest. */
export async function listSessions(
  tx: Tx,
  filter: SessionFilter,
  limit: number,
  after?: ListKey,
): Promise<ListedRow[]> {
  // Naming both values lets the few pinned ones be found by the index.
  const anyArchived = inArray(sessions.archived, [false, true]);
  const group = (pinned: boolean, room: number) =>
    tx
      .select(listed)
      .from(sessions)
      .where(
        and(
          passing(filter),
          eq(sessions.pinned, pinned),
          pinned ? anyArchived : undefined,
          after?.[0] === pinned ? olderThan(after) : undefined,
        ),
      )
      .orderBy(...NEWEST_FIRST)
      .limit(room);
  const pinned = after?.[0] === false ? [] : await group(true, limit);
  return [...pinned, ...(await group(false, limit - pinned.length))];
}

const byId = prepared((tx) =>
  tx
    .select()
    .from(sessions)
    .where(eq(sessions.id, sql.placeholder('id'))),
);

export async function findSession(tx: Tx, id: string): Promise<SessionRow | undefined> {
  return (await byId(tx, { id }))[0];
}

export async function reposOfSessions(tx: Tx, visibility: Visibility): Promise<string[]> {
  const rows = await tx.selectDistinct({ repo: sessions.repo }).from(sessions).where(visibleTo(visibility));
  return rows.flatMap(({ repo }) => repo ?? []);
}

/** With `withinMs`, only those whose status changed that lately. */
export async function countSessions(tx: Tx, filter: SessionFilter, withinMs?: number): Promise<number> {
  const lately = withinMs === undefined ? undefined : gt(sessions.statusAt, fromNow(-withinMs));
  return only(
    await tx
      .select({ all: count() })
      .from(sessions)
      .where(and(passing(filter), lately)),
  ).all;
}

export function countActive(tx: Tx, filter: SessionFilter) {
  // Spelled as the two partial indexes are.
  const active = or(isBusy, sql`${sessions.status} = 'waiting'`);
  return tx
    .select({ status: sessions.status, sessions: count(), since: min(sessions.statusAt) })
    .from(sessions)
    .where(and(passing(filter), active))
    .groupBy(sessions.status);
}

/** Those that are running, or whose status changed lately. */
export function stirringSessions(tx: Tx, withinMs: number) {
  const { id, ownerId, repo, turn, status, lastSeq } = sessions;
  return tx
    .select({ id, ownerId, repo, turn, status, lastSeq })
    .from(sessions)
    .where(and(gt(turn, 0), or(isBusy, gt(sessions.statusAt, fromNow(-withinMs)))));
}
