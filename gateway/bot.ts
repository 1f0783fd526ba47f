// One gateway at a time listens and sends for each bot, so that order and rate limits hold. A lease says which.
import { setMaxListeners } from 'node:events';
import type { Adapter } from '../adapters/adapter.ts';
import { pause, SECOND_MS } from '../base/clock.ts';
import { messageOf } from '../base/log.ts';
import { holdLease, releaseLease } from '../db/queries/leases.ts';
import { claimOnBot } from './bot-lease.ts';
import type { Context } from './context.ts';
import { Gatherer } from './intake/gatherer.ts';
import { Courier } from './outbox/courier.ts';

const LEASE_MS = 7 * SECOND_MS;
const RENEW_MS = 2 * SECOND_MS;
const RETRY_MS = SECOND_MS;

/** The lease is given up before it can have passed to anyone else, even if the database stops answering. */
const giveUpAt = (askedAt: number) => askedAt + LEASE_MS - RENEW_MS;

/** Runs the bot whenever this gateway can get its lease, until the gateway stops. */
export async function runBot(context: Context, adapter: Adapter): Promise<void> {
  const { db, log, signals, stopping } = context;
  let alarm = new AbortController();
  signals.on('handover', stopping, () => alarm.abort());
  stopping.addEventListener('abort', () => alarm.abort(), { once: true });

  while (!stopping.aborted) {
    alarm = new AbortController();
    const askedAt = performance.now();
    if (!db.shared || (await hold(context, adapter))) await serve(context, adapter, askedAt);
    await pause(RETRY_MS, alarm.signal);
  }
  if (!db.shared) return;
  await db
    .urgently(async (tx) => {
      const { name, holder } = claimOnBot(context, adapter.platform);
      await releaseLease(tx, name, holder);
      await signals.broadcast(tx, { type: 'handover' });
    })
    .catch((error) => log.warn(`Could not hand over the ${adapter.platform} bot: ${messageOf(error)}`));
}

/** Nothing, if the database did not say. */
function hold(context: Context, { platform }: Adapter): Promise<boolean | undefined> {
  const { name, holder } = claimOnBot(context, platform);
  return context.db.urgently((tx) => holdLease(tx, name, holder, LEASE_MS)).catch(() => undefined);
}

/** The lease is kept until the last send is recorded, or the next holder would send that message again. */
async function serve(context: Context, adapter: Adapter, leasedAt: number): Promise<void> {
  const { db, log, bots, stopping } = context;
  const { platform } = adapter;
  if (stopping.aborted) return;
  const lease = new AbortController();
  const tenure = new AbortController();
  setMaxListeners(0, tenure.signal);
  const end = () => {
    bots.delete(platform);
    tenure.abort();
  };
  for (const signal of [lease.signal, stopping]) signal.addEventListener('abort', end);
  const term = { endsAt: db.shared ? giveUpAt(leasedAt) : Number.POSITIVE_INFINITY };
  const keeping = db.shared && keepLease(() => hold(context, adapter), lease, term);
  const courier = new Courier(context, adapter, {
    signal: tenure.signal,
    isOver() {
      if (performance.now() >= term.endsAt) lease.abort();
      return tenure.signal.aborted;
    },
  });
  try {
    if (db.shared) log.info(`Running the ${platform} bot`);
    bots.add(platform);
    await courier.start();
    new Gatherer(context, adapter, tenure.signal).start();
    await adapter.listen(tenure.signal);
  } catch (err) {
    if (!stopping.aborted) log.error({ err }, `Could not run the ${platform} bot`);
  }
  if (lease.signal.aborted) log.warn(`No longer running the ${platform} bot: its lease could not be renewed in time`);
  end();
  stopping.removeEventListener('abort', end);
  await courier.settled();
  lease.abort();
  await keeping;
}

async function keepLease(renew: () => Promise<boolean | undefined>, lease: AbortController, term: { endsAt: number }) {
  const expire = () => setTimeout(() => lease.abort(), Math.max(0, term.endsAt - performance.now()));
  let expiry = expire();
  let held: boolean | undefined = true;
  while (!lease.signal.aborted) {
    await pause(held ? RENEW_MS : RETRY_MS / 2, lease.signal);
    const askedAt = performance.now();
    held = !lease.signal.aborted && (await renew());
    if (held === false) lease.abort();
    if (!held) continue;
    clearTimeout(expiry);
    term.endsAt = giveUpAt(askedAt);
    expiry = expire();
  }
  clearTimeout(expiry);
}
