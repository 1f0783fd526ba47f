// How long the bots are silent when their gateway goes, just after it has renewed its leases. Fails past 10 s.
// npm run build && npx tsx test/bench/takeover.ts
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import postgres from 'postgres';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { newGateway } from '../support/gateways.ts';
import { startCluster } from '../support/postgres-cluster.ts';
import { scratchFolder } from '../support/scratch.ts';
import { environmentFor } from '../support/stack.ts';
import { statusOf } from '../support/talk.ts';
import { until } from '../support/until.ts';

const MOST_MS = 10_000;

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const chats = [await startFakeSlack({ mode: 'socket' }), await startFakeTelegram()];
const world = await environmentFor({ chats });
const cluster = await startCluster();
const databaseUrl = await cluster.createDatabase();
const sql = postgres(databaseUrl, { max: 1 });
let [holder, standby] = [await newGateway(world.env, databaseUrl), await newGateway(world.env, databaseUrl)];

const bothAnswer = () => Promise.all(chats.map((chat) => statusOf(world.open(chat))));
const expiry = async () => Number((await sql`select max(expires_at) from leases`)[0].max);

try {
  await holder.start();
  await bothAnswer();
  for (const signal of ['SIGKILL', 'SIGSTOP', 'SIGTERM'] as const) {
    await standby.start();
    const [before, printed] = [await expiry(), standby.output.length];
    await until(async () => (await expiry()) > before);
    const startedAt = performance.now();
    holder.child.kill(signal);
    await until(() => standby.output.slice(printed).match(/Running the \w+ bot/g)?.length === chats.length);
    await bothAnswer();
    const silentMs = performance.now() - startedAt;
    console.log(`${signal}: the other gateway answers after ${(silentMs / 1000).toFixed(1)} s`);
    assert(silentMs <= MOST_MS);
    await holder.kill();
    [holder, standby] = [standby, holder];
  }
} finally {
  await Promise.all([holder.kill(), standby.kill(), world.closeFakes(), sql.end({ timeout: 0 })]);
  await cluster.stop();
  rmSync(scratch, { recursive: true, force: true });
}
