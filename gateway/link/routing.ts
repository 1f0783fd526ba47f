// Which workers may take a turn, and which of them should.
import { z } from 'zod';
import { SECOND_MS } from '../../base/clock.ts';
import { runningByWorker } from '../../db/queries/queue.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import type { WorkerRow } from '../../db/queries/workers.ts';
import { Label } from '../../protocol/frames.ts';
import { identitiesOf } from '../people/accounts.ts';
import type { Work } from '../sessions/work.ts';
import { Setting } from '../settings/setting.ts';
import { labelsOf, statusOf, workersInService } from './presence.ts';
import type { WorkerLink } from './worker-link.ts';

/** By repo: the labels that a worker must have to be given its sessions. */
export const REPO_LABELS = new Setting('repoLabels', z.array(Label), { byRepo: true });

/** How long a turn is left for a better worker on another gateway, which may have just died. */
const YIELD_MS = SECOND_MS;
/** Loads that are this close count as equal, and the turn is spared the trip. */
const CLEARLY_LIGHTER = 0.75;

export type Routed = Pick<SessionRow, 'repo' | 'label' | 'workerId' | 'principal' | 'private'>;

export interface Needs extends Pick<Routed, 'repo' | 'workerId' | 'private'> {
  labels: string[];
  /** Every id of the person whose turn it is. */
  personIds: string[];
}

/** A worker, and how many turns it is running. */
export interface Loaded {
  worker: WorkerRow;
  running: number;
}

/** Labels decide only where a session is put. Once it has files on a worker, it stays with them. */
export async function needsOf(work: Work, turn: Routed): Promise<Needs> {
  const { repo, label, workerId, principal } = turn;
  const ofRepo = repo && !workerId ? await REPO_LABELS.get(work, repo) : undefined;
  const labels = [...new Set([...(ofRepo ?? []), ...(label && !workerId ? [label] : [])])];
  const personIds = principal ? await identitiesOf(work, principal) : [];
  return { repo, workerId, private: turn.private, labels, personIds };
}

export const isOpenTo = ({ ownerId }: WorkerRow, personIds: string[]) => !ownerId || personIds.includes(ownerId);

export const hasRepo = (info: WorkerRow['info'], repo: string | null) =>
  info !== null && (repo ? info.repos.includes(repo) : info.repos.length > 0);

/** Whether it is the right kind of worker, whatever state it is in just now. */
export const suits = (worker: WorkerRow, needs: Needs) =>
  (needs.workerId ?? worker.id) === worker.id &&
  hasRepo(worker.info, needs.repo) &&
  isOpenTo(worker, needs.personIds) &&
  needs.labels.every((label) => labelsOf(worker).includes(label));

/** Whether it will take the turn once it has room. */
export const accepts = (worker: WorkerRow, needs: Needs) => statusOf(worker) === 'online' && suits(worker, needs);

const loadOf = ({ worker, running }: Loaded) => running / Math.max(1, worker.info?.capacity ?? 0);

/** Someone's own worker comes first in their DMs. Elsewhere it comes last, since nobody else could join in. */
const rankOf = ({ worker }: Loaded, needs: Needs) => ((worker.ownerId !== null) === needs.private ? 0 : 1);

export const bestFirst = (needs: Needs) => (a: Loaded, b: Loaded) =>
  rankOf(a, needs) - rankOf(b, needs) || loadOf(a) - loadOf(b);

/** Read once in a transaction, however many turns it places. */
function once<Value>(read: (work: Work) => Promise<Value>): (work: Work) => Promise<Value> {
  const values = new WeakMap<Work, Promise<Value>>();
  return (work) => {
    const value = values.get(work) ?? read(work);
    values.set(work, value);
    return value;
  };
}

export const workersOf = once(({ tx }) => workersInService(tx));

export const fleetOf = once(async (work): Promise<Loaded[]> => {
  const running = await runningByWorker(work.tx);
  return (await workersOf(work)).map((worker) => ({ worker, running: running.get(worker.id) ?? 0 }));
});

/** This gateway's best link that has room for the turn. */
export function bestLink({ context: { links } }: Work, needs: Needs): WorkerLink | undefined {
  const candidates = needs.workerId ? [links.get(needs.workerId) ?? []].flat() : [...links.values()];
  return candidates.filter((link) => link.freeSlots > 0 && accepts(link.worker, needs)).sort(bestFirst(needs))[0];
}

/** Whether to leave a new session to another gateway, which has a better worker for it than `link`. */
export async function shouldYield(work: Work, needs: Needs, link: Loaded, waitedMs: number): Promise<boolean> {
  if (needs.workerId || !work.context.db.shared || waitedMs >= YIELD_MS) return false;
  const [rank, load] = [rankOf(link, needs), loadOf(link)];
  if (rank === 0 && load === 0) return false;
  const isRival = (worker: WorkerRow) => worker.gatewayId !== work.context.id && accepts(worker, needs);
  if (!(await workersOf(work)).some(isRival)) return false;
  const isBetter = (other: Loaded) => (rankOf(other, needs) - rank || loadOf(other) - load * CLEARLY_LIGHTER) < 0;
  return (await fleetOf(work)).some((other) => isRival(other.worker) && loadOf(other) < 1 && isBetter(other));
}
