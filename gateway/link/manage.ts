// What admins do to workers. Whatever takes a worker's id returns nothing if there is no such worker.
import { markRevoked, replaceToken, saveWorkerSettings, type WorkerSettings } from '../../db/queries/workers.ts';
import { moveStranded } from '../sessions/moves.ts';
import type { Work } from '../sessions/work.ts';
import { hashToken, newToken } from '../tokens.ts';
import { interruptAllOn } from './departure.ts';
import { REPO_LABELS } from './routing.ts';

function audit(work: Work, workerId: string, to: unknown): void {
  if (work.actor) work.audit({ action: 'changed', person: work.actor, detail: { worker: workerId, to } });
}

/** Locks all of the worker's sessions, so its transaction has to give way. */
async function cutLink(work: Work, workerId: string): Promise<void> {
  work.signal({ type: 'relinked', workerId, linkId: null });
  work.context.links.get(workerId)?.retire();
  await interruptAllOn(work, workerId);
}

/** Turns that are running on it finish there. */
export async function changeWorker(work: Work, workerId: string, settings: WorkerSettings) {
  const worker = await saveWorkerSettings(work.tx, workerId, settings);
  if (!worker) return undefined;
  audit(work, workerId, settings);
  work.afterCommit.push(() => work.context.links.get(workerId)?.update(worker));
  work.signal({ type: 'worker', workerId });
  return worker;
}

/** Returns the new token. The worker keeps its sessions, for when it is back with that. */
export async function rotateToken(work: Work, workerId: string): Promise<string | undefined> {
  const token = newToken('worker');
  if (!(await replaceToken(work.tx, workerId, hashToken(token)))) return undefined;
  audit(work, workerId, 'a new token');
  await cutLink(work, workerId);
  return token;
}

/** Its turns go on elsewhere at once, and its idle sessions when they are next used. */
export async function revokeWorker(work: Work, workerId: string) {
  const worker = await markRevoked(work.tx, workerId);
  if (!worker) return undefined;
  audit(work, workerId, null);
  await cutLink(work, workerId);
  await moveStranded(work, [workerId]);
  return worker;
}

/** Keeps a repo's new sessions to workers that have these labels. Returns them, each once. */
export async function requireLabels(work: Work, repo: string, given: string[]): Promise<string[]> {
  const labels = [...new Set(given)];
  await REPO_LABELS.set(work, repo, labels.length > 0 ? labels : undefined);
  work.signal({ type: 'queued' });
  return labels;
}
