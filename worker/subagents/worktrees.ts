// A subagent's own copy of its parent's files, and the way back for what it changes there.
import { appendFile, cp, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { someOf } from '../../protocol/markdown.ts';
import { snapshot, withIndex } from '../checkpoints/files.ts';
import { keeperOf } from '../checkpoints/keeper.ts';
import type { Turn } from '../engine.ts';
import { State } from '../state.ts';
import { type Git, splitNul } from '../workspace/git.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Workspaces } from '../workspace/workspaces.ts';

/** The tree that a copy began from, or null once it has been applied. */
const START = new State('worktree', z.string().nullable());
const MAX_NAMED = 30;

const objectsOf = ({ folder }: Workspace) => join(folder, 'git', 'objects');
const listed = (paths: string[]) => someOf(paths, MAX_NAMED);

export class Worktrees {
  readonly #workspaces: Workspaces;
  readonly #parent: Turn;
  /** The parent has one index, so copies leave and come back one at a time. */
  #last: Promise<unknown> = Promise.resolve();

  constructor(workspaces: Workspaces, parent: Turn) {
    this.#workspaces = workspaces;
    this.#parent = parent;
  }

  open(agentId: string): Promise<Workspace> {
    return this.#oneAtATime(async () => {
      const parent = this.#parent;
      const { sessionId, workspace: home, log, live, signal } = parent;
      // The policy brings the deny rules, by which the sandbox hides files, and the hosts that may be reached.
      const visit = { log, live, signal, policy: () => parent.policy };
      const copy = this.#workspaces.open(`${sessionId}-${agentId}`, home.mirror.repo.name, visit);
      if (START.get(parent, agentId) && copy.exists) return copy;

      await rm(copy.folder, { recursive: true, force: true });
      const start = await snapshot(parent);
      const git = await copy.git();
      await appendFile(join(objectsOf(copy), 'info', 'alternates'), `${objectsOf(home)}\n`);
      await git.run(['read-tree', '--reset', '-u', start], { signal });
      START.set(parent, start, agentId);
      return copy;
    });
  }

  /** Merges the copy's changes into the parent's files, removes the copy, and says how it went. */
  applyBack(agentId: string, copy: Workspace): Promise<string> {
    return this.#oneAtATime(async () => {
      const parent = this.#parent;
      const { workspace: home, signal } = parent;
      const start = START.get(parent, agentId) ?? '';
      const end = await snapshot(parent, { workspace: copy });
      await cp(objectsOf(copy), objectsOf(home), {
        recursive: true,
        force: false,
        filter: (path) => path !== join(objectsOf(copy), 'info'),
      });
      await parent.commit();

      const git = await home.git();
      const patch = join(home.folder, 'files', `${agentId}.patch`);
      await mkdir(join(home.folder, 'files'), { recursive: true });
      const diff = (...flags: string[]) => git.run(['diff-tree', '-r', ...flags, start, end], { signal });
      await diff('--patch', '--binary', '--full-index', `--output=${patch}`);
      const paths = splitNul(await diff('-z', '--name-only'));
      await keeperOf(parent).beforeWrite();
      await snapshot(parent);
      const { conflicts, refused } = await withIndex(home, async () => {
        const outcome = await apply(git, patch, paths, signal);
        // A conflict stays marked in its file, and out of the index, which checkpoints write trees from.
        const input = outcome.conflicts.map((path) => `${path}\0`).join('');
        await git.run(['update-index', '--add', '--remove', '-z', '--stdin'], { input });
        return outcome;
      });
      keeperOf(parent).afterWrite();

      START.set(parent, null, agentId);
      await parent.commit();
      await rm(copy.folder, { recursive: true, force: true });
      const clean = paths.filter((path) => !conflicts.includes(path) && !refused.includes(path));
      const lines = [
        paths.length === 0 && 'It changed no files.',
        clean.length > 0 && `Its changes to these are now in your files: ${listed(clean)}.`,
        conflicts.length > 0 && `Conflicts, marked in the files for you to resolve: ${listed(conflicts)}.`,
        refused.length > 0 &&
          `Not applied, because one side added or deleted them: ${listed(refused)}. Its patch is ${patch}.`,
      ];
      return lines.filter(Boolean).join('\n');
    });
  }

  #oneAtATime<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }
}

async function apply(git: Git, patch: string, paths: string[], signal: AbortSignal) {
  const unmerged = async () => [
    ...new Set(splitNul(await git.run(['diff-files', '-z', '--name-only', '--diff-filter=U']))),
  ];
  const merge = (...only: string[]) =>
    git.try(['apply', '--3way', '--allow-empty', '--whitespace=nowarn', ...only, patch], { signal });
  const failed: string[] = [];
  // Git applies all of a patch or none, so one file that cannot be merged means going file by file.
  if ((await merge()).code !== 0 && (await unmerged()).length === 0) {
    for (const path of paths)
      if ((await merge(`--include=${path.replace(/[*?[\\]/g, '\\$&')}`)).code !== 0) failed.push(path);
  }
  const conflicts = await unmerged();
  return { conflicts, refused: failed.filter((path) => !conflicts.includes(path)) };
}
