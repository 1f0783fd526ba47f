// A turn on an empty database and on one with 100,000 sessions and 5 million events, taken alternately so that the
// machine's load cancels out. Fails past 1.2 times, or if a query of a turn or a sweep reads much of a table.
// npm run build && npx tsx test/bench/big-database.ts [sessions]
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import postgres from 'postgres';
import { DAY_MS, HOUR_MS } from '../../base/clock.ts';
import { Database } from '../../db/database.ts';
import { claimIdle, pruneFiles, pruneSessions } from '../../db/queries/housekeeping.ts';
import { pruneInbox } from '../../db/queries/inbox.ts';
import { doubtPending, pruneOutbox } from '../../db/queries/outbox.ts';
import {
  awaitedWorkers,
  claimExpired,
  claimUnexplained,
  claimWaitingFor,
  lockAttemptsOn,
  queuedTurns,
  runningByPerson,
  runningByWorker,
  runningOn,
} from '../../db/queries/queue.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { silentLog } from '../support/database.ts';
import { startCluster } from '../support/postgres-cluster.ts';
import { seedHistory } from '../support/postgres-history.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { sees } from '../support/talk.ts';
import { percentile, spread } from './figures.ts';

const SESSIONS = Number(process.argv[2] ?? 100_000);
const WARM_UPS = 10;
const ROUNDS = 150;
const MOST_RATIO = 1.2;
/** Half of what the sessions alone take up. A look-up by an index reads a handful. */
const MOST_PAGES_PER_CALL = SESSIONS / 50;
/** Until each sweep that comes every minute has run. */
const SWEPT_MS = 65_000;

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const cluster = await startCluster(['fsync=on', 'max_wal_size=4GB', 'shared_preload_libraries=pg_stat_statements']);
const urls = { empty: await cluster.createDatabase(), big: await cluster.createDatabase() };
const sql = postgres(urls.big, { max: 1 });
const stacks = [];

async function start(url: string) {
  const telegram = await startFakeTelegram();
  const stack = await startStack({ chats: [telegram], env: { PATCHBAY_DATABASE_URL: url } });
  stack.model.on('task;', () => ({ text: 'Done.' }));
  stacks.push(stack);
  return { ...stack, telegram, first: [], next: [] };
}

async function timedTurn({ api }, timesMs: number[], sessionId?: string) {
  const startedAt = performance.now();
  const result = await api.chat({ sessionId, text: 'task;' });
  timesMs.push(performance.now() - startedAt);
  assert.deepEqual(result.answers, ['Done.']);
  return result.sessionId;
}

/** Those of the sweeps that come every five minutes or hour, or only while turns wait. */
async function runRareQueries() {
  const db = await Database.open({ url: urls.big, folder: '', log: silentLog });
  await db.transaction(async (tx) => {
    await claimIdle(tx, { workerIds: ['wrk_old'], idleMs: 3 * DAY_MS, endedMs: HOUR_MS, limit: 10 });
    for (const query of [pruneInbox, pruneOutbox, pruneFiles, pruneSessions, claimExpired, claimUnexplained])
      await query(tx, 7 * DAY_MS);
    for (const query of [awaitedWorkers, runningByWorker, runningByPerson]) await query(tx);
    for (const query of [lockAttemptsOn, runningOn, claimWaitingFor]) await query(tx, 'wrk_old');
    await queuedTurns(tx, ['wrk_old'], 20);
    await doubtPending(tx, 'telegram');
  });
  await db.close();
}

try {
  await seedHistory(urls.big, { sessions: SESSIONS });
  const [size] = await sql`select (select count(*) from sessions) sessions, (select count(*) from events) events,
    pg_size_pretty(pg_database_size(current_database())) bytes`;
  console.log(`Stored: ${size.sessions} sessions and ${size.events} events, in ${size.bytes}`);
  await sql`create extension pg_stat_statements`;
  const sides = [await start(urls.empty), await start(urls.big)];
  await sql`select pg_stat_statements_reset()`;
  const swept = setTimeout(SWEPT_MS);

  for (let round = -WARM_UPS; round < ROUNDS; round++) {
    for (const side of round % 2 ? sides : sides.toReversed()) {
      const { first, next } = round < 0 ? { first: [], next: [] } : side;
      await timedTurn(side, next, await timedTurn(side, first));
    }
  }
  // A chat's turn also has the outbox's queries.
  for (let round = 0; round < WARM_UPS; round++) {
    const chat = sides[1].open(sides[1].telegram);
    chat.say('task;');
    await sees(chat, 'Done.');
  }
  await runRareQueries();
  await swept;

  const ratios = ['first', 'next'].map((kind) => {
    const [empty, big] = sides.map((side) => side[kind]);
    const ratio = percentile(big, 0.5) / percentile(empty, 0.5);
    console.log(`A session’s ${kind} turn: ${ratio.toFixed(2)}x. Empty: ${spread(empty, 1)}. Big: ${spread(big, 1)}`);
    return ratio;
  });
  const heaviest = await sql`select query, calls, (shared_blks_hit + shared_blks_read) / calls pages
    from pg_stat_statements join pg_database on oid = dbid
    where datname = current_database() and query not like '%pg_stat_statements%' order by pages desc limit 8`;
  for (const { query, calls, pages } of heaviest)
    console.log(`${pages} pages a call, ${calls} calls: ${query.replace(/^select .* from /, '… from ').slice(0, 150)}`);

  assert(Math.max(...ratios) <= MOST_RATIO, `A turn takes over ${MOST_RATIO} times as long`);
  assert(heaviest[0].pages <= MOST_PAGES_PER_CALL, 'A query reads much of a table');
} finally {
  await Promise.all([...stacks.map((stack) => stack.close()), sql.end({ timeout: 0 })]);
  await cluster.stop();
  rmSync(scratch, { recursive: true, force: true });
}
