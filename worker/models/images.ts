// Images stay in the gateway's store. The log names them, and they are fetched for each request that shows them.
import { z } from 'zod';
import type { StoredFile } from '../../protocol/files.ts';
import type { Message } from '../../protocol/transcript.ts';
import type { Turn, Visit } from '../engine.ts';
import { downloadIfStored } from '../files.ts';
import { Recent } from '../recent.ts';
import { State } from '../state.ts';
import type { Picture } from './provider.ts';

const CACHE_CHARS = 48 * 1024 * 1024;
const MEDIA_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
/** What every vendor takes in one request. */
const MOST = { images: 20, bytes: 14 * 1024 * 1024 };

/** The ids of the images that a model is no longer sent, by the model's name. */
const WITHHELD = new State('withheldImages', z.array(z.string()));

const imagesIn = (message: Message): StoredFile[] => {
  if (message.role === 'results') return message.results.flatMap(({ images = [] }) => images);
  return message.role === 'user' ? (message.images ?? []) : [];
};

/** The images of a transcript that this model is still to be sent. */
export function imagesFor(visit: Visit, model: string, messages: Message[]): StoredFile[] {
  const files = messages.flatMap(imagesIn).filter(({ mediaType }) => MEDIA_TYPES.includes(mediaType));
  const withheld = new Set(files.length > 0 ? WITHHELD.get(visit, model) : []);
  return files.filter(({ id }) => !withheld.has(id));
}

export function withhold(turn: Turn, model: string, files: StoredFile[]): void {
  WITHHELD.set(turn, [...(WITHHELD.get(turn, model) ?? []), ...files.map(({ id }) => id)], model);
}

/** These must be withheld before the request can be made. */
export class UnsendableImages extends Error {
  readonly files: StoredFile[];

  constructor(files: StoredFile[], why: string) {
    super(why);
    this.files = files;
  }
}

const fitInOneRequest = (files: StoredFile[], share = 1) =>
  files.length <= MOST.images * share && files.reduce((sum, { bytes }) => sum + bytes, 0) <= MOST.bytes * share;

/** Withholding costs the prompt cache, so it leaves room for more. The newest image stays if it can. */
function surplusOf(files: StoredFile[]): StoredFile[] {
  const firstKept = files.findIndex((_, index) =>
    fitInOneRequest(files.slice(index), index === files.length - 1 ? 1 : 0.75),
  );
  return firstKept < 0 ? files.slice(-1) : files.slice(0, firstKept);
}

export class ImageCache {
  readonly #base64 = new Recent<string, string>({ size: CACHE_CHARS });

  async load(visit: Visit, files: StoredFile[]): Promise<Map<string, Picture>> {
    if (!fitInOneRequest(files))
      throw new UnsendableImages(surplusOf(files), 'a request holds at most 20 images and 14 MB');
    const pictures = new Map<string, Picture>();
    for (const file of files)
      pictures.set(file.id, { mediaType: file.mediaType, base64: await this.#get(visit, file) });
    return pictures;
  }

  async #get(visit: Visit, file: StoredFile): Promise<string> {
    const key = `${visit.sessionId}:${file.id}`;
    const base64 = this.#base64.take(key) ?? (await downloadIfStored(visit, file))?.toString('base64');
    if (base64 === undefined) throw new UnsendableImages([file], 'it is no longer stored');
    this.#base64.put(key, base64, base64.length);
    return base64;
  }
}
