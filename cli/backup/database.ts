import { join } from 'node:path';
import { createLogger } from '../../base/logger.ts';
import { Redactor } from '../../base/redact.ts';
import { Database } from '../../db/database.ts';
import { lockHome } from '../lock.ts';
import { writeLogLine } from '../log-output.ts';

export const dataFolderOf = (home: string) => join(home, 'data');

/** The home's database, with no gateway between. Throws `HomeInUse` if a gateway has the embedded one. */
export async function withDatabase<T>(
  home: string,
  options: { url: string | undefined; asItIs?: boolean },
  job: (db: Database) => Promise<T>,
): Promise<T> {
  const unlock = options.url ? undefined : await lockHome(home, 'gateway');
  try {
    const log = createLogger('warn', new Redactor(), writeLogLine);
    const db = await Database.open({ ...options, folder: dataFolderOf(home), log });
    return await job(db).finally(() => db.close());
  } finally {
    await unlock?.();
  }
}
