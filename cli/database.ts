import { createLogger } from '../base/logger.ts';
import { Redactor } from '../base/redact.ts';
import { Database } from '../db/database.ts';
import { dataFolderOf } from './home.ts';
import { lockHome } from './lock.ts';
import { writeLogLine } from './log-output.ts';

interface Opening {
  url: string | undefined;
  asItIs?: boolean;
  /** Not beside this home's gateway. The embedded database is never opened in any other way. */
  alone?: boolean;
}

/** The home's database, with no gateway between. Throws `HomeInUse` if it must be alone, and a gateway is running. */
export async function withDatabase<T>(
  home: string,
  { alone, ...options }: Opening,
  job: (db: Database) => Promise<T>,
): Promise<T> {
  const unlock = alone || !options.url ? await lockHome(home, 'gateway') : undefined;
  try {
    const log = createLogger('warn', new Redactor(), writeLogLine);
    const db = await Database.open({ ...options, folder: dataFolderOf(home), log });
    return await job(db).finally(() => db.close());
  } finally {
    await unlock?.();
  }
}
