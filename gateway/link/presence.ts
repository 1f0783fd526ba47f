// Which workers exist, and which are online.
import { SECOND_MS } from '../../base/clock.ts';
import type { Tx } from '../../db/database.ts';
import { lockRunningOn, unpinFrom } from '../../db/queries/queue.ts';
import { listWorkers, markRevoked, saveWorker } from '../../db/queries/workers.ts';
import { HEARTBEAT_GRACE_MS } from '../../protocol/frames.ts';
import { newId } from '../../protocol/ids.ts';
import type { Person } from '../../protocol/policy.ts';
import { interrupt } from '../sessions/turns.ts';
import type { Work } from '../sessions/work.ts';
import { hashToken, newToken } from '../tokens.ts';

export const HEARTBEAT_MS = 15 * SECOND_MS;
export const SILENCE_MS = HEARTBEAT_MS + HEARTBEAT_GRACE_MS;

export const workersInService = (tx: Tx) => listWorkers(tx, SILENCE_MS);

/** The token is returned this once; only its hash is kept. */
export async function enrolWorker(tx: Tx, name: string, id = newId('wrk')): Promise<{ id: string; token: string }> {
  const token = newToken('worker');
  await saveWorker(tx, { id, name, tokenHash: hashToken(token) });
  return { id, token };
}

/** Cuts the worker's link, and lets its sessions go on elsewhere. Returns false if there is no such worker. */
export async function revokeWorker(work: Work, workerId: string, by: Person): Promise<boolean> {
  if (!(await markRevoked(work.tx, workerId))) return false;
  work.audit({ action: 'changed', person: by, detail: { worker: workerId, to: null } });
  work.context.links.get(workerId)?.retire();
  work.signal({ type: 'relinked', workerId, linkId: null });
  for (const row of await lockRunningOn(work.tx, workerId)) {
    const session = work.adopt(row);
    await interrupt(session);
    session.row.workerId = null;
  }
  await unpinFrom(work.tx, workerId);
  work.signal({ type: 'queued' });
  return true;
}
