// FileChanged hooks, for whatever a call changed, whether through an edit or a command.
import { basename, join } from 'node:path';
import { z } from 'zod';
import { EMPTY_TREE, snapshot } from '../checkpoints/files.ts';
import { rootOf, type Turn } from '../engine.ts';
import { State, warnOnce } from '../state.ts';
import type { Access } from '../tools/tool.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { matches } from './find.ts';
import type { Runner } from './runner.ts';

const FILES_PER_CALL = 20;
const KINDS: Record<string, string> = { A: 'add', D: 'unlink' };

/** For each workspace, the files as the hooks last left them. */
const SEEN = new State('hook tree', z.string());

/** Subagents may share a workspace, which takes one snapshot at a time. */
const queues = new WeakMap<Workspace, Promise<unknown>>();

export async function fireFileChanged(runner: Runner, turn: Turn, callId: string, access: Access): Promise<void> {
  const hooks = await runner.hooksFor(turn, 'FileChanged');
  if (hooks.length === 0) return;
  const namesOf = (path: string) => [path, basename(path)];
  const changes = await takeChanges(turn);
  // Git does not see ignored files.
  if (access.kind === 'edit' && !changes.has(access.path)) changes.set(access.path, 'change');
  const watched = [...changes].filter(([path]) => hooks.some((hook) => matches(hook, namesOf(path))));
  if (watched.length === 0) return;
  if (watched.length > FILES_PER_CALL)
    warnOnce(turn, `One step changed many files, so FileChanged hooks ran on only the first ${FILES_PER_CALL}.`);

  const root = await turn.workspace.root();
  for (const [index, [path, event]] of watched.slice(0, FILES_PER_CALL).entries())
    await runner.fire(turn, {
      event: 'FileChanged',
      occasion: `${callId}:${index}`,
      names: namesOf(path),
      payload: { file_path: join(root, path), path, event },
      onBlock: (reason) => turn.record({ type: 'notice', model: `A hook says of ${path}:\n${reason}` }),
    });
  // What the hooks changed themselves is no news to them.
  await takeChanges(turn);
}

/** The files that have changed since it was last asked, and how. */
function takeChanges(turn: Turn): Promise<Map<string, string>> {
  const { workspace, signal } = turn;
  async function compare() {
    const git = await workspace.git();
    const key = basename(workspace.folder);
    const seen = SEEN.get(rootOf(turn), key);
    const tree = await snapshot(turn);
    if (tree !== seen) SEEN.set(rootOf(turn), tree, key);
    const since = (before: string) => git.run(['diff-tree', '-r', '-z', '--name-status', before, tree], { signal });
    const sinceStart = async () => since((await workspace.baseCommit()) ?? EMPTY_TREE);
    // A fresh checkout does not have the trees of the last one.
    const listing = await (seen ? since(seen).catch(sinceStart) : sinceStart());
    return new Map(
      [...listing.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, kind = '', path = '']) => [path, KINDS[kind] ?? 'change']),
    );
  }
  const changes = (queues.get(workspace) ?? Promise.resolve()).then(compare, compare);
  queues.set(workspace, changes);
  return changes;
}
