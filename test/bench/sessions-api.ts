// With 100,000 sessions on PostgreSQL, a list or a search may take 50 ms at p95, and 5,000 events a second to open.
// npm run build && npx tsx test/bench/sessions-api.ts
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import postgres from 'postgres';
import { newSignInLink } from '../../gateway/access/issue.ts';
import { signIn } from '../support/api.ts';
import { startBareGateway } from '../support/bare-gateway.ts';
import { startCluster } from '../support/postgres-cluster.ts';
import { seedHistory } from '../support/postgres-history.ts';
import { scratchFolder } from '../support/scratch.ts';

const ROUNDS = Number(process.env.ROUNDS ?? 60);
const TURNS = Number(process.env.TURNS ?? 5);
const MEMBER = { id: 'telegram:100007', name: 'User7' };

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const cluster = await startCluster();
// Also after a failure.
process.once('exit', () => {
  void cluster.halt('SIGQUIT');
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
const databaseUrl = await cluster.createDatabase();
await seedHistory(databaseUrl, { sessions: 100_000, turns: TURNS });
const long = await lengthenOne(databaseUrl, 5000);
const gateway = await startBareGateway({ databaseUrl, members: MEMBER.id });
const admin = gateway.api;
const member = await signIn(
  gateway.url,
  (await gateway.context.db.query((tx) => newSignInLink({ tx, context: gateway.context }, MEMBER, gateway.url))).url,
);

/** Repeats the first turn of a session until its log is this long. */
async function lengthenOne(url: string, events: number) {
  const sql = postgres(url, { max: 1 });
  const [{ id }] = await sql`select id from sessions limit 1`;
  await sql`insert into events (session_id, seq, turn, attempt, type, body)
    select session_id, 10 * n + seq, n + 1, 1, type, replace(body, 'call_1x', 'call_' || n + 1 || 'x')
    from events, generate_series(${TURNS}::int, ${events / 10 - 1}::int) n where session_id = ${id} and seq <= 10`;
  await sql`update sessions set last_seq = ${events}, indexed_seq = ${events}, turn = ${events / 10} where id = ${id}`;
  await sql.end();
  return id;
}

const list = (api, query: string) => async () => (await api.json('GET', `sessions?limit=50&${query}`)).items.length;
let { nextCursor } = await admin.json('GET', 'sessions?limit=1000');
for (let page = 0; page < 20; page++)
  ({ nextCursor } = await admin.json('GET', `sessions?limit=1000&cursor=${nextCursor}`));

const CASES = [
  ['list', list(admin, ''), 50],
  ['list, 21,000 in', list(admin, `cursor=${nextCursor}`), 50],
  ['list, archived too', list(admin, 'archived=any'), 50],
  ['list, by repo and status', list(admin, 'repo=repo10&status=failed'), 50],
  ['list, none match', list(admin, 'status=stopped'), 0],
  ['list, a member', list(member, ''), 50],
  ['search, in every session', list(admin, 'q=fix+test'), 50],
  ['search, in 11%', list(admin, 'q=topic1'), 50],
  ['search, in 1%', list(admin, 'q=topic12'), 50],
  ['search, in 0.1%', list(admin, 'q=topic123'), 50],
  ['search, in one', list(admin, 'q=only54321'), 1],
  ['search, in none', list(admin, 'q=zebra'), 0],
  ['search, common and rare', list(admin, 'q=fix+only54321'), 1],
  ['search, a member, common', list(member, 'q=fix'), 50],
  ['search, a member, rare', list(member, 'q=only54007'), 1],
  [
    'open 5,000 events',
    async () => (await admin.json('GET', `sessions/${long}/transcript?limit=200`)).items.length,
    100,
    1000,
  ],
  [
    'read all 5,000',
    async () => (await admin.pages(`sessions/${long}/transcript?limit=1000`)).flat().length,
    2500,
    1000,
  ],
];

const rows = [];
for (const [name, run, items, limitMs = 50] of CASES) {
  assert.equal(await run(), items, name);
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const startedAt = performance.now();
    await run();
    times.push(performance.now() - startedAt);
  }
  const at = (share: number) => Number(times.sort((a, b) => a - b)[Math.ceil(ROUNDS * share) - 1].toFixed(1));
  rows.push({ name, items, bestMs: at(1 / ROUNDS), p50Ms: at(0.5), p95Ms: at(0.95), limitMs });
}
console.table(rows);
await gateway.close();
await cluster.stop();
process.exitCode = rows.every(({ p95Ms, limitMs }) => p95Ms <= limitMs) ? 0 : 1;
