// The slow round behind the signals: it notices what no event announces, and whatever a lost signal would have.
import { DAY_MS, every, HOUR_MS, MINUTE_MS, SECOND_MS } from '../base/clock.ts';
import { pruneFiles, pruneSessions } from '../db/queries/housekeeping.ts';
import { pruneInbox } from '../db/queries/inbox.ts';
import { pruneOutbox } from '../db/queries/outbox.ts';
import { anyQueuedOrRunning, claimExpired, claimUnexplained } from '../db/queries/queue.ts';
import type { Context } from './context.ts';
import { shelveIdle } from './housekeeping/shelving.ts';
import { giveUpOnErrands } from './link/errands.ts';
import { mergeDuplicates } from './memory/tidy.ts';
import { explainWait, QUIET_WAIT_MS } from './sessions/explain-wait.ts';
import { indexSessions } from './sessions/search-index.ts';
import { transact } from './sessions/transact.ts';
import { interrupt } from './sessions/turns.ts';

const SWEEP_MS = 5 * SECOND_MS;
const LEASE_MS = MINUTE_MS;
/** Far longer than any platform goes on redelivering. */
const KEEP_DELIVERED_MS = 7 * DAY_MS;

/** When each gateway last reached the database, by the wall clock, which goes on while a laptop sleeps. */
const lastContact = new WeakMap<Context, number>();

export async function sweep(context: Context): Promise<void> {
  if (context.db.shared) context.signals.emit({ type: 'sweep' });
  const anyActive = await context.db.query(anyQueuedOrRunning);
  if (Date.now() - (lastContact.get(context) ?? Date.now()) > 3 * SWEEP_MS) context.resetUptime();
  lastContact.set(context, Date.now());
  if (!anyActive) return;
  context.signals.emit({ type: 'queued' });
  await transact(context, async (work) => {
    // While the gateway or the database was away, no worker could renew its leases.
    const expired = context.uptimeMs() >= LEASE_MS ? await claimExpired(work.tx, LEASE_MS) : [];
    for (const row of expired) await interrupt(work.adopt(row));
    if (context.uptimeMs() < QUIET_WAIT_MS) return;
    for (const row of await claimUnexplained(work.tx, QUIET_WAIT_MS)) await explainWait(work.adopt(row));
  });
}

async function tidy(context: Context): Promise<void> {
  await transact(context, giveUpOnErrands);
  while (!context.closing.aborted && (await transact(context, indexSessions)));
}

const shelve = (context: Context) =>
  transact(context, (work) => shelveIdle(work, context.config.keepWorkspacesHours * HOUR_MS));

async function prune({ db, config, closing }: Context): Promise<void> {
  const { keepFilesDays, keepSessionsDays } = config;
  await db.query((tx) => pruneInbox(tx, KEEP_DELIVERED_MS));
  await db.query((tx) => pruneOutbox(tx, KEEP_DELIVERED_MS));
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
    repeat(SWEEP_MS, sweep),
    repeat(MINUTE_MS, tidy),
    // Someone who keeps no idle workspace is short of disk, and wants it back soon.
    repeat(context.config.keepWorkspacesHours === 0 ? SECOND_MS : 5 * MINUTE_MS, shelve),
    repeat(HOUR_MS, ({ db }) => mergeDuplicates(db)),
    repeat(HOUR_MS, prune),
  ]);
}
