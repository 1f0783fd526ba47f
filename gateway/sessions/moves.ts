// A session changes workers here. The new worker restores its files from the log's last stored checkpoint.
import { SECOND_MS } from '../../base/clock.ts';
import { errandsOf, takeErrand } from '../../db/queries/errands.ts';
import { claimWaitingFor } from '../../db/queries/queue.ts';
import { findWorker, type WorkerRow } from '../../db/queries/workers.ts';
import { MOVE, MOVED_KEY, type Moved, SHELVE } from '../../protocol/checkpoints.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { timingsOf } from '../link/config.ts';
import { asAllowed } from '../link/presence.ts';
import { accepts, bestFirst, fleetOf, type Loaded, needsOf, type Routed } from '../link/routing.ts';
import type { Session } from './session.ts';
import { interrupt } from './turns.ts';
import type { Work } from './work.ts';

/** Errands that only end processes, which is worth doing on a worker that the session has left. */
const CLEARING_UP = ['end', 'stopProcesses'];

/** The session's worker, even if that is revoked. */
export async function workerOf({ row, work }: Session): Promise<WorkerRow | undefined> {
  const worker = row.workerId ? await findWorker(work.tx, row.workerId) : undefined;
  return worker && asAllowed(worker);
}

/** Whether the session would work in someone's own checkout there. No checkpoint is taken from one, or put into one. */
export const worksInPlace = ({ info }: WorkerRow, repo: string | null) => !!repo && !!info?.inPlace.includes(repo);

/** The workers that the session could go to now, the best first. */
export async function destinationsOf({ row, work }: Session, changes: Partial<Routed> = {}): Promise<Loaded[]> {
  const needs = await needsOf(work, { ...row, ...changes, workerId: null });
  const fits = ({ worker }: Loaded) =>
    worker.id !== row.workerId && accepts(worker, needs) && !(row.workerId && worksInPlace(worker, needs.repo));
  return (await fleetOf(work)).filter(fits).sort(bestFirst(needs));
}

/** `whole` says that the old worker has just stored the files as they stand. `say` tells the chat. */
export async function moveSession(
  session: Session,
  from: WorkerRow,
  to: Loaded,
  { whole = false, say = (markdown: string) => session.post({ kind: 'notice', markdown }) } = {},
) {
  const { row, work } = session;
  if (row.status === 'running') await interrupt(session);
  // Only now, so that it is the old worker that hears of the interruption.
  Object.assign(row, { workerId: to.worker.id, staysPut: false, waitExplained: false });
  to.running++;
  await cancelErrands(session, from);
  session.append({ type: 'state', key: MOVED_KEY, value: { whole } satisfies Moved });
  work.context.log.info({ sessionId: row.id, from: from.name, to: to.worker.name }, 'Session moved');
  const [old, next] = [inlineCode(from.name), inlineCode(to.worker.name)];
  const why = from.revokedAt ? `, because ${old} was revoked` : ` from ${old}`;
  const files = whole ? 'and the files' : 'and the files as last stored';
  say(`Moved to worker ${next}${why}, with the conversation ${files}.`);
}

/** Back from a short absence, the old worker would run them on files that are no longer the session's. */
async function cancelErrands({ row, work }: Session, from: WorkerRow): Promise<void> {
  for (const { id, sessionId, conversationId, frame } of await errandsOf(work.tx, from.id)) {
    if (sessionId !== row.id || CLEARING_UP.includes(frame.name) || !(await takeErrand(work.tx, id, from.id))) continue;
    const markdown = `This session moved before its old worker had answered ${inlineCode(`/${frame.name}`)}. Send that again.`;
    if (frame.name === MOVE || frame.name === SHELVE) work.signal({ type: 'posted', conversationId });
    else work.post(conversationId, { kind: 'error', markdown });
  }
}

/** Whether the worker's sessions go elsewhere without anyone's asking. */
function isGivenUp({ context }: Work, worker: WorkerRow, now: Date): boolean {
  if (worker.revokedAt) return true;
  // After an outage of the gateway's own, every worker looks long gone.
  if (!worker.info?.pooled || worker.online || context.uptimeMs() < timingsOf(context.config).quietWaitMs) return false;
  const goneMs = now.getTime() - (worker.seenAt?.getTime() ?? 0);
  return worker.draining || goneMs >= context.config.moveAfterSeconds * SECOND_MS;
}

/** Returns whether it moved. */
export async function moveIfStranded(session: Session, own: WorkerRow): Promise<boolean> {
  const { row, work, now } = session;
  if (!isGivenUp(work, own, now) || worksInPlace(own, row.repo) || (row.staysPut && !own.revokedAt)) return false;
  const [best] = await destinationsOf(session);
  if (best) await moveSession(session, own, best);
  return best !== undefined;
}

/** Moves whichever may go, of the turns that are queued for these workers. */
export async function moveStranded(work: Work, workerIds: string[]): Promise<void> {
  for (const workerId of workerIds) {
    const worker = await findWorker(work.tx, workerId);
    if (!worker?.revokedAt && !worker?.info?.pooled) continue;
    for (const row of await claimWaitingFor(work.tx, workerId)) work.adopt(row);
    for (const session of work.sessions)
      if (session.row.status === 'queued' && session.row.workerId === workerId) await moveIfStranded(session, worker);
  }
}
