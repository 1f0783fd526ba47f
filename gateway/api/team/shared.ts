// What the team's routes have in common.
import { z } from 'zod';
import { RepoName } from '../../../protocol/frames.ts';
import type { Person, Role } from '../../../protocol/policy.ts';
import { atLeast, roleOf } from '../../people/accounts.ts';
import { knownRepos } from '../../sessions/repos.ts';
import type { Work } from '../../sessions/work.ts';
import { fail } from '../routing.ts';

export const Serial = z.int().positive();
export const byNumber = { params: z.object({ id: z.coerce.number().pipe(Serial) }) };
export const byName = { params: z.object({ name: RepoName }) };

/** A repo that is closed to someone looks to them like one that does not exist. */
export async function checkRepo(work: Work, person: Person, repo: string, needed: Role = 'viewer'): Promise<void> {
  const role = (await knownRepos(work)).includes(repo) ? await roleOf(work, person, repo) : undefined;
  if (!role) fail(404, `There is no repo named ${repo}. GET /api/v1/repos lists them.`);
  if (!atLeast(role, needed)) fail(403, `That needs the role ${needed} in ${repo}. Ask an admin.`);
}
