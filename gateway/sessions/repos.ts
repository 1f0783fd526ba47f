import type { WorkerRow } from '../../db/queries/workers.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import type { Person } from '../../protocol/policy.ts';
import { workersInService } from '../link/presence.ts';
import { isOpenTo, workersOf } from '../link/routing.ts';
import { identitiesOf, roleOf } from '../people/accounts.ts';
import { BINDINGS } from '../settings/kinds.ts';
import type { Session } from './session.ts';
import type { Work } from './work.ts';

const reposOf = (workers: WorkerRow[]) => [...new Set(workers.flatMap(({ info }) => info?.repos ?? []))];

/** Those of workers that are offline too: a choice must not depend on who happens to be linked. */
export const knownRepos = async ({ tx }: Work) => reposOf(await workersInService(tx));

export async function reposOpenTo(work: Work, person: Pick<Person, 'id'>): Promise<string[]> {
  const open: string[] = [];
  const ids = await identitiesOf(work, person);
  const workers = (await workersOf(work)).filter((worker) => isOpenTo(worker, ids));
  for (const repo of reposOf(workers)) if (await roleOf(work, person, repo)) open.push(repo);
  return open;
}

export const noAccessTo = (repo: string | null) =>
  `You do not have access to ${repo ? inlineCode(repo) : 'any repo'}. An admin can give it with /team, and /repo lists what you can use.`;

/** The session's repo or, before it has one, the repo that its channel is bound to. */
export const settledRepo = async ({ row, work }: Session) =>
  row.repo ?? (await BINDINGS.get(work, row.placeId)) ?? null;

/** The repos that a session could be on. With more than one, someone has to choose. */
export async function reposFor(session: Session, person: Pick<Person, 'id'>): Promise<string[]> {
  const { work } = session;
  const settled = await settledRepo(session);
  if (settled) return [settled];
  const open = await reposOpenTo(work, person);
  // With none open to them, any will do to be refused on.
  return open.length > 0 ? open : reposOf(await workersOf(work)).slice(0, 1);
}
