import { formatDuration, HOUR_MS } from '../../base/clock.ts';
import { CUT_OFF_BY_RESTORE } from '../../db/backup/cut-off.ts';
import type { Ask } from '../../protocol/ask.ts';
import type { Live } from '../../protocol/chat.ts';
import type { Dispatch } from '../../protocol/frames.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { ask } from '../approvals/requests.ts';
import { exhaustedBudget } from '../budgets/meter.ts';
import type { Context } from '../context.ts';
import { timingsOf } from '../link/config.ts';
import { accepts, bestLink, isOpenTo, type Needs, needsOf, shouldYield } from '../link/routing.ts';
import type { WorkerLink } from '../link/worker-link.ts';
import { roleOf } from '../people/accounts.ts';
import { briefingFor } from './briefing.ts';
import { explainWait } from './explain-wait.ts';
import { moveIfStranded, workerOf } from './moves.ts';
import { reposFor } from './repos.ts';
import type { Session } from './session.ts';
import { isOpening } from './threads.ts';
import { dismissTurn, failTurn, inputsOfTurn, toUserEvent } from './turns.ts';

const STALE_AFTER_MS = HOUR_MS;

const served = new WeakMap<Context, Map<string, number>>();

/** When this gateway last started a turn for each person. */
export function lastServedAt(context: Context): Map<string, number> {
  const times = served.get(context) ?? new Map();
  served.set(context, times);
  return times;
}

const cutOffForMs = ({ row, now }: Session) => (row.aliveAt ? now.getTime() - row.aliveAt.getTime() : 0);

/** Whether the work was cut off so long ago that the files, or the wish, may have changed. */
export const isStale = (session: Session) => cutOffForMs(session) > STALE_AFTER_MS;

/** How a turn looks before its worker has said anything. */
export const liveOf = ({ row }: Session): Live => ({
  stopAction: `stop:${row.id}:${row.turn}`,
  principalId: row.principal?.id ?? '',
  startedAtMs: Date.now() - row.turnWorkedMs,
  todos: [],
  steps: [],
  text: '',
  activity: '',
});

/** Starts a queued turn's next attempt, if nothing is missing and this gateway holds a worker with room for it. */
export async function dispatch(session: Session): Promise<void> {
  const { row, work } = session;
  // Its previews would have nowhere to go.
  if (isOpening(row.conversationId)) return;
  if ((await session.pending()).some(({ gatherUntil }) => gatherUntil)) return showWaiting(session, '');

  const { principal } = row;
  if (!principal) return;
  const repos = await reposFor(session, principal);
  if (repos.length > 1) return ask(session, { kind: 'repo', options: repos });
  const [repo = null] = repos;
  const role = await roleOf(work, principal, repo);
  // Whoever is next in line then gets their turn.
  if (!role) return dismissTurn(session, repo).then(() => dispatchNext(session));
  row.repo = repo;

  const needs = await needsOf(work, row);
  const first = repo ? bestLink(work, needs) : undefined;
  const waitedMs = session.now.getTime() - row.statusAt.getTime();
  if (first && (await shouldYield(work, needs, first, waitedMs))) return announce(session);
  if (!first || !repo) return leaveQueued(session, needs);
  const question = staleness(session) ?? (await exhaustedBudget(session));
  if (question) return ask(session, question);
  // Chosen again, with no wait before its slot is taken: other transactions have run meanwhile.
  const link = bestLink(work, needs);
  if (!link) return leaveQueued(session, needs);
  lastServedAt(work.context).set(principal.id, performance.now());
  await startAttempt(session, link);
  const briefing = await briefingFor(session, repo, principal, role);
  const frame: Dispatch = { type: 'dispatch', ref: session.ref, ...briefing, tail: smallTail(session) };
  work.afterCommit.push(() => link.start(frame));
}

const dispatchNext = (session: Session) => (session.row.status === 'queued' ? dispatch(session) : undefined);

function staleness(session: Session): Ask | undefined {
  if (!isStale(session)) return undefined;
  if (session.row.aliveAt?.getTime() === CUT_OFF_BY_RESTORE.getTime())
    return { kind: 'continue', reason: 'I was restored from a backup, so I may have done some of this work already.' };
  return {
    kind: 'continue',
    reason: `This work was cut off ${formatDuration(cutOffForMs(session))} ago, and things may have changed since.`,
  };
}

async function startAttempt(session: Session, link: WorkerLink): Promise<void> {
  const { row, work } = session;
  row.attempt++;
  Object.assign(row, { workerId: link.workerId, lapsedAtSeq: null, staysPut: false });
  session.setStatus('running');
  const { ref } = session;
  link.occupy(session);
  work.afterRollback.push(() => link.vacate(ref));

  for (const pending of await inputsOfTurn(session)) {
    session.append(toUserEvent(pending));
    await session.settle(pending.id, 'consumed');
  }
}

/** Lets the other gateways know, one of which may have a worker for it. */
function announce(session: Session): void {
  if (session.changed) session.work.signal({ type: 'queued' });
}

async function leaveQueued(session: Session, needs: Needs): Promise<void> {
  const { row, work } = session;
  if (!session.changed) return;
  const own = await workerOf(session);
  if (own && !own.revokedAt && !isOpenTo(own, needs.personIds)) return turnAway(session, own.name);
  if (own && (await moveIfStranded(session, own))) return dispatch(session);
  announce(session);
  const expected = own && accepts(own, needs);
  if (!expected && !row.waitExplained) await explainWait(session, { onlyIfHopeless: true });
  if (row.waitExplained) return;
  const full = [...work.context.links.values()].some((link) => accepts(link.worker, needs));
  // Another gateway may well be starting it this moment.
  const otherwise = work.context.db.shared ? '' : 'Waiting for a worker';
  showWaiting(session, full ? 'Waiting for a free slot' : otherwise);
}

/** Left queued, the turn would keep the worker's owner out of their own session. */
async function turnAway(session: Session, workerName: string): Promise<void> {
  for (const { id } of await inputsOfTurn(session)) await session.settle(id, 'dropped');
  await failTurn(
    session,
    `This session is on ${inlineCode(workerName)}, someone else’s private worker, so I have not run your request. They can /move it, or you can start a session of your own.`,
  );
  await dispatchNext(session);
}

function showWaiting(session: Session, activity: string): void {
  const { row, work } = session;
  const { live, config } = work.context;
  const shown = { ...liveOf(session), activity };
  // Until the wait has been explained in a message, with time to spare.
  const forMs = 2 * timingsOf(config).quietWaitMs;
  if (session.changed) work.afterCommit.push(() => live.flash(row.conversationId, shown, forMs));
}

/** Saves the worker a round trip in the usual case. A long tail could overflow the frame, and is fetched in pages. */
function smallTail({ tail }: Session) {
  return tail.length <= 8 && tail.every(({ type }) => type === 'user' || type === 'decided') ? tail : [];
}
