/** @module-tag slow */
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { sql } from 'drizzle-orm';
import postgres from 'postgres';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readBackup } from '../../db/backup/format.ts';
import { bash, gate, steps } from '../fakes/model/index.ts';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { ADMIN_TOKEN } from '../support/api.ts';
import { startBareGateway } from '../support/bare-gateway.ts';
import { createPostgresDatabase, hasPostgres } from '../support/postgres.ts';
import { BUILT_BIN } from '../support/program.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { begin } from '../support/surfaces.ts';
import { rests, sees, seesCard } from '../support/talk.ts';
import { until } from '../support/until.ts';

const fileAt = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const scrape = (url, token = ADMIN_TOKEN) => fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
const readiness = async (url, query = '') => {
  const response = await fetch(`${url}/readyz${query}`);
  return [response.status, (await response.json()).problems];
};

async function metricsOf(url, token?) {
  const lines = (await (await scrape(url, token)).text()).matchAll(/^(?:patchbay_)?([a-z].*) (\S+)$/gm);
  return Object.fromEntries([...lines].map(([, series, value]) => [series, Number(value)]));
}

let stack;
const folder = scratchFolder('backups');
const patchbay = (args: string[], env = {}) =>
  new Promise((resolve) => {
    const options = { cwd: folder, env: { ...stack.env, ...env } };
    execFile(process.execPath, [BUILT_BIN, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, output: stdout + stderr }),
    );
  });
const refused = (words) => ({ code: 1, output: expect.stringMatching(words) });

beforeAll(async () => {
  const telegram = await startFakeTelegram({});
  stack = Object.assign(await startStack({ chats: [telegram], env: { PATCHBAY_LOG_LEVEL: 'debug' } }), { telegram });
});
afterAll(() => stack.close());

describe('one turn', () => {
  let sessionId;
  let whileWaiting;
  beforeAll(async () => {
    const thread = begin(stack, 'telegram', steps(bash('touch private-name'), { text: 'private answer' }));
    const card = await seesCard(thread);
    whileWaiting = await metricsOf(stack.url);
    thread.click(card, 'Allow');
    await sees(thread, 'private answer');
    ({ sessionId } = await rests(thread));
  });

  test('shows in the metrics, along with what came before the first scrape', async () => {
    expect(whileWaiting).toMatchObject({
      'db_turns{status="waiting"}': 1,
      'db_turns{status="queued"}': 0,
      'turns_total{outcome="done"}': 0,
      queue_wait_seconds_count: 1,
    });
    const metrics = await metricsOf(stack.url);
    expect(metrics).toMatchObject({
      'db_turns{status="waiting"}': 0,
      'turns_total{outcome="done"}': 1,
      'tool_call_seconds_count{outcome="ok"}': 1,
      'db_workers{status="online"}': 1,
      'platform_up{platform="telegram"}': 1,
      'link_slots{state="busy"}': 0,
      'bot_running{platform="telegram"}': 1,
      links: 1,
      ready: 1,
    });
    const positive = Object.keys(metrics).filter((series) => metrics[series] > 0);
    for (const name of ['tokens_total', 'cost_usd', 'delivery_seconds_sum', 'intake_seconds_sum', 'process_resident'])
      expect(positive).toContainEqual(expect.stringContaining(name));
  });

  test('can be followed in the log, which holds nothing that was said', () => {
    const lines = stack
      .output()
      .match(new RegExp(`^.*${sessionId}.*$`, 'gm'))
      .map(JSON.parse);
    const story = (words) =>
      lines.filter(({ msg }) => words.test(msg)).map(({ msg, turn, attempt }) => `${turn}.${attempt} ${msg}`);
    expect(story(/^T/)).toEqual([
      '1.1 Turn running',
      '1.1 Turn waiting',
      '1.2 Turn running',
      '1.2 Tool started',
      '1.2 Tool ended',
      '1.2 Turn done',
    ]);
    expect(story(/^Attempt/)).toEqual([
      '1.1 Attempt began',
      '1.1 Attempt ended',
      '1.2 Attempt began',
      '1.2 Attempt ended',
    ]);
    expect(stack.output()).not.toContain('private');
  });

  test('the docs and the alerts name the metrics that there are', async () => {
    const served = [...(await (await scrape(stack.url)).text()).matchAll(/^# TYPE (patchbay_\w+)/gm)].map(
      ([, name]) => name,
    );
    const namedIn = (path) => [...new Set(fileAt(path).match(/\bpatchbay_[a-z_]*[a-z]\b/g))];
    expect(namedIn('docs/operations.md').sort()).toEqual(served.sort());
    expect(served).toEqual(expect.arrayContaining(namedIn('deploy/alerts.yaml')));
  });
});

test('a message that cannot be sent shows as the outbox’s age', async () => {
  const thread = stack.open(stack.telegram);
  const mend = thread.fail({ kind: 'unavailable' });
  thread.say('/help');
  const failures = 'send_failures_total{platform="telegram",kind="unavailable"}';
  await until(async () => (await metricsOf(stack.url))[failures] > 0);
  const metrics = await metricsOf(stack.url);
  expect(metrics['db_outbox_pending{platform="telegram"}']).toBe(1);
  expect(metrics['db_outbox_oldest_seconds{platform="telegram"}']).toBeGreaterThan(0);
  mend();
  await until(async () => (await metricsOf(stack.url))['db_outbox_pending{platform="telegram"}'] === 0);
});

test('metrics need a token that sees everything, and a backup one that may do everything', async () => {
  const statuses = async (token) => [
    (await scrape(stack.url, token)).status,
    (await fetch(`${stack.url}/api/v1/backup`, { method: 'POST', headers: { authorization: `Bearer ${token}` } }))
      .status,
  ];
  expect((await fetch(`${stack.url}/metrics`)).status).toBe(401);
  expect(await statuses('wrong')).toEqual([401, 401]);
  const create = (scope) => stack.api.json('POST', 'tokens', { name: scope, scope });
  expect(await statuses((await create('chat')).token)).toEqual([403, 403]);
  const reader = await create('read-only');
  expect(await statuses(reader.token)).toEqual([200, 403]);
  await stack.api.json('DELETE', `tokens/${reader.id}`);
  expect(await statuses(reader.token)).toEqual([401, 401]);
});

test('a backup of a running gateway is private and whole, and a bad one restores nothing', async () => {
  expect(await patchbay(['backup', 'live.gz'])).toEqual({
    code: 0,
    output: expect.stringMatching(/^Saved \d+ session/),
  });
  const path = join(folder, 'live.gz');
  expect(statSync(path).mode & 0o777).toBe(0o600);
  writeFileSync(join(folder, 'cut.gz'), readFileSync(path).subarray(0, -10));
  const home = join(folder, 'new-home');
  expect(
    await Promise.all([
      patchbay(['backup', 'live.gz']),
      patchbay(['backup', 'other.gz'], { PATCHBAY_ADMIN_TOKEN: 'another-made-up-admin-token' }),
      patchbay(['restore', 'cut.gz'], { PATCHBAY_HOME: home }),
      patchbay(['restore', 'live.gz', '--replace']),
    ]),
  ).toEqual(
    [/exists already/, /refused the token/, /cut short.*Nothing was restored/, /Stop every gateway/].map(refused),
  );
  expect(existsSync(home)).toBe(false);
  expect(readdirSync(folder)).toEqual(['cut.gz', 'live.gz']);
});

test.runIf(hasPostgres)(
  'moved to PostgreSQL, sessions go on, and a cut-off turn asks first',
  { tags: ['slow'] },
  async () => {
    const { opened, open } = gate();
    const thread = begin(stack, 'telegram', () => ({ text: ['Half', opened, ' and half'] }));
    await until(() => thread.requests().length > 0);
    expect(await patchbay(['backup', 'move.gz'])).toMatchObject({ code: 0 });
    await stack.gateway.kill();
    open();

    const env = { PATCHBAY_DATABASE_URL: await createPostgresDatabase() };
    expect(await patchbay(['restore', 'move.gz'], env)).toEqual({
      code: 0,
      output: expect.stringContaining('1 unfinished turn'),
    });
    expect(await patchbay(['restore', 'move.gz'], env)).toEqual(refused(/not empty/));
    await stack.program('start', env).start();
    const card = await seesCard(thread, 'restored from a backup', 'Continue');
    expect(thread.requests()).toHaveLength(1);
    thread.click(card, 'Continue');
    await sees(thread, 'Half and half');
    expect(await patchbay(['backup', 'back.gz'], env)).toMatchObject({ code: 0 });
    expect(await patchbay(['restore', 'back.gz'], { PATCHBAY_HOME: join(folder, 'back') })).toMatchObject({ code: 0 });
  },
);

test('a download that stalls holds up no one, and when it is dropped the next can begin', { tags: ['slow'] }, async ({
  onTestFinished,
}) => {
  const { context, api, url, close } = await startBareGateway();
  onTestFinished(close);
  // More than the sockets' buffers hold.
  await context.db.query((tx) =>
    tx.execute(
      sql`insert into settings select 'filler', n, ${randomBytes(750_000).toString('base64')}::text from generate_series(1, 40) n`,
    ),
  );
  const stalled = await api.request('POST', 'backup');
  await setTimeout(2000);
  expect((await api.request('POST', 'backup')).status).toBe(409);
  expect(await readiness(url)).toEqual([200, undefined]);
  await stalled.body.cancel();
  const next = await until(() => api.request('POST', 'backup').then((response) => response.ok && response));
  expect((await readBackup(Readable.fromWeb(next.body), () => {})).rows.settings).toBe(40);
});

describe.runIf(hasPostgres).concurrent('readiness', () => {
  /** Two gateways on one database, of which only one can run the bot. */
  async function pair(mode, onTestFinished) {
    const slack = await startFakeSlack({ mode });
    const { SLACK_BOT_TOKEN, SLACK_API_URL, SLACK_APP_TOKEN, SLACK_SIGNING_SECRET } = slack.env;
    const settings = {
      databaseUrl: await createPostgresDatabase(),
      slack: {
        botToken: SLACK_BOT_TOKEN,
        apiUrl: SLACK_API_URL,
        appToken: SLACK_APP_TOKEN,
        signingSecret: SLACK_SIGNING_SECRET,
      },
    };
    const mend = slack.failMethod('auth.test', { kind: 'refused', error: 'token_revoked' });
    const holder = await startBareGateway(settings);
    await until(async () => (await readiness(holder.url))[0] === 503);
    const standby = await startBareGateway(settings);
    onTestFinished(() => Promise.all([holder.close(), standby.close()]).then(() => slack.close()));
    return { holder, standby, mend };
  }
  const deadToken = [503, { slack: expect.stringContaining('token_revoked. Set SLACK_BOT_TOKEN') }];

  test('a standby is ready, whatever ails the bot', async ({ onTestFinished }) => {
    const { holder, standby } = await pair('socket', onTestFinished);
    expect(await readiness(holder.url)).toEqual(deadToken);
    expect(await readiness(holder.url, '?exclude=platforms')).toEqual([200, undefined]);
    expect(await readiness(standby.url)).toEqual([200, undefined]);
  });

  test('a gateway that is stopping says so while it still answers', async ({ onTestFinished }) => {
    const databaseUrl = await createPostgresDatabase();
    const [leaving, staying] = [await startBareGateway({ databaseUrl }), await startBareGateway({ databaseUrl })];
    onTestFinished(staying.close);
    await until(() => leaving.context.peers.any);
    const closed = leaving.close();
    expect(await readiness(leaving.url, '?exclude=platforms')).toEqual([503, { gateway: 'it is shutting down.' }]);
    await closed;
  });

  test('over HTTP every gateway needs Slack’s token, so each shows that it is dead', async ({ onTestFinished }) => {
    const { standby, mend } = await pair('http', onTestFinished);
    expect(await until(async () => (await readiness(standby.url))[1])).toEqual(deadToken[1]);
    expect(await metricsOf(standby.url)).toMatchObject({ 'platform_up{platform="slack"}': 0, ready: 0 });
    mend();
    await until(async () => (await readiness(standby.url))[0] === 200);
  });

  test('a database that is read-only or gone shows, and its figures are left out', async ({ onTestFinished }) => {
    const databaseUrl = await createPostgresDatabase();
    const gateway = await startBareGateway({ databaseUrl });
    const name = new URL(databaseUrl).pathname.slice(1);
    const server = postgres(databaseUrl, { database: 'postgres' });
    onTestFinished(() => Promise.all([gateway.close(), server.end()]));
    const { token } = await gateway.api.json('POST', 'tokens', { name: 'prometheus', scope: 'read-only' });
    expect(await metricsOf(gateway.url, token)).toMatchObject({ database_up: 1, 'db_turns{status="queued"}': 0 });

    for (const [change, words] of [
      ['set default_transaction_read_only = on', 'read-only'],
      ['allow_connections false', 'does not answer'],
    ]) {
      await server.unsafe(`alter database "${name}" ${change}`);
      await server`select pg_terminate_backend(pid) from pg_stat_activity where datname = ${name}`;
      await until(async () => (await readiness(gateway.url))[1]?.database.includes(words));
      const metrics = await metricsOf(gateway.url, token);
      expect([metrics.database_up, metrics['db_turns{status="queued"}']]).toEqual([0, undefined]);
    }
    expect((await scrape(gateway.url, 'wrong')).ok).toBe(false);
  });
});
