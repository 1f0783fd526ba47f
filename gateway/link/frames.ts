// What the gateway does with each frame from a linked worker. A throw closes the link, and the worker resends.

import { messageOf } from '../../base/log.ts';
import { isDataError } from '../../db/database.ts';
import { renewLeases, runningOn } from '../../db/queries/queue.ts';
import { markSeen } from '../../db/queries/workers.ts';
import { CLOSE, sameAttempt, type WorkerFrame, type WorkerFrameOf } from '../../protocol/frames.ts';
import { exhaustedBudget } from '../budgets/meter.ts';
import type { Context } from '../context.ts';
import { record, rejectEvents } from '../sessions/record.ts';
import { transact } from '../sessions/transact.ts';
import { answerCall } from './calls.ts';
import { timingsOf } from './config.ts';
import { takeReport } from './errands.ts';
import { refresh } from './feed.ts';
import type { WorkerLink } from './worker-link.ts';

export async function handleFrame(context: Context, link: WorkerLink, frame: WorkerFrame): Promise<void> {
  if (frame.type === 'live') link.showLive(frame);
  else if (frame.type === 'events') await storeEvents(context, link, frame);
  else if (frame.type === 'heartbeat') await heartbeat(context, link, frame);
  else if (frame.type === 'call') await answerCall(context, link, frame);
  else if (frame.type === 'report') await takeReport(context, link, frame);
  else if (frame.type === 'stopping') await retire(context, link);
  else link.socket.close(CLOSE.invalidFrame, 'Say hello only once.');
}

function retire(context: Context, link: WorkerLink): Promise<void> {
  link.retire();
  link.claimed = { ...link.claimed, stopping: true };
  return refresh(context, link);
}

async function storeEvents(context: Context, link: WorkerLink, frame: WorkerFrameOf<'events'>): Promise<void> {
  const { ref } = frame;
  const store = (write: typeof record) =>
    transact(context, async (work) => {
      const session = await work.session(ref.sessionId);
      const recorded = session?.isRunning(link.workerId, ref) ? await write(session, frame) : undefined;
      const goesOn = recorded && session?.isRunning(link.workerId, ref);
      const halt = goesOn && session ? await exhaustedBudget(session) : undefined;
      work.afterCommit.push(() => {
        link.send(recorded ? { type: 'ack', ref, seq: recorded.seq, halt } : { type: 'revoke', ref });
        if (!goesOn) link.vacate(ref);
        else if (recorded.replied) link.dropLiveBefore(ref, recorded.seq);
      });
    });

  await store(record).catch((error) => {
    if (!isDataError(error)) throw error;
    return store(async (session) => void (await rejectEvents(session, messageOf(error))));
  });
}

async function heartbeat(context: Context, link: WorkerLink, { attempts }: WorkerFrameOf<'heartbeat'>): Promise<void> {
  // Answered first: the link is alive even if the database is slow.
  link.send({ type: 'heartbeat' });
  await context.db.query(async (tx) => {
    const worker = await markSeen(tx, link.id, timingsOf(context.config).silenceMs);
    if (!worker) return link.socket.terminate();
    link.update(worker);
    if (attempts.length === 0) return;
    const owned = await runningOn(tx, link.workerId);
    const live = attempts.filter((ref) => owned.some((each) => sameAttempt(ref, each)));
    await renewLeases(
      tx,
      live.map(({ sessionId }) => sessionId),
    );
    for (const ref of attempts.filter((each) => !live.includes(each))) {
      link.send({ type: 'revoke', ref });
      link.vacate(ref);
    }
  });
}
