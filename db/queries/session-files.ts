import { eq, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { blobs } from '../schema.ts';
import { lockName } from './locks.ts';

/** Whose a stored file is, and how large. */
export async function findBlob(tx: Tx, id: string): Promise<{ sessionId: string; bytes: number } | undefined> {
  const bytes = sql`sum(octet_length(${blobs.data}))`.mapWith(Number);
  return (
    await tx.select({ sessionId: blobs.sessionId, bytes }).from(blobs).where(eq(blobs.id, id)).groupBy(blobs.sessionId)
  )[0];
}

/** The room that a person's stored uploads take. Their other uploads wait until the transaction ends. */
export async function lockUploadsOf(tx: Tx, personId: string, minPartBytes: number): Promise<number> {
  await lockName(tx, `uploads:${personId}`);
  const bytes = sql`coalesce(sum(greatest(octet_length(${blobs.data}), ${minPartBytes})), 0)`.mapWith(Number);
  const [row] = await tx.select({ bytes }).from(blobs).where(eq(blobs.uploadedBy, personId));
  return row?.bytes ?? 0;
}
