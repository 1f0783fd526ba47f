// Patchbay's CPU time for turn 5 and for turn 500 of a session. Fails if the later one costs over twice the earlier.
// npm run build && npx tsx test/bench/turn-500.ts
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { markdown, prose } from './features/inputs.ts';
import { percentile } from './figures.ts';
import { cpuMs } from './usage.ts';

const SAMPLES = 21;

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const stack = await startStack();
const { pid } = stack.gateway.child;
let requestBytes = 0;
stack.model.on('', ({ body }) => {
  stack.model.requests.length = 0;
  requestBytes = JSON.stringify(body).length;
  return { text: markdown(500) };
});

const turn = async (sessionId?: string) => (await stack.api.chat({ sessionId, text: prose(150) })).sessionId;

async function sessionAfter(turns: number) {
  const sessionId = await turn();
  for (let count = 1; count < turns; count++) await turn(sessionId);
  return sessionId;
}

async function costOf(sessionId: string) {
  await setTimeout(100);
  const before = cpuMs(pid);
  await turn(sessionId);
  await setTimeout(20);
  return { ms: cpuMs(pid) - before, requestBytes };
}

try {
  // The long session comes first, so that both kinds of turn run on code that is equally warm.
  const long = await sessionAfter(499);
  const costs = { 5: [], 500: [] };
  while (costs[5].length < SAMPLES) {
    costs[5].push(await costOf(await sessionAfter(4)));
    costs[500].push(await costOf(long));
  }
  const [early, late] = Object.entries(costs).map(([name, samples]) => {
    const ms = percentile(
      samples.map((each) => each.ms),
      0.5,
    );
    console.log(
      `Turn ${name}: ${ms.toFixed(1)} ms of CPU, with a request of ${Math.round(samples[0].requestBytes / 1000)} KB`,
    );
    return ms;
  });
  assert.deepEqual(stack.violations(), []);
  assert.ok(late <= 2 * early, `Turn 500 costs ${(late / early).toFixed(1)} times turn 5`);
} finally {
  await stack.close();
  rmSync(scratch, { recursive: true, force: true });
}
