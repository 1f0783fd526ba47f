import { eq, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { blobs } from '../schema.ts';

/** Whose a stored file is, and how large. */
export async function findBlob(tx: Tx, id: string): Promise<{ sessionId: string; bytes: number } | undefined> {
  const bytes = sql`sum(octet_length(${blobs.data}))`.mapWith(Number);
  return (
    await tx.select({ sessionId: blobs.sessionId, bytes }).from(blobs).where(eq(blobs.id, id)).groupBy(blobs.sessionId)
  )[0];
}
