// How long a session of 5,000 events takes to open in Chromium, from the request to its last answer on the screen.
// npm run build && npx tsx test/bench/console.ts [events]
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { startBrowser } from '../browser/browser.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { spread } from './figures.ts';

const EVENTS = Number(process.argv[2] ?? 5000);
const CALLS_PER_STEP = 10;
const ROUNDS = 5;

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const stack = await startStack({
  files: { 'notes.txt': 'A line of notes, as long as most are.\n'.repeat(EVENTS + 1000) },
});
const browser = await startBrowser(stack);

let calls = 0;
stack.model.on('Read on', ({ body, messages }) => {
  stack.model.requests.length = 0;
  if (!body.tools?.length) return { text: 'A summary.' };
  if (messages.at(-1).role === 'tool') return { text: `Read **${calls}** parts:\n\n- the last in \`notes.txt\`` };
  const read = () => ({ name: 'read', input: { path: 'notes.txt', offset: ++calls, limit: 10 } });
  return { thinking: 'There is more.', calls: Array.from({ length: CALLS_PER_STEP }, read) };
});

/** Runs `begin` in the page, and gives the time on its clock at which the last answer has been painted. */
const shownAt = (page, begin = '') =>
  page.evaluate(`${begin}; new Promise(function look(resolve) {
    const shown = document.querySelector('[role=log]')?.textContent.includes('Read ${calls} parts');
    requestAnimationFrame(() => (shown ? setTimeout(() => resolve(performance.now())) : look(resolve)));
  })`);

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

  const path = `/sessions/${sessionId}`;
  const timesMs = { 'From a link, in a new browser with an empty cache': [], 'From the list of sessions': [] };
  const [fromLink, fromList] = Object.values(timesMs);
  const first = await browser.signedInPage();
  const storageState = await first.context().storageState();
  await first.close();
  for (let round = 0; round < ROUNDS; round++) {
    const page = await browser.newPage({ storageState });
    await page.goto(path, { waitUntil: 'commit' });
    fromLink.push(await shownAt(page));

    await page.goto('/sessions');
    await page.getByRole('link', { name: 'Read on' }).waitFor();
    const endMs = await shownAt(page, `window.beganMs = performance.now(); history.pushState(null, '', '${path}')`);
    fromList.push(endMs - (await page.evaluate('beganMs')));
    await page.context().close();
  }
  assert.deepEqual(browser.faults, []);
  console.log(`${events} events`);
  for (const [way, each] of Object.entries(timesMs)) console.log(`${way}: ${spread(each)}`);
} finally {
  await browser.close();
  await stack.close();
  rmSync(scratch, { recursive: true, force: true });
}
