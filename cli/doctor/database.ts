import { constants, existsSync } from 'node:fs';
import { access, statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import { inspectPostgres } from '../../db/inspect.ts';
import { dataFolderOf } from '../home.ts';
import { installedPath } from '../installed.ts';
import { type Check, failed, ok, type Setup, type Verdict } from './check.ts';

const MEGABYTE = 1024 * 1024;
/** Room for the write-ahead log to reach its full size. */
const MIN_FREE_MB = 200;

const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));

/** It is never opened: that takes the gateway's lock. A running gateway's check asks it a query. */
async function lookAtEmbedded(folder: string): Promise<Verdict> {
  const existing = nearestExisting(folder);
  await access(existing, constants.R_OK | constants.W_OK | constants.X_OK);
  const { bavail, bsize } = await statfs(existing);
  const freeMb = Math.floor((bavail * bsize) / MEGABYTE);
  if (freeMb < MIN_FREE_MB) return failed(`The disk of ${folder} has only ${freeMb} MB free.`, 'Make room on it.');
  const state = existing === folder ? 'Embedded, in' : 'Embedded, to be made at the first start in';
  return ok(`${state} ${folder}, with ${(freeMb / 1024).toFixed(1)} GB free.`);
}

async function lookAtServer(url: string): Promise<Verdict> {
  const { serverVersion, schemaVersion, mayCreate } = await inspectPostgres(url);
  const known = readMigrationFiles({ migrationsFolder: installedPath('dist', 'migrations') }).length;
  const { host, pathname } = new URL(url);
  const server = `PostgreSQL ${serverVersion} at ${host}${pathname}`;
  if (schemaVersion > known) return failed(`A newer Patchbay has used ${server}.`, 'Upgrade this one.');
  if (schemaVersion === known) return ok(`${server} is up to date.`);
  return mayCreate
    ? ok(`${server} answers. The next start sets up its tables.`)
    : failed(`The user may not create tables in ${server}.`, 'Make that user the owner of the database.');
}

export function databaseCheck({ home, config: { databaseUrl } }: Setup): Check {
  const folder = dataFolderOf(home);
  return {
    name: 'Database',
    fix: databaseUrl
      ? 'Check that the server is running, and that this machine may connect to it.'
      : `Make ${folder} writable for this user, or set PATCHBAY_HOME to another folder.`,
    run: () => (databaseUrl ? lookAtServer(databaseUrl) : lookAtEmbedded(folder)),
  };
}
