import { and, asc, eq, lt } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { fromNow } from '../prepared.ts';
import { errands } from '../schema.ts';

export type ErrandRow = typeof errands.$inferSelect;

export async function insertErrand(tx: Tx, errand: Omit<ErrandRow, 'id' | 'createdAt'>): Promise<void> {
  await tx.insert(errands).values(errand);
}

export function errandsOf(tx: Tx, workerId: string): Promise<ErrandRow[]> {
  return tx.select().from(errands).where(eq(errands.workerId, workerId)).orderBy(asc(errands.id));
}

export async function workersWithErrands(tx: Tx): Promise<string[]> {
  return (await tx.selectDistinct({ id: errands.workerId }).from(errands)).map(({ id }) => id);
}

export async function hasErrands(tx: Tx, conversationId: string): Promise<boolean> {
  return (
    (await tx.select({ id: errands.id }).from(errands).where(eq(errands.conversationId, conversationId)).limit(1))
      .length > 0
  );
}

/** Removes and returns it, so that its report counts once. */
export async function takeErrand(tx: Tx, id: number, workerId: string): Promise<ErrandRow | undefined> {
  return (
    await tx
      .delete(errands)
      .where(and(eq(errands.id, id), eq(errands.workerId, workerId)))
      .returning()
  )[0];
}

export function takeOverdueErrands(tx: Tx, ageMs: number): Promise<ErrandRow[]> {
  return tx
    .delete(errands)
    .where(lt(errands.createdAt, fromNow(-ageMs)))
    .returning();
}
