import type { Database, Tx } from '../db/database.ts';
import { readBlobPart, writeBlobPart } from '../db/queries/blobs.ts';
import { partCount, partsOf, type StoredFile } from '../protocol/files.ts';
import { newId } from '../protocol/ids.ts';

export async function storeFile(
  tx: Tx,
  sessionId: string,
  about: Omit<StoredFile, 'id' | 'bytes'>,
  content: Buffer,
  uploadedBy?: string,
): Promise<StoredFile> {
  const id = newId('blob');
  for (const [part, data] of partsOf(content).entries())
    await writeBlobPart(tx, sessionId, { id, part }, data, uploadedBy);
  return { ...about, id, bytes: content.length };
}

/** A part at a time, so that others get their turn on the database in between. */
export async function* readParts(db: Database, id: string): AsyncGenerator<Buffer> {
  for (let part = 0; ; part++) {
    const data = await db.query((tx) => readBlobPart(tx, { id, part }));
    if (!data) return;
    yield data;
  }
}

export async function readFile(db: Database, file: StoredFile): Promise<Buffer> {
  const parts: Buffer[] = [];
  for await (const part of readParts(db, file.id)) parts.push(part);
  if (parts.length !== partCount(file)) throw new Error(`${file.name} is not in the database whole`);
  return Buffer.concat(parts);
}
