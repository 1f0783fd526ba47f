// Two gateways and a worker as real processes, on one PostgreSQL database.
import postgres from 'postgres';
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { Wire } from '../chaos/wire.ts';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { newGateway } from '../support/gateways.ts';
import { createPostgresDatabase, hasPostgres } from '../support/postgres.ts';
import { startCluster } from '../support/postgres-cluster.ts';
import { Program } from '../support/program.ts';
import { scratchFolder } from '../support/scratch.ts';
import { environmentFor } from '../support/stack.ts';
import { sees, showing, statusOf } from '../support/talk.ts';
import { until } from '../support/until.ts';

const runsBots = ({ output }) => /Running the slack bot/.test(output) && /Running the telegram bot/.test(output);
const readiness = async ({ url }) => (await fetch(`${url}/readyz?exclude=platforms`)).status;

/** Nothing is started yet. */
async function newPair(onTestFinished, databaseUrl: string, { webhooks = false } = {}) {
  const slack = await startFakeSlack({ mode: webhooks ? 'http' : 'socket' });
  const telegram = await startFakeTelegram({ webhook: webhooks });
  const world = await environmentFor({ chats: [slack, telegram] });
  const [a, b] = [await newGateway(world.env, databaseUrl), await newGateway(world.env, databaseUrl)];
  const worker = new Program(['worker'], { cwd: scratchFolder('cwd'), env: { ...world.env, PATCHBAY_SANDBOX: 'off' } });
  onTestFinished(async () => {
    await Promise.all([a, b, worker].map((program) => program.kill()));
    await world.closeFakes();
    expect(world.violations()).toEqual([]);
  });

  /** `a` gets the bots. */
  async function startGateways() {
    await a.start();
    await until(() => runsBots(a));
    await b.start();
  }

  async function startWorker(...gateways) {
    const { token } = await gateways[0].api.json('POST', 'workers', { name: 'first' });
    const urls = gateways.map(({ url }) => url).join();
    Object.assign(worker.env, { PATCHBAY_GATEWAY_URL: urls, PATCHBAY_WORKER_TOKEN: token });
    await worker.start(/Linked to/);
  }

  let lastTask = 0;
  /** On each platform, a turn whose first words show, and whose last wait to be let through. */
  async function beginTurns() {
    const turns = [slack, telegram].map((platform) => {
      const [chat, marker] = [world.open(platform), `task ${++lastTask};`];
      let release;
      const held = new Promise((resolve) => (release = resolve));
      world.model.on(marker, () => ({ text: ['First words, ', held, 'and last.'] }));
      chat.say(marker);
      return { chat, marker, release };
    });
    for (const { chat } of turns) await until(() => chat.history().some((text) => text.includes('First words')));
    return async function finish() {
      for (const { release } of turns) release();
      for (const { chat, marker } of turns) {
        await sees(chat, 'and last.');
        await statusOf(chat);
        expect(showing(chat, 'First words').map(({ text }) => text)).toEqual(['First words, and last.']);
        expect(world.model.requestsWith(marker)).toHaveLength(1);
      }
    };
  }
  return { ...world, slack, telegram, a, b, startGateways, startWorker, beginTurns };
}

describe.runIf(hasPostgres).concurrent('two gateways', { tags: ['slow'] }, () => {
  test('previews cross over, and bots and turns outlive a freeze and a kill', async ({ onTestFinished }) => {
    const pair = await newPair(onTestFinished, await createPostgresDatabase());
    const { a, b } = pair;
    await pair.startGateways();
    await pair.startWorker(b, a);
    const [finishFirst, finishSecond] = [await pair.beginTurns(), await pair.beginTurns()];

    a.child.kill('SIGSTOP');
    await finishFirst();
    a.child.kill('SIGCONT');
    await until(() => a.output.match(/No longer running/g)?.length === 2);

    await b.kill();
    await finishSecond();
  });

  test('webhooks keep their order, and a rolling restart drops and doubles nothing', async ({ onTestFinished }) => {
    const databaseUrl = await createPostgresDatabase();
    const pair = await newPair(onTestFinished, databaseUrl, { webhooks: true });
    const { a, b, slack, telegram } = pair;
    const sql = postgres(databaseUrl);
    const toTelegram = await new Wire(() => Number(new URL(telegram.env.TELEGRAM_API_ROOT).port)).open();
    onTestFinished(() => Promise.all([sql.end(), toTelegram.close()]));
    const deliverTo = ({ url }) => [slack, telegram].map((platform) => platform.deliverTo(url));
    a.env.TELEGRAM_API_ROOT = toTelegram.reroute(telegram.env.TELEGRAM_API_ROOT);
    await pair.startGateways();
    await pair.startWorker(a, b);
    deliverTo(b);
    const finish = await pair.beginTurns();

    // The first message waits at one gateway for a name to be looked up, while the second reaches the other.
    const thread = pair.open(slack);
    for (const gateway of [a, b]) {
      deliverTo(gateway);
      await statusOf(thread);
    }
    const lookUps = slack.callsTo('users.info').length;
    const release = slack.holdMethod('users.info');
    slack.emit(thread.write(`/model ${slack.mention(slack.person(777))}`)[0]);
    await until(() => slack.callsTo('users.info').length > lookUps);
    deliverTo(a);
    slack.emit(thread.write('/status')[0]);
    const keys = await until(async () => {
      const rows = await sql`select key from inbox where conversation_id = ${thread.id} order by id`;
      return rows.length === 4 && rows.map(({ key }) => key);
    });
    release();
    expect(keys).toEqual(keys.toSorted());

    // One sender's rate is counted in one place.
    const hasty = pair.open(telegram);
    const card = { id: '1', text: '', buttons: [{ label: 'Tap', action: 'stop:ses_0:1' }] };
    for (const gateway of [a, b]) {
      deliverTo(gateway);
      const taps = Array.from({ length: LIMITS.arrivalsPerMinute / 2 + 1 }, () => hasty.click(card, 'Tap'));
      await until(() => taps.every(({ privately }) => privately));
      expect(/so I am skipping them/.test(taps.at(-1).privately)).toBe(gateway === b);
    }

    // A message has reached Telegram, and its sender has not heard so yet.
    const chat = pair.open(telegram);
    const holder = async () => (await sql`select holder from leases where name = 'bot:telegram'`)[0]?.holder;
    const first = await holder();
    toTelegram.hold('replies');
    chat.say('/status');
    await sees(chat, 'Mode: ');
    const stopped = a.kill('SIGTERM');
    await until(async () => (await readiness(a)) === 503);
    expect((await a.api.request('GET', 'workers')).status).toBe(200);
    expect(await holder()).toBe(first);
    toTelegram.heal();
    await stopped;
    expect(await holder()).not.toBe(first);
    await statusOf(chat);

    await a.start();
    deliverTo(a);
    await b.kill('SIGTERM');
    await finish();
    expect(showing(chat, 'Mode: ')).toHaveLength(2);
  });

  test('they wait for PostgreSQL, acknowledge nothing while it is down, and go on after', async (context) => {
    const cluster = await startCluster();
    context.onTestFinished(cluster.stop);
    const pair = await newPair(context.onTestFinished, await cluster.createDatabase());
    const { a, b } = pair;
    await cluster.halt('SIGINT');
    await Promise.all([a, b].map((gateway) => gateway.start(/Waiting up to 1 min for PostgreSQL.*ECONNREFUSED/)));
    await cluster.boot();
    await until(() => [a, b].every(({ output }) => output.includes('listening on')));
    await pair.startWorker(b, a);
    const finish = await pair.beginTurns();

    await cluster.halt('SIGQUIT');
    const chats = [pair.slack, pair.telegram].map(pair.open);
    const arrivals = chats.map((chat) => chat.say('/status'));
    await until(() => /No longer running/.test(a.output + b.output));
    expect([await readiness(a), await readiness(b)]).toEqual([503, 503]);
    expect((await a.api.request('POST', 'chat', { text: 'Lost?' })).ok).toBe(false);
    expect(arrivals.map(({ acknowledged }) => acknowledged)).toEqual([false, false]);

    await cluster.boot();
    for (const chat of chats) await sees(chat, 'Mode: ');
    await finish();
    await (await pair.beginTurns())();
  });
});
