// A workspace's files as a git tree, in the worker's own metadata. Paths stay quoted as git prints them, since a
// file's name need not be UTF-8.
import { accessSync, constants, lstatSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Visit } from '../engine.ts';
import { rulesFor } from '../permissions/layers.ts';
import { isSecretByName, PERHAPS_KEY_FILE, restrictedReads } from '../permissions/paths.ts';
import { holdsKey } from '../sandbox/secret-files.ts';
import type { Git } from '../workspace/git.ts';
import { Queues } from '../workspace/queues.ts';
import type { Workspace } from '../workspace/workspace.ts';

export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };
/** It must not look into a submodule, where git would go by settings that the agent wrote. */
const STATUS = [
  ...['-c', 'core.untrackedCache=true', '-c', 'status.showUntrackedFiles=all'],
  ...['status', '--porcelain', '--no-renames', '--ignore-submodules=all'],
];

/** One path that differs between two trees. Each side is a mode and an object id, or zeros for no file. */
export interface Change {
  quoted: string;
  from: string;
  to: string;
}

export const isAbsent = (side: string) => side.startsWith('000000');
export const linesOf = (output: string) => output.split('\n').slice(0, -1);
const asInput = (lines: string[]) => lines.map((line) => `${line}\n`).join('');

export function unquote(quoted: string): Buffer {
  if (!quoted.startsWith('"')) return Buffer.from(quoted);
  const byteOf = (_: string, code: string) =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code);
  return Buffer.from(quoted.slice(1, -1).replace(/\\([0-7]{3}|.)/g, byteOf), 'latin1');
}

export async function changesBetween(git: Git, fromTree: string, toTree: string): Promise<Change[]> {
  return linesOf(await git.run(['diff-tree', '-r', fromTree, toTree])).map((line) => {
    const [, fromMode, toMode, fromId, toId, quoted = ''] = line.match(/^:(\d+) (\d+) (\w+) (\w+) \w\t(.*)$/) ?? [];
    return { quoted, from: `${fromMode} ${fromId}`, to: `${toMode} ${toId}` };
  });
}

/** Whether a quoted path may not be read. Checkpoints neither store nor change such a file. */
export async function secrecyFor(visit: Visit, workspace = visit.workspace): Promise<(quoted: string) => boolean> {
  const root = await workspace.root();
  const isDenied = restrictedReads((await rulesFor(visit)).deny);
  return (quoted) => {
    const path = unquote(quoted).toString();
    if (isSecretByName(path) || isDenied(path)) return true;
    return PERHAPS_KEY_FILE.test(path) && isKeyFile(join(root, path));
  };
}

const isKeyFile = (path: string) => statOf(path)?.isFile() === true && holdsKey(path);

function statOf(path: string | Buffer) {
  try {
    const stats = lstatSync(path);
    if (stats.isFile()) accessSync(path, constants.R_OK);
    return stats;
  } catch {
    return undefined;
  }
}

/** By folder. Each has one index, which attempts, subagents and errands all use. */
const indexes = new Queues();

export async function withIndex<T>(workspace: Workspace, task: (git: Git) => Promise<T>): Promise<T> {
  // Outside the queue, since making the clone may restore files into it.
  const git = await workspace.git();
  return indexes.run(workspace.folder, async () => {
    await rm(join(workspace.folder, 'git', 'index.lock'), { force: true });
    return task(git);
  });
}

const notInIndex = async (git: Git, signal: AbortSignal) =>
  linesOf(await git.run(STATUS, { signal })).filter((line) => line[1] !== ' ');

/** Whether the last snapshot passed over anything that is not ignored: a secret, an unreadable file or a nested repo. */
export const leavesOut = ({ workspace, signal }: Visit): Promise<boolean> =>
  withIndex(workspace, async (git) => (await notInIndex(git, signal)).length > 0);

interface SnapshotOptions {
  workspace?: Workspace;
  /** Quoted paths to take even if they are ignored. */
  committed?: string[];
}

/** Stores every file that is neither ignored nor secret, and returns the tree. */
export async function snapshot(
  visit: Visit,
  { workspace = visit.workspace, committed = [] }: SnapshotOptions = {},
): Promise<string> {
  const { signal } = visit;
  const root = Buffer.from(`${await workspace.root()}/`);
  const isSecret = await secrecyFor(visit, workspace);
  const isFile = (quoted: string) => statOf(Buffer.concat([root, unquote(quoted)]))?.isDirectory() === false;

  return withIndex(workspace, async (git) => {
    const changed = await notInIndex(git, signal);
    const pathsOf = (lines: string[]) => lines.map((line) => line.slice(3));
    const gone = pathsOf(changed.filter((line) => line[1] === 'D'));
    const present = [...pathsOf(changed.filter((line) => line[1] !== 'D')), ...committed].filter(isFile);
    for (const [paths, flags] of [
      [gone, ['--force-remove']],
      [present, ['--add', '--remove', '--replace']],
    ] as const) {
      const input = asInput(paths.filter((path) => !isSecret(path)));
      if (input) await git.run(['update-index', ...flags, '--stdin'], { input, signal });
    }
    return (await git.run(['write-tree'], { signal })).trim();
  });
}

/** Makes these changes to the files as they were last snapshotted, and touches no others. Safe to repeat. */
export function writeChanges(workspace: Workspace, changes: Change[]): Promise<void> {
  return withIndex(workspace, async (git) => {
    const isRules = ({ quoted }: Change) => /(^"?|\/)\.gitignore"?$/.test(quoted);
    const rules = changes.filter((change) => isRules(change) && !isAbsent(change.to));
    if (rules.length === 0) return checkOut(git, changes);

    // A file that was only ever seen because its ignore rule went missing is not ours to delete.
    await checkOut(git, rules);
    const input = asInput(changes.flatMap(({ quoted, to }) => (isAbsent(to) ? quoted : [])));
    const { stdout } = await git.try(['check-ignore', '--no-index', '--stdin'], { input });
    await git.run(['update-index', '--force-remove', '--stdin'], { input: stdout });
    await checkOut(git, changes);
  });
}

async function checkOut(git: Git, changes: Change[]): Promise<void> {
  if (changes.length === 0) return;
  const writeTree = async () => (await git.run(['write-tree'])).trim();
  const from = await writeTree();
  await git.run(['update-index', '--index-info'], {
    input: asInput(changes.map(({ quoted, to }) => `${to}\t${quoted}`)),
  });
  const to = await writeTree();
  await git.run(['read-tree', '--reset', from]);
  await git.run(['read-tree', '--reset', '-u', from, to]);
}
