// Which workers exist, and how each stands.
import type { Tx } from '../../db/database.ts';
import { listWorkers, saveWorker, type WorkerRow } from '../../db/queries/workers.ts';
import type { WorkerStatus } from '../../protocol/api/workers.ts';
import { newId } from '../../protocol/ids.ts';
import { hashToken, newToken } from '../tokens.ts';

/** The worker, with only those of its repos that its token may serve. */
export function asAllowed(worker: WorkerRow): WorkerRow {
  const { info, allowedRepos } = worker;
  if (!info || !allowedRepos) return worker;
  return { ...worker, info: { ...info, repos: info.repos.filter((repo) => allowedRepos.includes(repo)) } };
}

export const workersInService = async (tx: Tx) => (await listWorkers(tx)).map(asAllowed);

export function statusOf({ online, draining, info }: WorkerRow): WorkerStatus {
  if (!online) return 'offline';
  return draining || info?.stopping ? 'draining' : 'online';
}

export const labelsOf = ({ labels, info }: WorkerRow) => [...new Set([...labels, ...(info?.labels ?? [])])];

/** The token is returned this once; only its hash is kept. */
export async function enrolWorker(tx: Tx, name: string, id = newId('wrk')): Promise<{ id: string; token: string }> {
  const token = newToken('worker');
  await saveWorker(tx, { id, name, tokenHash: hashToken(token) });
  return { id, token };
}

/** The id of the worker that runs in a gateway's own process. */
export const localWorkerId = (gatewayId: string) => gatewayId.replace('gw_', 'wrk_');
