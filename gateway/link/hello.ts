// A worker is its identity, not its socket: each hello replaces the last link and squares up the attempts.
import { once } from 'node:events';
import type { WebSocket } from 'ws';
import { SECOND_MS } from '../../base/clock.ts';
import { lockRunningOn } from '../../db/queries/queue.ts';
import { markLinked, type WorkerRow } from '../../db/queries/workers.ts';
import type { Ask } from '../../protocol/ask.ts';
import { CLOSE, sameAttempt, type WorkerFrameOf } from '../../protocol/frames.ts';
import { exhaustedBudget } from '../budgets/meter.ts';
import type { Context } from '../context.ts';
import { isStale } from '../sessions/dispatch.ts';
import type { Session } from '../sessions/session.ts';
import { transact } from '../sessions/transact.ts';
import { interrupt } from '../sessions/turns.ts';
import { withAddedRepos } from './added-repos.ts';
import { feedErrands } from './errands.ts';
import { fillSlots, steer } from './feed.ts';
import { HEARTBEAT_MS } from './presence.ts';
import { WorkerLink } from './worker-link.ts';

const PROBE_MS = 2 * SECOND_MS;

/** Returns nothing if the worker was turned away. */
export async function greet(context: Context, worker: WorkerRow, hello: WorkerFrameOf<'hello'>, socket: WebSocket) {
  const earlier = context.links.get(worker.id);
  if (earlier && earlier.process !== hello.process && (await answersPing(earlier.socket))) {
    return void socket.close(CLOSE.replaced, 'Another running worker uses this token. Create a token for each worker.');
  }
  earlier?.retire();

  const link = new WorkerLink(worker.id, hello, socket, context.live);
  link.onRoom = () => void fillSlots(context, link);
  const kept = await transact(context, async (work) => {
    link.info = await withAddedRepos(work, worker.id, hello.info);
    if (!(await markLinked(work.tx, worker.id, { linkId: link.id, gatewayId: context.id, info: link.info }))) return;
    work.signal({ type: 'relinked', workerId: worker.id, linkId: link.id });
    const running: { session: Session; halt: Ask | undefined }[] = [];
    for (const session of (await lockRunningOn(work.tx, worker.id)).map((row) => work.adopt(row))) {
      if (hello.attempts.some((ref) => sameAttempt(ref, session.ref)) && !isStale(session)) {
        session.row.aliveAt = session.now;
        running.push({ session, halt: await exhaustedBudget(session) });
      } else await interrupt(session);
    }
    return running;
  });
  if (!kept) return void socket.close(CLOSE.revoked, 'This worker was revoked.');

  for (const { session } of kept) link.occupy(session);
  const cursors = kept.map(({ session: { ref, row }, halt }) => ({ ref, seq: row.lastSeq, halt }));
  link.send({ type: 'welcome', name: worker.name, heartbeatMs: HEARTBEAT_MS, cursors });
  context.links.set(worker.id, link);
  context.log.info({ worker: worker.name, repos: hello.info.repos }, 'Worker online');
  for (const { ref } of cursors) void steer(context, link, ref);
  void fillSlots(context, link);
  void feedErrands(context, link);
  return link;
}

function answersPing(socket: WebSocket): Promise<boolean> {
  socket.ping();
  return once(socket, 'pong', { signal: AbortSignal.timeout(PROBE_MS) }).then(
    () => true,
    () => false,
  );
}
