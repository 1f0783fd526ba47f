import { and, eq, gt, lt } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { fromNow, now } from '../prepared.ts';
import { codes } from '../schema.ts';

export type CodeRow = typeof codes.$inferSelect;
const isLive = gt(codes.expiresAt, now());

/** A person has one code for each purpose, so this also cancels their last. */
export async function issueCode(tx: Tx, code: Omit<CodeRow, 'expiresAt'>, lastsMs: number): Promise<void> {
  await tx.delete(codes).where(lt(codes.expiresAt, now()));
  const row = { ...code, expiresAt: fromNow(lastsMs) };
  await tx
    .insert(codes)
    .values(row)
    .onConflictDoUpdate({ target: [codes.purpose, codes.personId], set: row });
}

export async function findCode(tx: Tx, purpose: CodeRow['purpose'], hash: string): Promise<CodeRow | undefined> {
  return (
    await tx
      .select()
      .from(codes)
      .where(and(eq(codes.purpose, purpose), eq(codes.hash, hash), isLive))
  )[0];
}

/** Uses it up. */
export async function takeCode(tx: Tx, purpose: CodeRow['purpose'], hash: string): Promise<CodeRow | undefined> {
  return (
    await tx
      .delete(codes)
      .where(and(eq(codes.purpose, purpose), eq(codes.hash, hash), isLive))
      .returning()
  )[0];
}

export function liveCodes(tx: Tx, purpose: CodeRow['purpose']): Promise<CodeRow[]> {
  return tx
    .select()
    .from(codes)
    .where(and(eq(codes.purpose, purpose), isLive));
}
