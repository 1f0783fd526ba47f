// The file tools' only way to the disk. It keeps them inside the workspace, with links resolved.
import { constants, existsSync } from 'node:fs';
import { type FileHandle, open, readlink, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { codeOf } from '../../base/log.ts';
import { newId } from '../../protocol/ids.ts';
import { rootOf, type Turn } from '../engine.ts';
import { besideRepo } from './kept-files.ts';
import { makeFolders, pinned } from './pinned.ts';
import { ToolError } from './tool.ts';

const MAX_FILE_BYTES = 20 * 1024 * 1024;
const MAX_LINKS = 8;

export interface Place {
  absolute: string;
  /** From the repo's root, which is `.`. Absolute for the session's files beside the repo. */
  path: string;
}

const PATH_FAULTS: Record<string, string> = {
  ENOTDIR: 'A part of that path is a file, not a folder.',
  ELOOP: 'That path leads into a loop of links.',
  ENAMETOOLONG: 'That path is too long.',
  ERR_INVALID_ARG_VALUE: 'A path cannot hold a NUL.',
};

/** A place in the repo. */
export const locate = (turn: Turn, given: string) => locateIn(turn, given, []);

/** A place in the repo, outside `.git`. Git runs what its metadata says, so an edit there would be an unapproved command. */
export async function locateToChange(turn: Turn, given: string): Promise<Place> {
  const place = await locate(turn, given);
  if (place.path.toLowerCase().split(sep).includes('.git'))
    throw new ToolError('Files in .git cannot be edited. Use git through bash.');
  return place;
}

/** A place in the repo, or among the session's attachments and saved output. */
export const locateToSearch = (turn: Turn, given: string) => locateIn(turn, given, ['files']);

/** As for a search, or in the session's temp folder, which commands know by other names. */
export async function locateToRead(turn: Turn, given: string): Promise<Place> {
  const name = given.match(/^(?:\/tmp|\$TMPDIR)\/(.+)/s)?.[1];
  const inTemp = name && (await besideRepo(turn, 'tmp', name));
  return locateIn(turn, inTemp && existsSync(inTemp) ? inTemp : given, ['files', 'tmp']);
}

const isWithin = (folder: string, path: string) => path === folder || path.startsWith(folder + sep);

async function locateIn(turn: Turn, given: string, alsoIn: string[]): Promise<Place> {
  const root = await turn.workspace.root();
  const absolute = await resolveLinks(resolve(root, given)).catch((error) => {
    const fault = PATH_FAULTS[codeOf(error) ?? ''];
    throw fault ? new ToolError(`${fault} Find the right one with glob.`) : error;
  });
  if (isWithin(root, absolute) && !given.startsWith('~/')) return { absolute, path: relative(root, absolute) || '.' };
  // A subagent may have a workspace of its own.
  for (const owner of [turn, rootOf(turn)])
    for (const name of alsoIn)
      if (isWithin(await besideRepo(owner, name), absolute)) return { absolute, path: absolute };
  throw new ToolError(`${given} is outside the workspace. Give a path from the repo's root.`);
}

/** As `realpath`, for a path whose last parts may not exist yet, or be a link to something that does not. */
function resolveLinks(path: string, linksLeft = MAX_LINKS): Promise<string> {
  return realpath(path).catch(async (error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    const folder = await resolveLinks(dirname(path), linksLeft);
    const absolute = join(folder, basename(path));
    const target = await readlink(absolute).catch(() => undefined);
    if (target && linksLeft === 0) throw new ToolError(PATH_FAULTS.ELOOP);
    return target ? resolveLinks(resolve(folder, target), linksLeft - 1) : absolute;
  });
}

export const statOf = ({ absolute }: Place) =>
  stat(absolute).catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });

/** Nothing, if there is no such file. */
export async function readBytes(place: Place): Promise<Buffer | undefined> {
  const stats = await statOf(place);
  if (!stats) return undefined;
  if (!stats.isFile()) throw new ToolError(`${place.path} is not a regular file.`);
  if (stats.size > MAX_FILE_BYTES) throw new ToolError(`${place.path} is over 20 MB. Use grep or bash on it.`);
  // By now it may be a link, a pipe, or growing.
  return pinned(place.absolute, async (path) => {
    const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    return readRange(file, 0, MAX_FILE_BYTES).finally(() => file.close());
  });
}

/** What there is of the file from `start`, up to `maxBytes`. */
export async function readRange(file: FileHandle, start: number, maxBytes: number): Promise<Buffer> {
  const length = Math.max(0, Math.min((await file.stat()).size - start, maxBytes));
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, start);
  return buffer.subarray(0, bytesRead);
}

export const noSuchFile = ({ path }: Place) => new ToolError(`${path} does not exist. Find the right path with glob.`);

/** By rename, so that a crash leaves the old file or the new one, never half of it. */
export async function replaceFile(place: Place, content: Buffer): Promise<void> {
  const stats = await statOf(place);
  await makeFolders(dirname(place.absolute));
  await pinned(place.absolute, async (path) => {
    const draft = join(dirname(path), `.${newId('run')}`);
    const file = await open(draft, 'wx');
    try {
      await file.writeFile(content);
      if (stats) await file.chmod(stats.mode);
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    } finally {
      await file.close();
    }
  });
}
