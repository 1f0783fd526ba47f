// 1,000 sessions stream at once over 200 workers and two gateways. Fails if anything is lost or a gateway passes
// 500 MB. Linux only: it reads /proc.
// npm run build && npx tsx test/bench/fleet.ts [sessions] [milliseconds between pieces]
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import postgres from 'postgres';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { chatAcross, newGateway } from '../support/gateways.ts';
import { startCluster } from '../support/postgres-cluster.ts';
import { scratchFolder } from '../support/scratch.ts';
import { environmentFor } from '../support/stack.ts';
import { showing } from '../support/talk.ts';
import { until } from '../support/until.ts';
import { cpuSeconds, peakMemoryMb, spread } from './figures.ts';
import { type LightTurn, linkLightWorker } from './light-worker.ts';

const SESSIONS = Number(process.argv[2] ?? 1000);
const SLOTS = 5;
/** The rest come by the API. The adapters keep to their platforms' rates, whatever the fakes allow. */
const IN_CHATS = { telegram: Math.min(200, SESSIONS / 5), slack: Math.min(150, SESSIONS / 5) };
/** About 50 tokens a second, as often as a real worker sends them. */
const PIECE = { everyMs: Number(process.argv[3] ?? 200), chars: 40 };
/** Of messages that have not reached a worker yet. */
const ARRIVING_AT_ONCE = 100;
const STREAM_MS = 20_000;
const PATIENCE_MS = 180_000;
const MOST_MB = 500;

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const chats = { slack: await startFakeSlack({ mode: 'socket' }), telegram: await startFakeTelegram() };
const world = await environmentFor({ chats: Object.values(chats) });
const cluster = await startCluster(['fsync=on']);
const databaseUrl = await cluster.createDatabase();
const sql = postgres(databaseUrl, { max: 1 });
const gateways = [await newGateway(world.env, databaseUrl), await newGateway(world.env, databaseUrl)];

interface Task {
  platform: string;
  turn?: LightTurn;
  written: string;
  /** What its API client shows. */
  preview?: string;
  sentAt: number;
  startedAt?: number;
  answeredAt?: number;
  /** How many times the answer shows. */
  answers(): number;
  previewed(): boolean;
}
const tasks: Task[] = [];
const answerTo = (number: number) => `Done with task ${number}.`;
const previewLagsMs: number[] = [];
let garbled = 0;
let isMeasuring = false;

function onTurn(turn: LightTurn) {
  const task = tasks[Number(turn.request.match(/task (\d+)/)[1])];
  Object.assign(task, { turn, startedAt: performance.now() });
  writePiece(task);
}

/** Each piece ends in the time at which it was written. */
function writePiece(task: Task) {
  const piece = ` ${Math.round(performance.now())}`.padStart(PIECE.chars, ' and then some words');
  task.written += piece;
  task.turn.write(piece);
}

async function stream(task: Task, untilAt: number) {
  await setTimeout(Math.random() * PIECE.everyMs);
  while (performance.now() < untilAt) {
    writePiece(task);
    await setTimeout(PIECE.everyMs);
  }
}

function inChat(platform: string, number: number) {
  const chat = world.open(chats[platform]);
  chat.say(`task ${number}`);
  return {
    answers: () => showing(chat, answerTo(number)).length,
    previewed: () => chat.history().some((text) => text.includes('some words')),
  };
}

/** Half of them are followed on the gateway that they were not sent to. */
function byApi(number: number) {
  let answers = [];
  const onPreview = (preview: string) => {
    if (!preview) return;
    tasks[number].preview = preview;
    if (!isMeasuring) return;
    previewLagsMs.push(performance.now() - Number(preview.slice(preview.lastIndexOf(' '))));
    if (!tasks[number].written.startsWith(preview)) garbled++;
  };
  chatAcross(gateways[number & 1], gateways[(number >> 1) & 1], `task ${number}`, onPreview)
    .then((seen) => {
      answers = seen.answers;
      return seen.ended;
    })
    .catch((error) => failures.push(`task ${number}: ${error}`));
  return {
    answers: () => answers.filter((text) => text === answerTo(number)).length,
    previewed: () => Boolean(tasks[number].preview),
  };
}

const failures: string[] = [];
const pids = () => [...gateways.map(({ child }) => child.pid), cluster.pid()];

/** Prints how long `work` took, and the processor time that each part spent meanwhile. */
async function phase(name: string, work: () => Promise<unknown>) {
  const [before, startedAt] = [pids().map(cpuSeconds), performance.now()];
  await work();
  const [first, second, database] = pids().map((pid, index) => (cpuSeconds(pid) - before[index]).toFixed(1));
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  console.log(`${name}: ${seconds} s. CPU: gateways ${first} s and ${second} s, PostgreSQL ${database} s`);
}

async function waitFor(what: string, isDone: () => boolean) {
  await until(() => failures.length > 0 || isDone(), what, PATIENCE_MS);
  assert.equal(failures[0], undefined);
}

const waitForAll = (what: string, isDone: (task: Task) => unknown) =>
  waitFor(`every session to ${what}`, () => tasks.filter(isDone).length === SESSIONS);

try {
  for (const gateway of gateways) await gateway.start();
  await phase(`Linking ${SESSIONS / SLOTS} workers`, async () => {
    const link = (number: number) =>
      linkLightWorker(gateways[number & 1], `light${number}`, { capacity: SLOTS, faults: failures, onTurn });
    for (let number = 0; number < SESSIONS / SLOTS; number += 2) await Promise.all([link(number), link(number + 1)]);
  });

  await phase(`Starting ${SESSIONS} turns, ${ARRIVING_AT_ONCE} at a time`, async () => {
    const inChats = Object.entries(IN_CHATS).flatMap(([platform, count]) => Array(count).fill(platform));
    for (let number = 0; number < SESSIONS; number++) {
      await waitFor('turns to start', () => tasks.filter(({ turn }) => !turn).length < ARRIVING_AT_ONCE);
      const platform = inChats[number] ?? 'api';
      const view = platform === 'api' ? byApi(number) : inChat(platform, number);
      tasks.push({ platform, written: '', sentAt: performance.now(), ...view });
    }
    await waitForAll('start', (task) => task.turn);
    await waitForAll('show a preview', (task) => task.platform !== 'api' || task.previewed());
  });

  isMeasuring = true;
  await phase('Streaming, until every API client has the last piece', async () => {
    const untilAt = performance.now() + STREAM_MS;
    await Promise.all(tasks.map((task) => stream(task, untilAt)));
    await waitForAll('catch up', (task) => task.platform !== 'api' || task.preview === task.written);
  });
  const pieces = tasks.reduce((sum, { written }) => sum + written.length / PIECE.chars - 1, 0);
  console.log(`Written: ${Math.round((pieces * 1000) / STREAM_MS)} pieces a second`);
  isMeasuring = false;
  const [{ running }] = await sql`select count(*)::int running from sessions where status = 'running'`;

  const finishedAt = performance.now();
  await phase('Finishing, all at once', async () => {
    for (const [number, { turn }] of tasks.entries()) turn.finish(answerTo(number));
    await waitForAll('be answered', (task) => (task.answeredAt ??= task.answers() ? performance.now() : undefined));
    await until(async () => (await sql`select from outbox where state = 'pending' limit 1`).length === 0);
  });

  console.log(`Worker's text to API client: ${spread(previewLagsMs)}, over ${previewLagsMs.length} previews`);
  for (const platform of ['api', ...Object.keys(chats)]) {
    const own = tasks.filter((task) => task.platform === platform);
    const previewed = `${own.filter((task) => task.previewed()).length} of ${own.length} previewed`;
    console.log(`Message from ${platform} to worker: ${spread(own.map((task) => task.startedAt - task.sentAt))}`);
    console.log(`Answer to ${platform}: ${spread(own.map((task) => task.answeredAt - finishedAt))}; ${previewed}`);
  }
  const peaksMb = gateways.map(({ child }) => Math.round(peakMemoryMb(child.pid)));
  console.log(`Peak memory of the gateways: ${peaksMb.join(' MB and ')} MB (RSS)`);

  const [{ done }] = await sql`select count(*)::int done from sessions where status = 'done' and attempt = 1`;
  const answeredOnce = tasks.filter((task) => task.answers() === 1).length;
  assert.deepEqual({ running, done, answeredOnce }, { running: SESSIONS, done: SESSIONS, answeredOnce: SESSIONS });
  assert.equal(garbled, 0, 'A preview was not what its worker wrote');
  assert.deepEqual([...failures, ...world.violations()], []);
  assert(Math.max(...peaksMb) < MOST_MB, `A gateway passed ${MOST_MB} MB`);
  console.log('Nothing was lost.');
} finally {
  for (const { output } of gateways)
    for (const line of output.match(/^.*"level":[45]0.*$/gm)?.slice(0, 3) ?? []) console.error(line.slice(0, 400));
  await Promise.all([...gateways.map((gateway) => gateway.kill()), world.closeFakes(), sql.end({ timeout: 0 })]);
  await cluster.stop();
  rmSync(scratch, { recursive: true, force: true });
}
