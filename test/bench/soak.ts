// 10,000 turns through Slack, Telegram and the API, a tenth of them with a tool. Fails unless memory, handles and
// processes stay flat, the embedded database grows in proportion, and the idle process takes under 0.5% of a core.
// npm run build && npx tsx test/bench/soak.ts [turns]
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { bash } from '../fakes/model/index.ts';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { sees } from '../support/talk.ts';
import { markdown, prose } from './features/inputs.ts';
import { cpuMs, memoryMb, openHandles, treeOf } from './usage.ts';

const TURNS = Number(process.argv[2] ?? 10_000);
const TURNS_PER_SESSION = 20;
const LANES = { api: 3, slack: 3, telegram: 3 };
/** V8 gives memory back when it finds the heap idle, which can take it over two minutes. */
const REST_MS = 240_000;
const IDLE_MS = 60_000;

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const chats = { slack: await startFakeSlack({ mode: 'socket' }), telegram: await startFakeTelegram({}) };
const stack = await startStack({ chats: Object.values(chats) });
const { pid } = stack.gateway.child;
let [begun, textBytes] = [0, 0];

stack.model.on('', ({ said, messages }) => {
  stack.model.requests.length = 0;
  const turn = Number.parseInt(said.at(-1), 10);
  const write = { calls: [{ name: 'write', input: { path: `note${turn}.md`, content: prose(300) } }] };
  if (turn % 10 === 0 && messages.at(-1).role !== 'tool') return turn % 20 ? write : bash('ls');
  const text = `${markdown(600)}\n\nEnd${turn}.`;
  textBytes += said.at(-1).length + text.length;
  return { text };
});

function openSession(kind: string) {
  const thread = chats[kind] && stack.open(chats[kind]);
  let sessionId: string;
  return async (turn: number) => {
    const text = `${turn} ${prose(200)}`;
    if (thread) return Promise.all([thread.say(text), sees(thread, `End${turn}.`), setTimeout(1000)]);
    const result = await stack.api.chat({ sessionId, text });
    assert.match(result.answers.join(), new RegExp(`End${turn}\\.`));
    sessionId = result.sessionId;
  };
}

async function talk(kind: string, until: number) {
  while (begun < until) {
    const send = openSession(kind);
    for (let count = 0; count < TURNS_PER_SESSION && begun < until; count++) await send(++begun);
  }
}

const folderMb = (path: string) =>
  Number.parseInt(execFileSync('du', ['-sk', join(stack.home, 'data/postgres', path)], { encoding: 'utf8' }), 10) /
  1024;

/** Under load, garbage and lingering sandboxes swing the figures by half. At rest, only what is kept shows. */
async function readAtRest() {
  await setTimeout(REST_MS);
  const usage = { memoryMb: memoryMb(pid), handles: openHandles(pid), processes: treeOf(pid).length };
  const sizes = { textMb: textBytes / 2 ** 20, tablesMb: folderMb('base'), logMb: folderMb('pg_wal') };
  const reading = { turns: begun, ...usage, ...sizes };
  const figures = Object.entries(reading).map(([name, value]) => `${name} ${Math.round(value)}`);
  console.log(figures.join(', '));
  return reading;
}

async function talkUntil(share: number) {
  const lanes = Object.entries(LANES).flatMap(([kind, count]) => Array(count).fill(kind));
  await Promise.all(lanes.map((kind) => talk(kind, share * TURNS)));
}

try {
  // By then the worker's cache of logs is full.
  await talkUntil(0.4);
  const early = await readAtRest();
  await talkUntil(1);
  const late = await readAtRest();
  const before = cpuMs(pid);
  await setTimeout(IDLE_MS);
  const idleShare = (cpuMs(pid) - before) / IDLE_MS;
  console.log(`Idle: ${(100 * idleShare).toFixed(2)}% of a core`);

  assert.deepEqual(stack.violations(), []);
  for (const name of ['memoryMb', 'handles', 'processes']) assert.ok(late[name] <= 1.1 * early[name], `${name} grew`);
  assert.ok(late.tablesMb / late.textMb <= early.tablesMb / early.textMb, 'The tables grew faster than what they hold');
  // It swings between checkpoints, around a target of 64 MB.
  assert.ok(late.logMb <= 128, 'The write-ahead log is not being reused');
  assert.ok(idleShare < 0.005, 'It is too busy when idle');
} finally {
  await stack.close();
  rmSync(scratch, { recursive: true, force: true });
}
