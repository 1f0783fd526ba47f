// A worker is its identity, not its socket: each hello replaces the last link and squares up the attempts.
import type { WebSocket } from 'ws';
import { lockAttemptsOn } from '../../db/queries/queue.ts';
import { lockWorkerByToken, markLinked, type WorkerRow } from '../../db/queries/workers.ts';
import type { Ask } from '../../protocol/ask.ts';
import { CLOSE, sameAttempt, type WorkerFrameOf } from '../../protocol/frames.ts';
import { exhaustedBudget } from '../budgets/meter.ts';
import type { Context } from '../context.ts';
import { tallyOf } from '../metrics/tally.ts';
import { isStale } from '../sessions/dispatch.ts';
import type { Session } from '../sessions/session.ts';
import { interrupt } from '../sessions/turns.ts';
import type { Work } from '../sessions/work.ts';
import { withAddedRepos } from './added-repos.ts';
import { timingsOf } from './config.ts';
import { feedErrands } from './errands.ts';
import { steer } from './feed.ts';
import { transactGivingWay } from './give-way.ts';
import { hasLiveRival, isHeldElsewhere } from './probe.ts';
import { WorkerLink } from './worker-link.ts';

type Hello = WorkerFrameOf<'hello'>;

export const REFUSALS = {
  revoked: 'This worker’s token was revoked or replaced. Join again with a new one.',
  replaced: 'Another running worker uses this token. Create a token for each worker.',
};

/** Returns nothing if the worker was turned away. */
export async function greet(context: Context, worker: WorkerRow, hello: Hello, socket: WebSocket) {
  const refuse = (why: keyof typeof REFUSALS) => void socket.close(CLOSE[why], REFUSALS[why]);
  if (await hasLiveRival(context, worker, hello.process)) return refuse('replaced');
  context.links.get(worker.id)?.retire();

  const link = new WorkerLink(worker, hello.info, socket, context.live);
  const kept = await transactGivingWay(
    context,
    async (work) => (await register(work, worker, link, hello)) ?? squareUp(work, link, hello),
  );
  if (typeof kept === 'string') return refuse(kept);

  for (const { session } of kept) link.occupy(session);
  const cursors = kept.map(({ session: { ref, row }, halt }) => ({ ref, seq: row.lastSeq, halt }));
  link.send({ type: 'welcome', name: worker.name, heartbeatMs: timingsOf(context.config).heartbeatMs, cursors });
  context.links.set(worker.id, link);
  tallyOf(context).links.add({});
  context.log.info({ worker: worker.name, repos: link.worker.info?.repos }, 'Worker online');
  for (const { ref } of cursors) void steer(context, link, ref);
  link.onRoom = () => context.signals.emit({ type: 'queued' });
  link.onRoom();
  void feedErrands(context, link);
  return link;
}

/** Makes this the worker's link, or says why not. `before` is its row from when the socket opened. */
async function register(work: Work, before: WorkerRow, link: WorkerLink, { process, info }: Hello) {
  const { context, tx } = work;
  // The token was good when the socket opened, which may have been a while ago.
  const worker = await lockWorkerByToken(tx, before.tokenHash);
  if (!worker) return 'revoked';
  // A link that was made while the last one was being probed.
  if (isHeldElsewhere(context, worker, process) && worker.linkId !== before.linkId) return 'replaced';
  const fields = { linkId: link.id, gatewayId: context.id, process, info: await withAddedRepos(work, worker.id, info) };
  link.update((await markLinked(tx, worker.id, fields, timingsOf(context.config).silenceMs)) ?? worker);
  work.signal({ type: 'relinked', workerId: worker.id, linkId: link.id });
  return undefined;
}

/** Returns the attempts that go on. */
async function squareUp(work: Work, { workerId }: WorkerLink, { attempts }: Hello) {
  const kept: { session: Session; halt: Ask | undefined }[] = [];
  for (const session of (await lockAttemptsOn(work.tx, workerId)).map((row) => work.adopt(row))) {
    const { row } = session;
    if (!attempts.some((ref) => sameAttempt(ref, session.ref)) || isStale(session)) {
      if (row.status === 'running') await interrupt(session);
      continue;
    }
    // Its lease ran out, as when a laptop sleeps, but nothing has happened since that it would need to know.
    if (row.status === 'queued') {
      row.resumes--;
      session.setStatus('running');
    }
    Object.assign(row, { aliveAt: session.now, lapsedAtSeq: null, staysPut: false });
    kept.push({ session, halt: await exhaustedBudget(session) });
  }
  return kept;
}
