import { failureOf } from '../../adapters/adapter.ts';
import { deadline, MINUTE_MS, pause, SECOND_MS } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';

const TRIES = 3;
const TRY_MS = MINUTE_MS;
const LONGEST_WAIT_MS = 10 * SECOND_MS;
/** Each download is held in memory until it is stored. */
const AT_ONCE = 8;

export type Fetched<T> = T | { failure: string };
type Get<T> = (signal: AbortSignal) => Promise<T> | T;

export const failed = (fetched: unknown): fetched is { failure: string } =>
  typeof fetched === 'object' && fetched !== null && 'failure' in fetched;

/** Gets things from a platform, a few at a time and with a few tries each, since a turn waits for them. */
export class Fetcher {
  readonly #signal: AbortSignal;
  readonly #waiting: (() => void)[] = [];
  #running = 0;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  async fetch<T>(get: Get<T>): Promise<Fetched<T>> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#inTurn(get);
      } catch (error) {
        const failure = failureOf(error);
        const waitMs = failure.kind === 'limited' ? failure.retryAfterMs : (tries * SECOND_MS) / 2;
        const hopeless =
          failure.kind === 'refused' || tries >= TRIES || waitMs > LONGEST_WAIT_MS || this.#signal.aborted;
        if (hopeless) return { failure: messageOf(error) };
        await pause(waitMs, this.#signal);
      }
    }
  }

  async #inTurn<T>(get: Get<T>): Promise<T> {
    if (this.#running < AT_ONCE) this.#running++;
    else await new Promise<void>((go) => this.#waiting.push(go));
    try {
      return await get(deadline(TRY_MS, this.#signal));
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#running--;
    }
  }
}
