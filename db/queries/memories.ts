import { and, count, desc, gt, inArray, lt, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { memories } from '../schema.ts';
import { queryOf, vectorOf } from '../words.ts';

export type MemoryRow = Omit<typeof memories.$inferSelect, 'words'>;

const { id, scope, text, key, source, createdAt } = memories;
const FIELDS = { id, scope, text, key, source, createdAt };

/** Newest first. With `words`, those that hold the most of them come first, and with `onlyMatches`, no others. */
export function listMemories(
  tx: Tx,
  scopes: string[],
  words: string[] = [],
  onlyMatches = false,
): Promise<MemoryRow[]> {
  const query = words.length > 0 ? queryOf(words, 'any') : undefined;
  return tx
    .select(FIELDS)
    .from(memories)
    .where(and(inArray(scope, scopes), onlyMatches ? query && sql`${memories.words} @@ ${query}` : undefined))
    .orderBy(...(query ? [desc(sql`ts_rank(${memories.words}, ${query})`)] : []), desc(id));
}

/** Those that hold all the words, newest first, from before the fact `before`. */
export function pageOfMemories(
  tx: Tx,
  scopes: string[],
  words: string[],
  limit: number,
  before?: number,
): Promise<MemoryRow[]> {
  const matches = words.length > 0 ? sql`${memories.words} @@ ${queryOf(words, 'all')}` : undefined;
  return tx
    .select(FIELDS)
    .from(memories)
    .where(and(inArray(scope, scopes), matches, before ? lt(id, before) : undefined))
    .orderBy(desc(id))
    .limit(limit);
}

/** Returns nothing if that key has been saved before. */
export async function insertMemory(tx: Tx, row: Omit<MemoryRow, 'id' | 'createdAt'>): Promise<MemoryRow | undefined> {
  const values = { ...row, words: vectorOf(row.text) };
  return (await tx.insert(memories).values(values).onConflictDoNothing().returning(FIELDS))[0];
}

export function deleteMemories(tx: Tx, scopes: string[], ids: number[]): Promise<MemoryRow[]> {
  return tx
    .delete(memories)
    .where(and(inArray(scope, scopes), inArray(id, ids)))
    .returning(FIELDS);
}

export async function scopesWithSeveral(tx: Tx): Promise<string[]> {
  const rows = await tx.select({ scope }).from(memories).groupBy(scope).having(gt(count(), 1));
  return rows.map((row) => row.scope);
}
