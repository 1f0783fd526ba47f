// Hands a linked worker what the database holds for it. A failure here loses nothing: the work stays stored.
import { claimQueued } from '../../db/queries/queue.ts';
import type { AttemptRef } from '../../protocol/frames.ts';
import type { Context } from '../context.ts';
import { roleOf } from '../people/accounts.ts';
import { briefingFor } from '../sessions/briefing.ts';
import { transact } from '../sessions/transact.ts';
import { dismissTurn, inputsOfTurn, toUserEvent } from '../sessions/turns.ts';
import type { Work } from '../sessions/work.ts';
import { withAddedRepos } from './added-repos.ts';
import type { WorkerLink } from './worker-link.ts';

/** Locks as many queued turns as the worker has room for; the transaction then dispatches them. */
export async function fillSlots(context: Context, link: WorkerLink): Promise<void> {
  const claim = async (work: Work) => {
    const room = Math.max(0, link.freeSlots);
    const rows = await claimQueued(work.tx, link.workerId, link.info.repos, room);
    for (const row of rows) work.adopt(row);
    return rows.length === room;
  };
  try {
    // More slots may have come free meanwhile, and more turns may be waiting.
    let maybeMore = link.info.repos.length > 0;
    while (maybeMore && link.freeSlots > 0) maybeMore = await transact(context, claim);
  } catch (err) {
    if (!context.closing.aborted) context.log.error({ err }, 'Could not dispatch queued turns');
  }
}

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

/** An admin has added or removed a repo. */
export async function updateRepos(context: Context, link: WorkerLink): Promise<void> {
  await transact(context, async (work) => {
    link.info = await withAddedRepos(work, link.workerId, link.info);
  }).catch((err) => context.log.error({ err }, 'Could not update a worker’s repos'));
  await fillSlots(context, link);
}
