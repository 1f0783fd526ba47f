import { codeOf } from '../../base/log.ts';
import type { StoredFile } from '../../protocol/files.ts';
import { DeliveryError, readDownload } from '../adapter.ts';
import type { Client } from './client.ts';
import { type GrammySignal, toDeliveryError } from './errors.ts';

const PHOTO = { types: ['image/jpeg', 'image/png', 'image/webp'], bytes: 10 * 1000 * 1000 };

export const isPhoto = ({ mediaType, bytes }: StoredFile) => PHOTO.types.includes(mediaType) && bytes <= PHOTO.bytes;

/** grammY puts the name in a header as it is. */
export const uploadName = ({ name }: StoredFile) => name.replace(/[\p{Cc}";\\/]/gu, '_') || 'file';

/** `fileRoot` holds the token, so no error quotes the cause's own words. */
export async function download({ api, fileRoot }: Client, fileId: string, signal: AbortSignal): Promise<Buffer> {
  const { file_path } = await api.getFile(fileId, signal as GrammySignal).catch((error) => {
    throw toDeliveryError(error);
  });
  try {
    const response = await fetch(`${fileRoot}/${file_path}`, { signal });
    if (response.ok) return await readDownload(response);
    await response.body?.cancel();
    const kind = response.status >= 500 || response.status === 429 ? 'unavailable' : 'refused';
    throw new DeliveryError(`Telegram answered ${response.status}`, { kind });
  } catch (error) {
    if (error instanceof DeliveryError) throw error;
    throw new DeliveryError(`the download broke off (${codeOf(error) ?? 'timed out'})`, { kind: 'unavailable' });
  }
}
