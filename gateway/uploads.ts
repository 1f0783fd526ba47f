// Each person's uploads have a total, so that nobody can fill the database with them.
import { lockUploadsOf } from '../db/queries/session-files.ts';
import type { Person } from '../protocol/policy.ts';
import type { Work } from './sessions/work.ts';

/** What the smallest file counts as, so that the total bounds their number too. */
const MIN_UPLOAD_BYTES = 16 * 1024;

/** Why they cannot store this much more, if they cannot. */
export async function obstacleToUpload({ tx, context }: Work, { id }: Person, bytes = 0): Promise<string | undefined> {
  const { uploadsMb } = context.config;
  if ((await lockUploadsOf(tx, id, MIN_UPLOAD_BYTES)) + bytes <= uploadsMb * 2 ** 20) return undefined;
  return `Your stored uploads would be past ${uploadsMb} MB. An admin can delete sessions that hold them, or raise PATCHBAY_UPLOADS_MB.`;
}
