// Where a session begins: the default branch as it is now, or the branch or pull request that was asked for.
import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { SECOND_MS, unlessAborted } from '../../base/clock.ts';
import { messageOf, UserError } from '../../base/log.ts';
import { codeBlock, inlineCode, shorten } from '../../protocol/markdown.ts';
import { START_KEY } from '../../protocol/repos.ts';
import { State } from '../state.ts';
import type { Mirror } from './mirror.ts';
import type { WorkspaceTurn } from './workspace.ts';

/** How long a checkout waits for news from the source before it makes do with the last fetch. */
const FRESHNESS_WAIT_MS = 5 * SECOND_MS;

export const Origin = z.object({
  /** Null in an empty repo. */
  commit: z.string().nullable(),
  /** The default branch's commit. What the repo tells Patchbay to do comes from there, never from someone's branch. */
  settingsCommit: z.string().nullable(),
  /** The branch that the work would be merged into. */
  branch: z.string(),
  /** Nothing is checked out yet, and the checkout will look again, so this may come from an earlier fetch. */
  provisional: z.boolean().optional(),
});
export type Origin = z.infer<typeof Origin>;

export const ORIGIN = new State('origin', Origin);
const START = new State(START_KEY, z.string());

export async function findOrigin(
  mirror: Mirror,
  turn: WorkspaceTurn,
  { hurried }: { hurried: boolean },
): Promise<Origin> {
  const start = START.get(turn);
  const known = hurried && !start ? likelyHead(mirror) : undefined;
  if (known) {
    if (!isAbsolute(mirror.repo.source)) mirror.refresh().catch(() => {});
    return { commit: known, settingsCommit: known, branch: await mirror.defaultBranch(), provisional: true };
  }
  // The checkout looks again, and it alone reports a failed fetch.
  const provisional = hurried && !start;
  const head = await currentHead(mirror, provisional ? { ...turn, record: undefined } : turn);
  const origin = { commit: head, settingsCommit: head, branch: await mirror.defaultBranch() };
  if (!start) return { ...origin, provisional };

  const pull = start.match(/^#(\d+)$/)?.[1];
  const branch = pull ? undefined : await mirror.commitOf(`refs/heads/${start}`);
  const commit = pull ? await mirror.fetchPull(pull) : (branch ?? (await mirror.commitOf(`refs/tags/${start}`)));
  if (!commit) {
    const what = pull ? `pull request ${inlineCode(start)}` : `branch or tag ${inlineCode(start)}`;
    throw new UserError(
      `${inlineCode(mirror.repo.name)} has no ${what}. Choose another with /branch, then send your request again.`,
    );
  }
  return { ...origin, commit, branch: branch ? start : origin.branch };
}

/** The last fetch's head: always for a URL, and for a checkout here if two of its files show that it has not moved. */
function likelyHead({ repo: { source, inPlace }, knownHead, knownBranch, path }: Mirror): string | undefined {
  if (!isAbsolute(source)) return knownHead;
  // An agent that works in place could make those files anything.
  if (inPlace || !existsSync(path)) return undefined;
  const says = (name: string, line: string) => readFileSync(join(source, '.git', name), 'utf8') === `${line}\n`;
  const ref = `refs/heads/${knownBranch}`;
  try {
    return knownHead && says('HEAD', `ref: ${ref}`) && says(ref, knownHead) ? knownHead : undefined;
  } catch {
    // Its refs are kept in some other way, which git knows.
    return undefined;
  }
}

async function currentHead(mirror: Mirror, turn: WorkspaceTurn): Promise<string | null> {
  const name = inlineCode(mirror.repo.name);
  const refreshed = mirror.refresh();
  const slow = setTimeout(() => turn.live.doing(`Fetching ${mirror.repo.name}`), SECOND_MS / 2);
  try {
    return await unlessAborted(unlessAborted(refreshed, AbortSignal.timeout(FRESHNESS_WAIT_MS)), turn.signal);
  } catch {
    turn.signal.throwIfAborted();
    const earlier = await mirror.lastHead();
    if (earlier) {
      const user = `I could not fetch ${name} just now, so I am working from ${inlineCode(earlier.slice(0, 8))}, the last commit that I have.`;
      turn.record?.({ type: 'notice', user });
      return earlier;
    }
    return await fetched(mirror, refreshed, turn);
  } finally {
    clearTimeout(slow);
  }
}

function fetched(mirror: Mirror, refreshed: Promise<string | null>, { signal }: WorkspaceTurn) {
  return unlessAborted(refreshed, signal).catch((error) => {
    throw new UserError(
      `I cannot fetch ${inlineCode(mirror.repo.name)}. Check its address and the worker’s git credentials.\n\n${codeBlock(shorten(messageOf(error), 1000))}`,
    );
  });
}

/** After a move to another worker, this mirror may have yet to fetch the origin, or never get it. */
export async function reachable(origin: Origin, mirror: Mirror, turn: WorkspaceTurn): Promise<Origin> {
  const has = async (commit: string | null) => !commit || (await mirror.has(commit));
  if ((await has(origin.commit)) && (await has(origin.settingsCommit))) return origin;
  // Making do with an earlier fetch would leave out all the work that builds on the missing commit.
  if (!(await has(origin.commit))) await fetched(mirror, mirror.refresh(), turn);
  const fresh = await findOrigin(mirror, turn, { hurried: false });
  if (!(await has(origin.commit))) return fresh;
  return (await has(origin.settingsCommit)) ? origin : { ...origin, settingsCommit: fresh.settingsCommit };
}
