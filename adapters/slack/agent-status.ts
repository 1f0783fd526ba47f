// Slack's own sign that an agent is at work in a thread, which comes with a stop control.
import type { WebClient } from '@slack/web-api';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import { retryWaitMs } from '../adapter.ts';
import { RateLimit } from '../rate-limit.ts';
import { isUnsupported, toDeliveryError } from './errors.ts';
import { addressFor, type Thread } from './thread.ts';

const RATE = { calls: 50, perMs: MINUTE_MS };
/** Slack drops the sign after an hour. */
const RENEW_MS = 50 * MINUTE_MS;
const RETRY = { firstMs: SECOND_MS, maxMs: MINUTE_MS, tries: 8 };

interface Sign {
  setAt: number;
  call: Promise<void>;
  failed?: boolean;
}

export class AgentStatus {
  readonly #client: WebClient;
  readonly #rate = new RateLimit(RATE);
  readonly #signs = new Map<string, Sign>();
  #offUntil = 0;

  constructor(client: WebClient) {
    this.#client = client;
  }

  /** Puts the sign up in the background, if there will be room to take it down too. Returns whether it is up. */
  begin(thread: Thread, { again = false } = {}): boolean {
    const now = Date.now();
    for (const [address, { setAt }] of this.#signs) if (now - setAt > RENEW_MS) this.#signs.delete(address);
    const known = this.#signs.get(addressFor(thread));
    if (known && !again) return !known.failed;
    if (now < this.#offUntil || this.#rate.room() - this.#signs.size < 2) return false;
    const sign: Sign = {
      setAt: now,
      call: this.#set(thread, 'processing').catch(() => {
        sign.failed = true;
      }),
    };
    this.#signs.set(addressFor(thread), sign);
    return true;
  }

  /** Never fails. After the first try it goes on in the background, unless new work has begun in the thread. */
  async end(thread: Thread, tries = 1): Promise<void> {
    await this.#signs.get(addressFor(thread))?.call;
    this.#signs.delete(addressFor(thread));
    if (Date.now() < this.#offUntil) return;
    await this.#set(thread, 'active').catch((error) => {
      const { failure } = toDeliveryError(error);
      if (failure.kind === 'refused' || tries >= RETRY.tries) return;
      const waitMs = retryWaitMs(failure, tries, RETRY);
      setTimeout(() => this.#signs.has(addressFor(thread)) || this.end(thread, tries + 1), waitMs).unref();
    });
  }

  async #set({ channel, thread_ts }: Thread, status: 'processing' | 'active'): Promise<void> {
    this.#rate.book();
    await this.#client.agents.sessions.setStatus({ channel_id: channel, thread_ts, status }).catch((error) => {
      if (isUnsupported(error)) this.#offUntil = Date.now() + HOUR_MS;
      throw error;
    });
  }
}
