// Our own getUpdates loop: grammY's would confirm an update whose handler failed.
import type { Api } from 'grammy';
import { z } from 'zod';
import { pause, SECOND_MS } from '../../base/clock.ts';
import { type GrammySignal, isRefusal } from './errors.ts';
import { explain, RIVAL, retryMs, WEBHOOK_ACTIVE } from './health.ts';
import { ALLOWED_UPDATES, AnyUpdate } from './inbound.ts';
import type { Listening } from './intake.ts';
import { removeOwnWebhook } from './webhook.ts';

const Updates = z.array(AnyUpdate);

/** The offset moves only after a commit. It starts unset, and the inbox absorbs what comes twice. */
export async function poll({ api, host, intake, health, timing }: Listening, signal: AbortSignal): Promise<void> {
  let offset: number | undefined;
  let failures = 0;
  let contestedUntil = 0;
  while (!signal.aborted) {
    // At first and after a failure, ask without waiting, so that health is good as soon as Telegram answers.
    const timeout = health.problem && performance.now() >= contestedUntil ? 0 : timing.holdSeconds;
    try {
      const updates = await getUpdates(api, { offset, timeout }, timeout * SECOND_MS + timing.graceMs, signal);
      intake.greet(signal);
      if (updates.length > 0 && !(await health.stores(() => intake.commit(updates)))) {
        await pause(retryMs(undefined, ++failures), signal);
        continue;
      }
      // The turns that these began go first: their requests matter more than the next poll's.
      if (updates.length > 0) await pause(1);
      // An empty answer shows that all is confirmed. Ids restart at random after a quiet week.
      const last = updates.at(-1);
      offset = last && last.update_id + 1;
      // The newer poll always wins, so one success does not show that a rival has gone.
      if (performance.now() < contestedUntil) continue;
      health.report(undefined);
      failures = 0;
    } catch (error) {
      if (signal.aborted) break;
      if (isRefusal(error, WEBHOOK_ACTIVE) && (await removeOwnWebhook(api, host, signal).catch(() => false))) continue;
      if (isRefusal(error, RIVAL)) contestedUntil = performance.now() + timing.holdSeconds * SECOND_MS;
      health.report(explain(error));
      await pause(retryMs(error, ++failures), signal);
    }
  }
}

async function getUpdates(
  api: Api,
  position: { offset?: number; timeout: number },
  limitMs: number,
  signal: AbortSignal,
) {
  const request = new AbortController();
  const abort = () => request.abort();
  const deadline = setTimeout(abort, limitMs);
  signal.addEventListener('abort', abort);
  try {
    const parameters = { ...position, allowed_updates: ALLOWED_UPDATES };
    return Updates.parse(await api.getUpdates(parameters, request.signal as GrammySignal));
  } catch (error) {
    throw request.signal.aborted ? new Error('a poll stalled and was started again.') : error;
  } finally {
    clearTimeout(deadline);
    signal.removeEventListener('abort', abort);
  }
}
