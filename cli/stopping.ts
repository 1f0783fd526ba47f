// Signals escalate: the first drains, the second cancels, and the third exits.
import { EventEmitter, once } from 'node:events';
import { pause, SECOND_MS } from '../base/clock.ts';
import type { Database } from '../db/database.ts';
import { plural } from '../protocol/markdown.ts';
import type { Worker } from '../worker/worker.ts';

/** Under npm each signal arrives twice: from the terminal, and passed on. */
const ECHO_MS = SECOND_MS / 2;
const PARKING_MS = 30 * SECOND_MS;
const SENDING_MS = 2 * SECOND_MS;
/** Being killed loses nothing either, so a tidy stop is worth only a short wait. */
const CLOSING_MS = 10 * SECOND_MS;

const say = (line: string) => process.stderr.write(`${line}\n`);

/** Takes over the signals at once, and exits the process when it has stopped. */
export async function stopOnSignal(close: () => Promise<void>, worker: Worker | undefined, drainSeconds: number) {
  const signals = new EventEmitter();
  let lastAt = Number.NEGATIVE_INFINITY;
  function onSignal(): void {
    if (performance.now() - lastAt < ECHO_MS) return;
    lastAt = performance.now();
    signals.emit('signal');
  }
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);

  await once(signals, 'signal');
  if (worker) await drain(worker, drainSeconds, once(signals, 'signal'));
  const closed = await Promise.race([close().then(() => true), once(signals, 'signal'), pause(CLOSING_MS)]);
  process.exit(closed === true ? 0 : 1);
}

async function drain(worker: Worker, seconds: number, impatience: Promise<unknown>): Promise<void> {
  const over = Promise.race([worker.drain(), impatience]);
  if (worker.running() === 0) return;
  say(`Finishing ${plural(worker.running(), 'turn')}, and taking no more. Press Ctrl+C, or signal again, to cancel.`);
  if (!(await Promise.race([over.then(() => true), pause(seconds * SECOND_MS)]))) {
    say(`Parking ${plural(worker.running(), 'turn')} at the next step.`);
    worker.park();
    await Promise.race([over, pause(PARKING_MS)]);
  }
  if (worker.running() > 0) say(`Cancelling ${plural(worker.running(), 'turn')}. Each goes on later from its log.`);
}

/** Gives the answers of the turns that have just finished a moment to go out. Any that do not are sent at the next start. */
export async function lastAnswersSent(db: Database): Promise<void> {
  const { conversationsWithPending } = await import('../db/queries/outbox.ts');
  const late = AbortSignal.timeout(SENDING_MS);
  while (!late.aborted && (await db.query(conversationsWithPending).catch(() => [])).length > 0) await pause(50);
}
