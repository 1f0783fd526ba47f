// Why Telegram cannot be heard, in words that say what to do.

import { SECOND_MS } from '../../base/clock.ts';
import { type Logger, messageOf } from '../../base/log.ts';
import { retryWaitMs } from '../adapter.ts';
import { isRefusal, toDeliveryError } from './errors.ts';

export const LISTEN_TIMING = {
  /** How long a poll is held open, and how often the webhook is checked. */
  holdSeconds: 25,
  graceMs: 10 * SECOND_MS,
};
export type ListenTiming = typeof LISTEN_TIMING;

const RETRY = { firstMs: 250, maxMs: 15 * SECOND_MS };

export const RIVAL = /other getUpdates/i;
export const WEBHOOK_ACTIVE = /webhook is active/i;

const ADVICE: [RegExp, string][] = [
  [/unauthorized|^not found/i, 'the token was refused. Set TELEGRAM_BOT_TOKEN to the one from @BotFather.'],
  [RIVAL, 'another program is polling with this token. Stop it, or give Patchbay a bot of its own.'],
  [WEBHOOK_ACTIVE, 'this bot has a webhook. Remove it with deleteWebhook, or give Patchbay a bot of its own.'],
];

export const explain = (error: unknown) =>
  ADVICE.find(([description]) => isRefusal(error, description))?.[1] ?? toDeliveryError(error).message;

export const retryMs = (error: unknown, failures: number) =>
  retryWaitMs(toDeliveryError(error).failure, failures, RETRY);

export class Health {
  readonly #log: Logger;
  readonly #slowMs: number;
  #connecting = false;
  #trouble: string | undefined;

  constructor(log: Logger, slowMs: number) {
    this.#log = log;
    this.#slowMs = slowMs;
  }

  /** A gateway that is not the one to listen has none. */
  get problem(): string | undefined {
    return this.#trouble ?? (this.#connecting ? 'still connecting.' : undefined);
  }

  async during(listen: () => Promise<void>): Promise<void> {
    this.#connecting = true;
    await listen().finally(() => {
      this.#connecting = false;
      this.#trouble = undefined;
    });
  }

  report(problem: string | undefined): void {
    this.#connecting = false;
    if (problem === this.#trouble) return;
    if (problem) this.#log.warn(`Not receiving from Telegram: ${problem}`);
    else this.#log.info('Receiving from Telegram again');
    this.#trouble = problem;
  }

  /** Returns whether the updates were stored. Nothing is heard while a commit hangs. */
  async stores(commit: () => Promise<void>): Promise<boolean> {
    const slow = setTimeout(() => this.report('the database is slow to store updates.'), this.#slowMs);
    try {
      await commit();
      return true;
    } catch (error) {
      this.report(`updates cannot be stored: ${messageOf(error)}`);
      return false;
    } finally {
      clearTimeout(slow);
    }
  }
}
