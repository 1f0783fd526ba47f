// What would stay for ever when the news that ends it never comes.
import { DAY_MS, HOUR_MS } from '../../base/clock.ts';
import { deleteSession, sessionsInUse, spentStandIns } from '../../db/queries/housekeeping.ts';
import { conversationId } from '../../protocol/ids.ts';
import { FOLLOWED } from '../forges/following.ts';
import { API_PLATFORM } from '../identity.ts';
import type { Work } from '../sessions/work.ts';

/** Begins the conversation of a session that exists only for one question to a worker. */
export const STAND_IN = conversationId(API_PLATFORM, 'question-');

const FOLLOW_IDLE_MS = 90 * DAY_MS;

/** Their requests timed out, or their gateway died. */
export async function dropStandIns({ tx }: Work): Promise<void> {
  for (const row of await spentStandIns(tx, STAND_IN, HOUR_MS)) await deleteSession(tx, row.id, row.conversationId);
}

/** Without a webhook, no pull request is ever heard to end. */
export async function unfollowIdle(work: Work): Promise<void> {
  const pulls = [...(await FOLLOWED.all(work)).values()];
  if (pulls.length === 0) return;
  const inUse = await sessionsInUse(
    work.tx,
    pulls.map(({ sessionId }) => sessionId),
    FOLLOW_IDLE_MS,
  );
  for (const { url, sessionId } of pulls) if (!inUse.has(sessionId)) await FOLLOWED.set(work, url, undefined);
}
