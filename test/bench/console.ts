// How long a session of 5,000 events takes to open in Chromium, from the request to its last answer on the screen.
// npm run build && npx tsx test/bench/console.ts [events]
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { newId } from '../../protocol/ids.ts';
import { startBrowser } from '../browser/browser.ts';
import { answer, dial, reply } from '../support/bare-gateway.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { spread } from './figures.ts';

const EVENTS = Number(process.argv[2] ?? 5000);
const CALLS_PER_TURN = 10;
const ROUNDS = 5;

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const stack = await startStack();
const browser = await startBrowser(stack);

let calls = 0;
const NOTES = 'A line of notes, as long as most are.\n'.repeat(10);

/** A turn as a real worker would log it. One that sent the model each request would take minutes to get this far. */
function eventsOfTurn() {
  const reads = Array.from({ length: CALLS_PER_TURN }, () => {
    const input = { path: 'notes.txt', offset: ++calls, limit: 10 };
    return { type: 'call', id: newId('call'), providerId: `read${calls}`, name: 'read', input };
  });
  return [
    { ...reply(''), blocks: [{ type: 'opaque', data: { type: 'thinking', thinking: 'There is more.' } }, ...reads] },
    ...reads.map(({ id }) => ({ type: 'tool_result', callId: id, outcome: 'ok', text: NOTES, durationMs: 1 })),
    ...answer(`Read **${calls}** parts:\n\n- the last in \`notes.txt\``),
  ];
}

/** Runs `begin` in the page, and gives the time on its clock at which the last answer has been painted. */
const shownAt = (page, begin = '') =>
  page.evaluate(`${begin}; new Promise(function look(resolve) {
    const shown = document.querySelector('[role=log]')?.textContent.includes('Read ${calls} parts');
    requestAnimationFrame(() => (shown ? setTimeout(() => resolve(performance.now())) : look(resolve)));
  })`);

try {
  const { token } = await stack.api.json('POST', 'workers', { name: 'bare' });
  const worker = await dial(stack.url, token, { repo: 'notes' });
  await worker.next('welcome');
  const { id: sessionId } = await stack.api.json('POST', 'sessions', { repo: 'notes' });
  let events = 0;
  while (events < EVENTS) {
    const chatting = stack.api.chat({ sessionId, text: 'Read on' });
    ({ seq: events } = await worker.write(await worker.next('dispatch'), eventsOfTurn()));
    assert.equal((await chatting).status, 'done');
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
