// Two gateways and three workers as real processes, PostgreSQL and the fakes, with a wire of its own between each pair.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import postgres from 'postgres';
import { MODEL_KEY, startFakeModel } from '../fakes/model/index.ts';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { ADMIN_TOKEN, apiAt } from '../support/api.ts';
import { startCluster } from '../support/postgres-cluster.ts';
import { Program } from '../support/program.ts';
import { makeRepo, scratchFolder } from '../support/scratch.ts';
import { ADMIN } from '../support/stack.ts';
import { Machine } from './machine.ts';
import { Mind } from './mind.ts';
import { Wire } from './wire.ts';

/** People up to this number are members, on both platforms. */
export const LAST_MEMBER = 3000;

/** A quarter of the default, so that many leases run out in one run. */
export const LEASE_MS = 15_000;

export type World = Awaited<ReturnType<typeof startWorld>>;

/** The one tool. It notes each run in a ledger that no kill or move can touch, edits the workspace and prints a secret. */
const effectScript = (folder: string) => `#!/bin/sh
echo "$1 $(date +%s%3N) $PWD $(cat work.txt 2>/dev/null | xargs)" >> ${folder}/ledger
env >> ${folder}/tool-environments
echo "$1" >> work.txt
sleep "$2"
echo "$1 ran, and found the key $(cat ${folder}/key)"
`;

/** The product keeps only a turn's present state, so the database is made to note each change. */
const WATCH_ATTEMPTS = `
  create schema chaos;
  create table chaos.states (id serial, at timestamptz default clock_timestamp(), session_id text, turn int,
    attempt int, status text, worker_id text, resumes int);
  create function chaos.note() returns trigger language plpgsql as $$ begin
    insert into chaos.states (session_id, turn, attempt, status, worker_id, resumes)
    values (new.id, new.turn, new.attempt, new.status, new.worker_id, new.resumes);
    return null;
  end $$;
  create trigger chaos after update on sessions for each row
    when ((old.turn, old.attempt, old.status) is distinct from (new.turn, new.attempt, new.status))
    execute function chaos.note()`;

const portOf = (url: string) => () => Number(new URL(url).port);

export async function startWorld({
  bin,
  seed,
  atEnd,
}: {
  bin: string;
  seed: number;
  atEnd(task: () => unknown): void;
}) {
  const folder = scratchFolder('world');
  for (const name of ['ledger', 'tool-environments']) writeFileSync(join(folder, name), '');
  writeFileSync(join(folder, 'key'), MODEL_KEY);
  const repo = makeRepo({ 'effect.sh': effectScript(folder) });

  const mind = new Mind(seed);
  const model = await startFakeModel((request) => {
    // The mind keeps what matters of each, and whole bodies would fill the memory.
    model.requests.length = 0;
    return mind.reply(request);
  });
  const slack = await startFakeSlack({ mode: 'socket' });
  const telegram = await startFakeTelegram();
  for (const fake of [model, slack, telegram]) atEnd(fake.close);
  const cluster = await startCluster();
  atEnd(cluster.stop);
  const databaseUrl = await cluster.createDatabase();
  const sql = postgres(databaseUrl, { max: 1, transform: postgres.toCamel, backoff: () => 0.2, onnotice() {} });
  atEnd(() => sql.end({ timeout: 0 }));

  async function wireTo(farPort: () => number | undefined) {
    const wire = await new Wire(farPort).open();
    atEnd(() => wire.close());
    return wire;
  }
  async function launch(name: string, command: string, env: object) {
    const home = { PATCHBAY_HOME: join(folder, name) };
    const machine = new Machine(name, new Program([command], { bin, cwd: folder, env: { ...home, ...env } }));
    atEnd(() => machine.retire());
    await machine.start();
    return machine;
  }
  const ids = (numbers: number[]) =>
    numbers.flatMap((each) => [slack.person(each).id, telegram.person(each).id]).join();

  async function addGateway(name: string) {
    const wires = {
      database: await wireTo(portOf(databaseUrl)),
      slack: await wireTo(portOf(slack.env.SLACK_API_URL)),
      telegram: await wireTo(portOf(telegram.env.TELEGRAM_API_ROOT)),
    };
    const machine = await launch(name, 'gateway', {
      ...slack.env,
      ...telegram.env,
      SLACK_API_URL: wires.slack.reroute(slack.env.SLACK_API_URL),
      TELEGRAM_API_ROOT: wires.telegram.reroute(telegram.env.TELEGRAM_API_ROOT),
      PATCHBAY_DATABASE_URL: wires.database.reroute(databaseUrl),
      PATCHBAY_PORT: '0',
      PATCHBAY_LEASE_SECONDS: String(LEASE_MS / 1000),
      PATCHBAY_MOVE_AFTER_SECONDS: String(LEASE_MS / 1000),
      PATCHBAY_ADMIN_TOKEN: ADMIN_TOKEN,
      PATCHBAY_ADMINS: ids([ADMIN]),
      PATCHBAY_MEMBERS: ids(Array.from({ length: LAST_MEMBER - ADMIN }, (_, index) => ADMIN + 1 + index)),
    });
    return Object.assign(machine, { wires });
  }
  const gateways = await Promise.all(['gatewayA', 'gatewayB'].map(addGateway));
  await sql.unsafe(WATCH_ATTEMPTS);

  async function addWorker(name: string, index: number) {
    const { id, token } = await apiAt(`http://127.0.0.1:${gateways[0].port}`).json('POST', 'workers', { name });
    const inOrder = index % 2 ? gateways.toReversed() : gateways;
    const links = await Promise.all(inOrder.map((gateway) => wireTo(() => gateway.port)));
    const toModel = await wireTo(portOf(model.url));
    const machine = await launch(name, 'worker', {
      PATCHBAY_GATEWAY_URL: links.map(({ port }) => `http://127.0.0.1:${port}`).join(),
      PATCHBAY_WORKER_TOKEN: token,
      PATCHBAY_REPOS: repo,
      // The first keeps its sessions unless someone moves them.
      PATCHBAY_POOLED: String(index > 0),
      // In a sandbox the tool could not reach the ledger.
      PATCHBAY_SANDBOX: 'off',
      ANTHROPIC_API_KEY: MODEL_KEY,
      // The path tells the mind who is asking.
      ANTHROPIC_BASE_URL: `${toModel.reroute(model.url)}/${name}`,
    });
    return Object.assign(machine, { id, token, links, toModel });
  }
  const workers = await Promise.all(['worker1', 'worker2', 'worker3'].map(addWorker));

  const { SLACK_BOT_TOKEN, SLACK_APP_TOKEN } = slack.env;
  const secrets = {
    'the model key': MODEL_KEY,
    'the admin token': ADMIN_TOKEN,
    'Slack’s bot token': SLACK_BOT_TOKEN,
    'Slack’s app token': SLACK_APP_TOKEN,
    'Telegram’s token': telegram.env.TELEGRAM_BOT_TOKEN,
    'the database password': new URL(databaseUrl).password,
    ...Object.fromEntries(workers.map(({ name, token }) => [`${name}’s token`, token])),
  };
  return { folder, mind, model, slack, telegram, sql, gateways, workers, machines: [...gateways, ...workers], secrets };
}
