// Adding and removing repos, for chat and the API alike.
import { UserError } from '../../base/log.ts';
import { saveWorkerInfo } from '../../db/queries/workers.ts';
import { RepoName } from '../../protocol/frames.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { CREDENTIAL } from '../../protocol/plugins.ts';
import { RepoSource, repoNameOf } from '../../protocol/repos.ts';
import { typedOneOf } from '../commands/offers.ts';
import { ADDED_REPOS, withAddedRepos } from '../link/added-repos.ts';
import { workersInService } from '../link/presence.ts';
import { knownRepos } from '../sessions/repos.ts';
import type { Work } from '../sessions/work.ts';

/** Returns its name. The caller has a worker try it, with the errand `repos`. */
export async function addRepo(work: Work, source: string, name = repoNameOf(source)): Promise<string> {
  const [worker, ...others] = await workersInService(work.tx);
  const isPath = /^(\/|file:)/.test(source);
  if (!RepoSource.safeParse(source).success || CREDENTIAL.test(source))
    throw new UserError(
      'Give a git URL with no password or token in it, or an absolute path. Workers fetch with their own git credentials.',
    );
  if (!RepoName.safeParse(name).success)
    throw new UserError('A name takes letters, digits, dots, dashes and underscores.');
  if (typedOneOf(await knownRepos(work), name))
    throw new UserError(`There is a repo named ${inlineCode(name)} already. Give this one another name.`);
  if (isPath && others.length > 0)
    throw new UserError('A path exists on one worker only. Add it to that worker’s `PATCHBAY_REPOS`, or give a URL.');
  await storeRepo(work, name, { source, workerId: isPath ? worker?.id : undefined });
  return name;
}

/** Returns its name as it was spelled. */
export async function removeRepo(work: Work, typed: string): Promise<string> {
  const name = typedOneOf([...(await ADDED_REPOS.all(work)).keys()], typed);
  if (!name) throw new UserError('I can remove only repos that were added here. The rest are in `PATCHBAY_REPOS`.');
  await storeRepo(work, name, undefined);
  return name;
}

export async function storeRepo(work: Work, name: string, repo: Parameters<typeof ADDED_REPOS.set>[2]): Promise<void> {
  await ADDED_REPOS.set(work, name, repo);
  for (const { id, info } of await workersInService(work.tx))
    if (info) await saveWorkerInfo(work.tx, id, await withAddedRepos(work, id, info));
}
