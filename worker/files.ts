// Files to and from the gateway's blob store.
import { partCount, partsOf, type StoredFile } from '../protocol/files.ts';
import { newId } from '../protocol/ids.ts';
import type { Visit } from './engine.ts';

export async function download(visit: Pick<Visit, 'gateway'>, file: StoredFile): Promise<Buffer> {
  const parts: Buffer[] = [];
  for (let part = 0; part < partCount(file); part++) {
    const data = await visit.gateway('readBlob', { id: file.id, part });
    if (data === null) throw new Error(`${file.name} is no longer stored`);
    parts.push(Buffer.from(data, 'base64'));
  }
  return Buffer.concat(parts);
}

/** Nothing, if the gateway no longer has it. */
export const downloadIfStored = (visit: Visit, file: StoredFile) =>
  download(visit, file).catch(() => void visit.signal.throwIfAborted());

/** The caller keeps it within `LIMITS.fileBytes`, and masks any secrets in it. */
export async function upload(
  visit: Visit,
  about: Pick<StoredFile, 'name' | 'mediaType'>,
  content: Buffer,
): Promise<StoredFile> {
  const id = newId('blob');
  for (const [part, data] of partsOf(content).entries())
    await visit.gateway('writeBlob', { id, part, data: data.toString('base64') });
  return { ...about, id, bytes: content.length };
}
