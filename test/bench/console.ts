// How long a session of 5,000 events takes to open in Chromium, from the request to its last answer on the screen.
// npm run build && npx tsx test/bench/console.ts
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { startBrowser } from '../browser/browser.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { percentile } from './figures.ts';

const EVENTS = 5000;
const CALLS_PER_STEP = 10;
const ROUNDS = 5;

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const stack = await startStack({ files: { 'notes.txt': 'A line of notes, as long as most are.\n'.repeat(EVENTS) } });
const browser = await startBrowser(stack);

let calls = 0;
stack.model.on('Read on', ({ body, messages }) => {
  stack.model.requests.length = 0;
  if (!body.tools?.length) return { text: 'A summary.' };
  if (messages.at(-1).role === 'tool') return { text: `Read **${calls}** parts:\n\n- the last in \`notes.txt\`` };
  const read = () => ({ name: 'read', input: { path: 'notes.txt', offset: ++calls, limit: 10 } });
  return { thinking: 'There is more.', calls: Array.from({ length: CALLS_PER_STEP }, read) };
});

/** By the page's own clock, which starts when the browser asks for the page. */
async function timeToShow(page, path: string) {
  await page.goto(path, { waitUntil: 'commit' });
  return page.evaluate(`new Promise(function look(resolve) {
    const shown = document.querySelector('[role=log]')?.textContent.includes('Read ${calls} parts');
    requestAnimationFrame(() => (shown ? resolve(performance.now()) : look(resolve)));
  })`);
}

try {
  const { sessionId } = await stack.api.chat({ text: 'Read on' });
  const eventCount = async () => {
    const response = await stack.api.request('GET', `sessions/${sessionId}/export?format=jsonl`);
    return (await response.text()).trimEnd().split('\n').length;
  };
  let events = 0;
  while (events < EVENTS) {
    for (let turn = 0; turn < 20; turn++) await stack.api.chat({ sessionId, text: 'Read on' });
    events = await eventCount();
  }

  const timesMs = [];
  const storageState = await (await browser.signedInPage()).context().storageState();
  for (let round = 0; round < ROUNDS; round++) {
    const page = await browser.newPage({ storageState });
    timesMs.push(await timeToShow(page, `/sessions/${sessionId}`));
    await page.context().close();
  }
  assert.deepEqual(browser.faults, []);
  const [median, most] = [0.5, 1].map((share) => Math.round(percentile(timesMs, share)));
  console.log(`${events} events, with an empty cache: median ${median} ms, at most ${most} ms`);
} finally {
  await browser.close();
  await stack.close();
  rmSync(scratch, { recursive: true, force: true });
}
