// `patchbay restore`. The whole file is checked before the database is so much as opened.
import { stat } from 'node:fs/promises';
import { messageOf, UserError } from '../../base/log.ts';
import { BadBackup, type Header } from '../../db/backup/format.ts';
import { restore as load } from '../../db/backup/restore.ts';
import { checkVersion } from '../../db/backup/versions.ts';
import { plural } from '../../protocol/markdown.ts';
import { loadConfig } from '../config.ts';
import { withDatabase } from '../database.ts';
import { dataFolderOf, homePath, prepareHome } from '../home.ts';
import { commandLine } from '../invocation.ts';
import { HomeInUse } from '../lock.ts';
import { check, reading } from './file.ts';

export interface RestoreFlags {
  check?: boolean;
  replace?: boolean;
  resume?: boolean;
}

const OPERATOR = { id: 'cli:restore', name: 'patchbay restore' };

export async function restore(path: string, flags: RestoreFlags): Promise<void> {
  try {
    if (!(await stat(path).catch(() => undefined))?.isFile())
      throw new UserError(`There is no file to read at ${path}. Give the path that patchbay backup printed.`);
    const { header, contents } = await check(path);
    checkVersion(header);
    const described = `${contents}, as of ${header.takenAt.slice(0, 16).replace('T', ' ')} UTC`;
    console.log(flags.check ? `${path} is whole: ${described}.` : await restoreChecked(path, header, described, flags));
  } catch (error) {
    throw new UserError(`${explain(path, error)} Nothing was restored.`);
  }
}

async function restoreChecked(path: string, header: Header, described: string, flags: RestoreFlags): Promise<string> {
  const home = homePath(process.env);
  prepareHome(home);
  const url = (await loadConfig(home, process.env)).config.databaseUrl;
  const heldTurns = await withDatabase(home, { url }, (db) =>
    reading(path, 'Restoring', (open) => load(db, { header, open }, { ...flags, by: OPERATOR })),
  );
  const server = url && new URL(url);
  return [
    `Restored ${described}, to ${server ? `PostgreSQL at ${server.host}${server.pathname}` : dataFolderOf(home)}.`,
    ...(heldTurns > 0 ? [`${plural(heldTurns, 'unfinished turn')} will ask before going on.`] : []),
    `Restart any worker that is still running, then start Patchbay: ${commandLine(home, 'start')}`,
  ].join('\n');
}

function explain(path: string, error: unknown): string {
  if (error instanceof BadBackup) return `${path} ${error.message}.`;
  if (error instanceof HomeInUse) return 'A gateway is using the database. Stop every gateway and worker first.';
  return error instanceof UserError ? error.message : `The restore failed: ${messageOf(error)}.`;
}
