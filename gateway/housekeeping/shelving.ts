// Has workers remove the workspaces of idle sessions. Each comes back from its bundle when it is next needed.
import { HOUR_MS } from '../../base/clock.ts';
import { type ErrandRow, insertErrand } from '../../db/queries/errands.ts';
import { claimIdle } from '../../db/queries/housekeeping.ts';
import { BUNDLE_KEY, SHELVE, SHELVED_KEY, Shelved } from '../../protocol/checkpoints.ts';
import { ARCHIVED } from '../forges/following.ts';
import { workersInService } from '../link/presence.ts';
import { briefingFor } from '../sessions/briefing.ts';
import type { Session } from '../sessions/session.ts';
import type { Work } from '../sessions/work.ts';
import { dropReplacedPacks, unchangedSession } from './bundles.ts';

const SESSIONS_PER_ROUND = 10;

/** Returns whether more may be due. */
export async function shelveIdle(work: Work, idleMs: number): Promise<boolean> {
  const workerIds = (await workersInService(work.tx)).flatMap(({ id, online }) => (online ? id : []));
  const endedMs = Math.min(idleMs, HOUR_MS);
  const due = { workerIds, idleMs, endedMs, archived: await ARCHIVED.all(work) };
  const idle = await claimIdle(work.tx, { ...due, limit: SESSIONS_PER_ROUND });
  for (const row of idle) await askToShelve(work.adopt(row));
  return idle.length === SESSIONS_PER_ROUND;
}

async function askToShelve(session: Session): Promise<void> {
  const { id: sessionId, conversationId, workerId, repo, principal } = session.row;
  if (!workerId || !repo || !principal) return;
  const briefing = await briefingFor(session, repo, principal, 'viewer');
  const frame = { type: 'errand', sessionId, name: SHELVE, argument: '', ...briefing } as const;
  await insertErrand(session.work.tx, { sessionId, conversationId, workerId, frame });
  session.work.signal({ type: 'errand', workerId });
}

/** Nobody asked for it, so nobody is told. A worker that failed has logged why, and keeps the workspace. */
export async function takeShelvingReport(work: Work, errand: ErrandRow, value: unknown): Promise<void> {
  // An API client's stream stays open for as long as its conversation has an errand.
  work.signal({ type: 'posted', conversationId: errand.conversationId });
  const session = await unchangedSession(work, errand);
  if (!session) return;
  const outcome = Shelved.safeParse(value).data ?? 'kept';
  if (typeof outcome === 'string') {
    if (await ARCHIVED.get(work, errand.sessionId)) await ARCHIVED.set(work, errand.sessionId, undefined);
    session.append({ type: 'state', key: SHELVED_KEY, value: outcome });
    session.row.shelvedSeq = session.row.lastSeq;
    return;
  }
  session.append({ type: 'state', key: BUNDLE_KEY, value: outcome });
  await dropReplacedPacks(session, outcome);
  await askToShelve(session);
}
