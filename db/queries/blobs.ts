import { and, eq, inArray } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { blobs } from '../schema.ts';

export interface BlobPart {
  id: string;
  part: number;
}

export async function writeBlobPart(
  tx: Tx,
  sessionId: string,
  { id, part }: BlobPart,
  data: Buffer,
  uploadedBy?: string,
): Promise<void> {
  await tx.insert(blobs).values({ id, part, sessionId, data, uploadedBy }).onConflictDoNothing();
}

/** With `sessionId`, only a blob of that session is found. */
export async function readBlobPart(tx: Tx, { id, part }: BlobPart, sessionId?: string): Promise<Buffer | undefined> {
  const [row] = await tx
    .select({ data: blobs.data })
    .from(blobs)
    .where(
      and(eq(blobs.id, id), eq(blobs.part, part), sessionId === undefined ? undefined : eq(blobs.sessionId, sessionId)),
    );
  return row?.data;
}

export async function deleteBlobs(tx: Tx, sessionId: string, ids: string[]): Promise<void> {
  if (ids.length > 0) await tx.delete(blobs).where(and(eq(blobs.sessionId, sessionId), inArray(blobs.id, ids)));
}
