// The slow round behind the signals: it notices what no event announces, and whatever a lost signal would have.
import { DAY_MS, every, HOUR_MS, MINUTE_MS, pause, SECOND_MS } from '../base/clock.ts';
import { pruneFiles, pruneSessions } from '../db/queries/housekeeping.ts';
import { pruneInbox } from '../db/queries/inbox.ts';
import { pruneOutbox } from '../db/queries/outbox.ts';
import { anyQueuedOrRunning, awaitedWorkers, claimExpired, claimUnexplained } from '../db/queries/queue.ts';
import type { Context } from './context.ts';
import { dropStandIns, unfollowIdle } from './housekeeping/leftovers.ts';
import { shelveIdle } from './housekeeping/shelving.ts';
import { timingsOf } from './link/config.ts';
import { lapse } from './link/departure.ts';
import { giveUpOnErrands } from './link/errands.ts';
import { mergeDuplicates } from './memory/tidy.ts';
import { explainWait } from './sessions/explain-wait.ts';
import { moveStranded } from './sessions/moves.ts';
import { indexSessions } from './sessions/search-index.ts';
import { transact } from './sessions/transact.ts';

/** So that a backlog does not set the workers packing everything at once. */
const BETWEEN_SHELVINGS_MS = 5 * SECOND_MS;
/** Far longer than any platform goes on redelivering. */
const KEEP_DELIVERED_MS = 7 * DAY_MS;

/** When each gateway last reached the database, by the wall clock, which goes on while a laptop sleeps. */
const lastContact = new WeakMap<Context, number>();

export async function sweep(context: Context): Promise<void> {
  const { leaseMs, quietWaitMs } = timingsOf(context.config);
  if (context.db.shared) context.signals.emit({ type: 'sweep' });
  const anyActive = await context.db.query(anyQueuedOrRunning);
  if (Date.now() - (lastContact.get(context) ?? Date.now()) > Math.max(leaseMs / 4, 2 * SECOND_MS))
    context.resetUptime();
  lastContact.set(context, Date.now());
  if (!anyActive) return;
  context.signals.emit({ type: 'queued' });
  await transact(context, async (work) => {
    // While the gateway or the database was away, no worker could renew its leases.
    const expired = context.uptimeMs() >= leaseMs ? await claimExpired(work.tx, leaseMs) : [];
    for (const row of expired) await lapse(work.adopt(row));
    if (context.uptimeMs() < quietWaitMs) return;
    await moveStranded(work, await awaitedWorkers(work.tx));
    for (const session of (await claimUnexplained(work.tx, quietWaitMs)).map((row) => work.adopt(row)))
      if (!session.changed) await explainWait(session);
  });
}

async function tidy(context: Context): Promise<void> {
  await transact(context, giveUpOnErrands);
  while (!context.closing.aborted && (await transact(context, indexSessions)));
}

async function shelve(context: Context): Promise<void> {
  const { config, closing } = context;
  while (
    !closing.aborted &&
    (await transact(context, (work) => shelveIdle(work, config.keepWorkspacesHours * HOUR_MS)))
  )
    await pause(BETWEEN_SHELVINGS_MS, closing);
}

async function prune(context: Context): Promise<void> {
  const { db, config, closing } = context;
  const { keepFilesDays, keepSessionsDays } = config;
  await db.query((tx) => pruneInbox(tx, KEEP_DELIVERED_MS));
  await db.query((tx) => pruneOutbox(tx, KEEP_DELIVERED_MS));
  await transact(context, dropStandIns);
  await transact(context, unfollowIdle);
  if (keepFilesDays) await db.query((tx) => pruneFiles(tx, keepFilesDays * DAY_MS));
  while (
    keepSessionsDays &&
    !closing.aborted &&
    (await db.query((tx) => pruneSessions(tx, keepSessionsDays * DAY_MS)))
  );
}

export async function keepSweeping(context: Context): Promise<void> {
  const repeat = (intervalMs: number, task: typeof sweep) =>
    every(intervalMs, context.closing, () =>
      task(context).catch((err) => context.log.error({ err }, 'A sweep failed')),
    );
  await Promise.all([
    repeat(timingsOf(context.config).sweepMs, sweep),
    repeat(MINUTE_MS, tidy),
    // Someone who keeps no idle workspace is short of disk, and wants it back soon.
    repeat(context.config.keepWorkspacesHours === 0 ? SECOND_MS : 5 * MINUTE_MS, shelve),
    repeat(HOUR_MS, ({ db }) => mergeDuplicates(db)),
    repeat(HOUR_MS, prune),
  ]);
}
