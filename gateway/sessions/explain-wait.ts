// Tells the chat, once, what its queued turn is waiting for, and what can be done about it.
import { formatDuration, SECOND_MS } from '../../base/clock.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import type { WorkerRow } from '../../db/queries/workers.ts';
import { MOVE } from '../../protocol/checkpoints.ts';
import type { WorkerInfo } from '../../protocol/frames.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { type Offer, withOffers } from '../commands/offers.ts';
import { timingsOf } from '../link/config.ts';
import { sendErrand } from '../link/errands.ts';
import { statusOf } from '../link/presence.ts';
import { accepts, fleetOf, hasRepo, type Needs, needsOf, suits, workersOf } from '../link/routing.ts';
import { destinationsOf, workerOf, worksInPlace } from './moves.ts';
import type { Session } from './session.ts';

const WAIT_OR_MOVE: Offer[] = [
  { label: 'Wait', command: '/move wait' },
  { label: 'Move', command: '/move' },
];

export const canServe = (session: SessionRow, workerId: string, info: WorkerInfo | null) =>
  (session.workerId ?? workerId) === workerId && hasRepo(info, session.repo);

export async function explainWait(session: Session, { onlyIfHopeless = false } = {}): Promise<void> {
  const { row, work } = session;
  const { context } = work;
  const needs = await needsOf(work, row);
  const own = await workerOf(session);
  const workers = own ? [own] : await workersOf(work);
  const served = workers.some((worker) => accepts(worker, needs));
  const someAbsent = workers.length === 0 || workers.some(({ online }) => !online);
  const stillLinking = someAbsent && context.uptimeMs() < timingsOf(context.config).quietWaitMs;
  if (onlyIfHopeless && (served || stillLinking)) return;

  row.waitExplained = true;
  // Even if its worker is only busy: nothing more is said if that then dies.
  const movable = own && !worksInPlace(own, row.repo);
  if (movable && !served && (await handOver(session, own))) return;
  const reason = served
    ? await whyNotYet(session, needs, own)
    : own
      ? whyNotOwn(session, own)
      : whyNone(workers, needs);
  const markdown = `${reason} Your message is saved, and I will start as soon as I can. /stop cancels it, and /new starts over.`;
  session.post(withOffers({ kind: 'notice', markdown }, movable && !own.revokedAt ? WAIT_OR_MOVE : []));
}

/** Has a pooled worker that an admin drained store the files and pass the session on. Returns whether it was asked. */
async function handOver(session: Session, own: WorkerRow): Promise<boolean> {
  const { row, work } = session;
  const { principal: sender, conversationId } = row;
  if (!own.online || !own.draining || !own.info?.pooled || !hasRepo(own.info, row.repo) || !sender) return false;
  const [best] = await destinationsOf(session);
  if (!best) return false;
  best.running++;
  const reply = (markdown: string) => session.post({ kind: 'notice', markdown });
  await sendErrand({ work, session, conversationId, sender, reply }, MOVE, best.worker.id);
  return true;
}

/** A worker that has room, and yet has not taken the turn, is most likely linked to a gateway that has just died. */
async function whyNotYet({ work }: Session, needs: Needs, own: WorkerRow | undefined): Promise<string> {
  const isFull = (await fleetOf(work)).some(
    ({ worker, running }) => accepts(worker, needs) && running >= (worker.info?.capacity ?? 0),
  );
  const whom = own ? `worker ${inlineCode(own.name)}` : 'a worker';
  return isFull ? `Waiting for a free slot on ${whom}.` : `Waiting for ${whom} to answer.`;
}

function whyNotOwn({ row, work }: Session, own: WorkerRow): string {
  const name = inlineCode(own.name);
  const inPlace = worksInPlace(own, row.repo);
  const stuck = inPlace ? ' It works in a checkout there, so it cannot move.' : '';
  if (own.revokedAt) return `This session’s worker, ${name}, was revoked.${stuck || ' No other can take it yet.'}`;
  const status = statusOf(own);
  if (status === 'online') return `Waiting for worker ${name} to have the repo ${inlineCode(row.repo ?? '')}.`;
  const grace = formatDuration(work.context.config.moveAfterSeconds * SECOND_MS);
  const byItself = own.info?.pooled && !inPlace ? ` Once it has been gone for ${grace}, I will move by myself.` : '';
  return `Waiting for worker ${name}, which holds this session’s files and is ${status}.${stuck}${byItself}`;
}

function whyNone(workers: WorkerRow[], needs: Needs): string {
  const { repo, labels } = needs;
  const online = workers.filter((worker) => worker.online);
  if (online.some((worker) => suits(worker, needs)))
    return 'Waiting for a worker: those that could take this are draining.';
  const labelled = labels.length > 0 ? ` and is labelled ${labels.map(inlineCode).join(', ')}` : '';
  if (repo) return `Waiting for a worker that has the repo ${inlineCode(repo)}${labelled}.`;
  if (online.length > 0)
    return 'No worker has a repo yet. Set `PATCHBAY_REPOS` to a path or URL, and restart the worker.';
  return 'Waiting for a worker: none is online.';
}
