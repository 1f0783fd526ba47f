import { SECOND_MS } from '../../base/clock.ts';
import type { Logger } from '../../base/log.ts';
import { retryWaitMs } from '../adapter.ts';
import { BAD_TOKEN, errorCodeOf, toDeliveryError } from './errors.ts';

const RETRY = { firstMs: 250, maxMs: 15 * SECOND_MS };

/** The state of something that depends on one token. Each change is logged once. */
export class Health {
  problem: string | undefined;
  readonly #log: Logger;
  readonly #tokenAdvice: string;
  #failures = 0;

  constructor(log: Logger, tokenAdvice: string) {
    this.#log = log;
    this.#tokenAdvice = tokenAdvice;
  }

  worked(): void {
    if (this.problem) this.#log.info('Slack is working again');
    this.problem = undefined;
    this.#failures = 0;
  }

  /** Returns how long to wait before trying again. */
  failed(error: unknown): number {
    const { message, failure } = toDeliveryError(error);
    const problem = BAD_TOKEN.includes(errorCodeOf(error) ?? '') ? `${message}. ${this.#tokenAdvice}` : message;
    if (problem !== this.problem) this.#log.warn(`Slack is not working: ${problem}`);
    this.problem = problem;
    return retryWaitMs(failure, ++this.#failures, RETRY);
  }
}
