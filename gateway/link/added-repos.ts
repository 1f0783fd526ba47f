// Repos that an admin has added at run time. Workers know only their own, and learn these from their briefings.
import { z } from 'zod';
import type { WorkerInfo } from '../../protocol/frames.ts';
import type { Work } from '../sessions/work.ts';
import { Setting } from '../settings/setting.ts';

/** By name. A path means something on one worker only. */
export const ADDED_REPOS = new Setting('repo', z.object({ source: z.string(), workerId: z.string().optional() }), {
  byRepo: true,
});

export async function withAddedRepos(work: Work, workerId: string, info: WorkerInfo): Promise<WorkerInfo> {
  const own = info.repos.filter((name) => !info.added.includes(name));
  const added = [...(await ADDED_REPOS.all(work))].flatMap(([name, repo]) =>
    (repo.workerId ?? workerId) === workerId && !own.includes(name) ? name : [],
  );
  return { ...info, repos: [...own, ...added], added };
}
