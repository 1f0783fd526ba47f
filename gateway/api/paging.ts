// A cursor is the sort key of a page's last item, so items that come or go meanwhile shift nothing.
import { z } from 'zod';
import type { Page, PageQuery } from '../../protocol/api/shared.ts';
import { fail } from './errors.ts';

/** The key that `toPage` put in a cursor. Nothing, for the first page. */
export function readCursor<Key>(cursor: string | undefined, key: z.ZodType<Key>): Key | undefined {
  if (!cursor) return undefined;
  try {
    return key.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  } catch {
    return fail(400, 'cursor: expected the nextCursor of an earlier page of this list.');
  }
}

export const writeCursor = (key: unknown) => Buffer.from(JSON.stringify(key)).toString('base64url');

/** Give it `limit + 1` rows if there are that many: the last only shows that another page follows. */
export function toPage<Row>(rows: Row[], limit: number, keyOf: (row: Row) => unknown): Page<Row> {
  const items = rows.slice(0, limit);
  const last = items.at(-1);
  return { items, nextCursor: last !== undefined && rows.length > limit ? writeCursor(keyOf(last)) : null };
}

/** Pages a list that is in memory whole, in the order of its unique keys. */
export function pageThrough<Row>(all: Row[], { limit, cursor }: PageQuery, keyOf: (row: Row) => string): Page<Row> {
  const after = readCursor(cursor, z.string());
  const rest = all.filter((row) => after === undefined || keyOf(row) > after);
  return toPage(
    rest.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)),
    limit,
    keyOf,
  );
}

/** A key for `pageThrough`. */
export const oldestFirst = ({ createdAt, id }: { createdAt: string; id: string }) => `${createdAt} ${id}`;
