import { existsSync } from 'node:fs';
import { copyFile, cp } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { FORKED_FROM_KEY } from '../../protocol/checkpoints.ts';
import { Id } from '../../protocol/ids.ts';
import { download } from '../files.ts';
import { State } from '../state.ts';
import type { Workspace, WorkspaceTurn } from '../workspace/workspace.ts';
import { addPack, moveHead } from './head.ts';
import { BUNDLE } from './history.ts';

const FORKED_FROM = new State(FORKED_FROM_KEY, Id);

/** Brings a fresh clone to the session's last stored checkpoint. Returns whether there was one. */
export async function restoreCheckpoint(workspace: Workspace, turn: WorkspaceTurn): Promise<boolean> {
  const { gateway, signal } = turn;
  const bundle = BUNDLE.get(turn);
  if (!bundle || !gateway) return false;
  const { at, packs, holds } = bundle;
  const git = await workspace.git();
  const base = await workspace.baseCommit();

  for (const file of packs) {
    for (const path of await addPack(workspace, await download({ gateway }, file)))
      await copyFile(path, join(await workspace.root(), '.git', 'objects', 'pack', basename(path)));
  }
  // The packs build on the base commit, which a forced push may have put out of this worker's reach.
  const whole = await git.try(['rev-list', '--quiet', '--objects', ...holds, ...(base ? [`^${base}`] : [])], {
    signal,
  });
  signal.throwIfAborted();
  if (whole.code !== 0) return false;

  await git.run(['read-tree', '--reset', '-u', at.tree], { signal });
  if (at.head !== base || at.ref) await moveHead(workspace, at);
  await copyFilesOfOrigin(workspace, turn);
  return true;
}

/** A fork's conversation speaks of attachments and saved output that lie beside the other session's clone. */
async function copyFilesOfOrigin({ folder }: Workspace, turn: WorkspaceTurn): Promise<void> {
  const origin = FORKED_FROM.get(turn);
  const files = origin && join(dirname(folder), origin, 'files');
  if (files && existsSync(files)) await cp(files, join(folder, 'files'), { recursive: true, force: false });
}
