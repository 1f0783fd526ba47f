import { fileURLToPath } from 'node:url';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import { UserError } from '../base/log.ts';
import type { Run } from './driver.ts';

const MIGRATION_LOCK = 7420;

/** The statements of each, oldest first. */
export const knownMigrations = (): string[][] =>
  readMigrationFiles({ migrationsFolder: fileURLToPath(new URL('./migrations', import.meta.url)) }).map(
    ({ sql }) => sql,
  );

/** Applies what is missing, in the caller's transaction, under a lock so that gateways starting together do it once. */
export async function migrate(run: Run, known = knownMigrations()): Promise<void> {
  await run(`select pg_advisory_xact_lock(${MIGRATION_LOCK})`, []);
  await run('create table if not exists patchbay_migrations (version integer primary key)', []);
  const version = Number((await run('select coalesce(max(version), 0) from patchbay_migrations', []))[0]?.[0]);
  if (version > known.length) {
    throw new UserError(
      `The database has schema version ${version}, but this Patchbay knows only up to ${known.length}. ` +
        'A newer Patchbay has used it: upgrade this one. Nothing was changed.',
    );
  }
  for (const [index, statements] of known.entries()) {
    if (index < version) continue;
    for (const statement of statements) await run(statement, []);
    await run(`insert into patchbay_migrations (version) values (${index + 1})`, []);
  }
}
