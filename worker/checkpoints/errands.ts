// Errands that need a checkpoint safely stored: removing an idle workspace, and forking.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { MINUTE_MS } from '../../base/clock.ts';
import { UserError } from '../../base/log.ts';
import type { Bundle, Shelved } from '../../protocol/checkpoints.ts';
import { lastEvent } from '../../protocol/events.ts';
import type { Report } from '../../protocol/frames.ts';
import type { Visit } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { storeCheckpoint, TooLarge } from './bundle.ts';
import { EMPTY_TREE, leavesOut } from './files.ts';
import { TOO_LARGE } from './keeper.ts';
import { takeCheckpoint } from './take.ts';

/** Prints whatever work a checkpoint does not hold: stashes, other branches, a merge or rebase, and changed submodules. */
const UNSAVED_WORK = `set -e -o pipefail
git stash list
git rev-list -1 --branches --not --remotes $(git rev-parse -q --verify HEAD)
ls .git | grep -E '^(MERGE_HEAD|rebase-)' || true
git status --porcelain=2 -uno --ignore-submodules=none | { grep '^[12] .. S' || true; }
git ls-files -s | { grep '^160000' || true; } | cut -f2 | while read -r path; do
  [ ! -e "$path/.git" ] || git diff --name-only "$1" -- "$path"
done`;

export async function shelve(parts: Parts, visit: Visit): Promise<Shelved> {
  const { workspace, sessionId, log } = visit;
  const { folder } = workspace;
  const keep = (reason: string) => {
    parts.log.info({ sessionId }, `An idle workspace stays: ${reason}`);
    return 'kept' as const;
  };
  const bin = `${folder}.removed`;
  await rm(bin, { recursive: true, force: true });
  if (!workspace.exists) return 'removed';
  if (workspace.inPlace) return keep('it is a user’s own checkout');
  await parts.agent.endSession(visit);
  const now = await takeCheckpoint(visit);
  if (await holdsUnsavedWork(visit)) return keep('it holds work that a checkpoint does not');

  // A clone that only errands have used is not the session's yet, and must not decide where that begins.
  const bundle =
    lastEvent(log, 'workspace_created') &&
    (await storeCheckpoint(visit, now).catch((error) => {
      if (error instanceof TooLarge) return keep('its changes are too large to store');
      throw error;
    }));
  if (bundle) return bundle;

  const news = await visit.gateway('readLog', { afterSeq: log.length });
  if (news.length > 0 || parts.workspaces.hasAttempt(sessionId)) return 'kept';
  // With no wait since that check, and in one step: a turn finds the whole clone or none.
  renameSync(folder, bin);
  if (existsSync(join(bin, 'files'))) {
    mkdirSync(folder, { mode: 0o700 });
    renameSync(join(bin, 'files'), join(folder, 'files'));
  }
  await rm(bin, { recursive: true, force: true });
  return 'removed';
}

export async function holdsUnsavedWork(visit: Visit): Promise<boolean> {
  const { workspace } = visit;
  const { folder } = workspace;
  if (await leavesOut(visit)) return true;
  // A subagent's copy borrows from this clone.
  if ((await readdir(dirname(folder))).some((name) => name.startsWith(`${basename(folder)}-`))) return true;
  const args = ['-c', UNSAVED_WORK, 'bash', (await workspace.baseCommit()) ?? EMPTY_TREE];
  const { code, stdout } = await workspace.run({ file: 'bash', args, timeoutMs: MINUTE_MS, maxBytes: 1000 });
  return code !== 0 || stdout !== '';
}

/** Returns the bundle that holds the files as they are now, or null if the one in the log does. */
export async function storeAsItStands(visit: Visit, ifTooLarge: string): Promise<Bundle | null> {
  if (!visit.workspace.exists || !lastEvent(visit.log, 'workspace_created')) return null;
  const bundle = await storeCheckpoint(visit, await takeCheckpoint(visit)).catch((error) => {
    throw error instanceof TooLarge ? new UserError(`${TOO_LARGE} ${ifTooLarge}`) : error;
  });
  return bundle ?? null;
}

/** Its value is the bundle that the fork starts from. */
export async function prepareFork(visit: Visit): Promise<Report> {
  if (visit.workspace.inPlace) throw new UserError('This session works in your own checkout, which I cannot fork.');
  return { messages: [], value: await storeAsItStands(visit, 'So I cannot fork it.') };
}
