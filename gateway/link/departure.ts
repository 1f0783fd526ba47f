// What becomes of a worker's turns when its socket closes.
import { pause } from '../../base/clock.ts';
import { lockAttemptsOn } from '../../db/queries/queue.ts';
import { lockWorkerByToken, markUnlinked } from '../../db/queries/workers.ts';
import type { Context } from '../context.ts';
import type { Session } from '../sessions/session.ts';
import { interrupt } from '../sessions/turns.ts';
import type { Work } from '../sessions/work.ts';
import { timingsOf } from './config.ts';
import { transactGivingWay } from './give-way.ts';

/** Queues the turn, but the same attempt goes on if its worker is back before anything else has happened. */
export function lapse(session: Session): Promise<void> {
  session.row.lapsedAtSeq = session.row.lastSeq;
  return interrupt(session);
}

export async function interruptAllOn(work: Work, workerId: string, how = interrupt): Promise<void> {
  for (const row of await lockAttemptsOn(work.tx, workerId)) if (row.status === 'running') await how(work.adopt(row));
}

/** One that did not say goodbye has a moment to redial. If this gateway dies meanwhile, the leases still run out. */
export async function seeOff(context: Context, linkId: string, saidGoodbye: boolean): Promise<void> {
  const { quietWaitMs } = timingsOf(context.config);
  const gone = await transactGivingWay(context, async (work) => {
    const worker = await markUnlinked(work.tx, linkId);
    if (worker && saidGoodbye) await interruptAllOn(work, worker.id);
    return worker;
  });
  if (!gone || saidGoodbye) return;
  await pause(quietWaitMs, context.closing);
  if (context.closing.aborted) return;
  await transactGivingWay(context, async (work) => {
    // Locked, so that a hello comes wholly before this or wholly after.
    const worker = await lockWorkerByToken(work.tx, gone.tokenHash);
    const stayedAway = !worker?.linkId && worker?.seenAt?.getTime() === gone.seenAt?.getTime();
    if (stayedAway) await interruptAllOn(work, gone.id, lapse);
  });
}
