// Hands a linked worker what the database holds for it. A failure here loses nothing: the work stays stored.
import { saveWorkerInfo } from '../../db/queries/workers.ts';
import type { AttemptRef } from '../../protocol/frames.ts';
import type { Context } from '../context.ts';
import { roleOf } from '../people/accounts.ts';
import { briefingFor } from '../sessions/briefing.ts';
import { transact } from '../sessions/transact.ts';
import { dismissTurn, inputsOfTurn, toUserEvent } from '../sessions/turns.ts';
import { withAddedRepos } from './added-repos.ts';
import type { WorkerLink } from './worker-link.ts';

/** Sends a running attempt its current settings and its principal's unread messages. The worker skips those it has. */
export async function steer(context: Context, link: WorkerLink, ref: AttemptRef): Promise<void> {
  await transact(context, async (work) => {
    const session = await work.session(ref.sessionId);
    if (!session?.isRunning(link.workerId, ref)) return;
    const { repo, principal } = session.row;
    const role = principal && (await roleOf(work, principal, repo));
    if (!repo || !principal || !role) return dismissTurn(session, repo);
    const { policy, profile } = await briefingFor(session, repo, principal, role);
    const inputs = (await inputsOfTurn(session)).map(toUserEvent);
    work.afterCommit.push(() => {
      link.send({ type: 'rebrief', ref, policy, profile });
      for (const input of inputs) link.send({ type: 'steer', ref, input });
    });
  }).catch((err) => context.log.error({ err, ...ref }, 'Could not pass on a message'));
}

/** Stores what the worker now offers, and takes up what admins have changed. */
export async function refresh(context: Context, link: WorkerLink): Promise<void> {
  await transact(context, async (work) => {
    const info = await withAddedRepos(work, link.workerId, link.claimed);
    const worker = await saveWorkerInfo(work.tx, link.workerId, info);
    if (worker) link.update(worker);
  }).catch((err) => context.log.error({ err }, 'Could not update a worker'));
  link.onRoom();
}
