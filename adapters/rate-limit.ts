import { pause } from '../base/clock.ts';

export interface Rate {
  calls: number;
  perMs: number;
}

/** A sliding window for each key: a whole window's calls may come in one burst, and no window ever holds more. */
export class RateLimit {
  readonly #rate: Rate;
  /** When each recent call went, or is booked to go. Keys are in order of last use. */
  readonly #calls = new Map<string, number[]>();

  constructor(rate: Rate) {
    this.#rate = rate;
  }

  /** How many calls could go right now. */
  room(key = ''): number {
    return this.#rate.calls - this.#recent(key).length;
  }

  /** How far off the next free moment is. */
  waitMs(key = ''): number {
    const oldest = this.#recent(key).at(-this.#rate.calls);
    return oldest === undefined ? 0 : Math.max(0, oldest + this.#rate.perMs - performance.now());
  }

  /** Books the next free moment, and returns how far off it is. */
  book(key = ''): number {
    const now = performance.now();
    const recent = this.#recent(key);
    const at = Math.max(now, (recent.at(-this.#rate.calls) ?? Number.NEGATIVE_INFINITY) + this.#rate.perMs);
    this.#calls.delete(key);
    for (const idle of this.#calls.keys()) {
      if (this.#recent(idle).length > 0) break;
      this.#calls.delete(idle);
    }
    this.#calls.set(key, [...recent, at]);
    return at - now;
  }

  /** Books a call, if it could go right now. */
  admits(key = ''): boolean {
    if (this.room(key) <= 0) return false;
    this.book(key);
    return true;
  }

  /** Takes back the last call that was booked. */
  refund(key = ''): void {
    this.#calls.get(key)?.pop();
  }

  /** Waits for a turn, first come first served. */
  async take(key = ''): Promise<void> {
    const waitMs = this.book(key);
    if (waitMs > 0) await pause(waitMs);
  }

  #recent(key: string): number[] {
    const since = performance.now() - this.#rate.perMs;
    return this.#calls.get(key)?.filter((at) => at > since) ?? [];
  }
}
