// `patchbay backup`. The file gets its name only once it is on disk and has been read back whole.
import { once } from 'node:events';
import { createWriteStream, existsSync, rmSync, statSync } from 'node:fs';
import { open, rename } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { messageOf, UserError } from '../../base/log.ts';
import { dump } from '../../db/backup/dump.ts';
import { BadBackup } from '../../db/backup/format.ts';
import { formatBytes } from '../../protocol/files.ts';
import { cannotReach, errorIn, fetchApi, findGateway, type Gateway } from '../api-client.ts';
import { loadConfig } from '../config.ts';
import { withDatabase } from '../database.ts';
import { dataFolderOf, GATEWAY_URL_FILE, homePath, recall } from '../home.ts';
import { HomeInUse } from '../lock.ts';
import { check } from './file.ts';
import { withStanding } from './standing.ts';

export async function backup(destination = '.'): Promise<void> {
  const path = pathFor(destination);
  const partial = `${path}.${process.pid}.partial`;
  const file = createWriteStream(partial, { flags: 'wx', mode: 0o600 });
  await once(file, 'open').catch((error) => {
    throw new UserError(`Cannot write in ${dirname(path)}: ${messageOf(error)}. Give another place for the backup.`);
  });
  process.once('exit', () => rmSync(partial, { force: true }));
  process.once('SIGINT', () => process.exit(130)).once('SIGTERM', () => process.exit(143));

  try {
    await withStanding(
      () => `Saving: ${formatBytes(file.bytesWritten)}`,
      () => fromSource((bytes) => pipeline(bytes, file)),
    );
    await flush(partial);
    const { contents } = await check(partial);
    await rename(partial, path);
    await flush(dirname(path));
    console.log(`Saved ${contents} to ${path} (${formatBytes(file.bytesWritten)}).`);
  } catch (error) {
    if (error instanceof UserError && !(error instanceof BadBackup)) throw error;
    const cause = error instanceof BadBackup ? 'it did not read back whole' : messageOf(error);
    throw new UserError(`No backup was saved: ${cause}. Check the disk’s room and the gateway’s log, then try again.`);
  }
}

function pathFor(destination: string): string {
  if (destination === '-') throw new UserError('A backup is read back to check it, so it needs a file. Give a path.');
  const isFolder = destination.endsWith('/') || (existsSync(destination) && statSync(destination).isDirectory());
  const name = `patchbay-${new Date().toISOString().replace(/:|\.\d+/g, '')}.jsonl.gz`;
  const path = resolve(destination, isFolder ? name : '');
  if (existsSync(path)) throw new UserError(`${path} exists already. Give a new name, or a folder.`);
  return path;
}

async function fromSource(save: (bytes: Readable) => Promise<void>): Promise<void> {
  const home = homePath(process.env);
  const { config } = await loadConfig(home, process.env);
  if (!config.databaseUrl && !existsSync(dataFolderOf(home))) {
    if (config.gatewayUrl) return save(await download(await findGateway(home)));
    throw new UserError(
      `${home} has no database. Set PATCHBAY_HOME to the gateway’s home, or set PATCHBAY_DATABASE_URL, or PATCHBAY_GATEWAY_URL and PATCHBAY_ADMIN_TOKEN.`,
    );
  }
  await withDatabase(home, { url: config.databaseUrl, asItIs: true }, (db) => {
    const { bytes, settled } = dump(db);
    return save(bytes).finally(() => settled);
  }).catch(async (error) => {
    // This home's own gateway, whatever PATCHBAY_GATEWAY_URL says.
    const url = error instanceof HomeInUse && recall(home, GATEWAY_URL_FILE);
    if (!url) throw error;
    return save(await download({ ...(await findGateway(home)), url }));
  });
}

async function download(gateway: Gateway): Promise<Readable> {
  const response = await fetchApi(gateway, 'backup', { method: 'POST' }).catch((error) => {
    throw new UserError(cannotReach(gateway, error));
  });
  if (!response.ok) throw await errorIn(response, gateway);
  return Readable.from(response.body ?? []);
}

async function flush(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}
