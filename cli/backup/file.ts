import { createReadStream, type ReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { readBackup } from '../../db/backup/format.ts';
import { plural } from '../../protocol/markdown.ts';
import { withStanding } from './standing.ts';

/** Runs a job that reads the file once, and shows how far it has read. */
export async function reading<T>(path: string, doing: string, job: (open: () => ReadStream) => Promise<T>): Promise<T> {
  const { size } = await stat(path);
  let file: ReadStream | undefined;
  const open = () => {
    file = createReadStream(path);
    return file;
  };
  return withStanding(
    () => `${doing}: ${Math.floor((100 * (file?.bytesRead ?? 0)) / size)}%`,
    () => job(open),
  );
}

/** Reads the file to its end, and throws if it is not whole. */
export async function check(path: string) {
  const { rows, ...header } = await reading(path, 'Checking', (open) => readBackup(open(), () => {}));
  return { header, contents: `${plural(rows.sessions ?? 0, 'session')} and ${plural(rows.events ?? 0, 'event')}` };
}
