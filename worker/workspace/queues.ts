import { unlessAborted } from '../../base/clock.ts';

/** Runs the tasks that share a key one at a time, in order. */
export class Queues {
  /** Settles once all in that queue have. */
  readonly #ends = new Map<string, Promise<unknown>>();

  isBusy(key: string): boolean {
    return this.#ends.has(key);
  }

  /** `signal` ends only the wait. A task that has begun must mind it itself. */
  run<T>(key: string, task: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const before = this.#ends.get(key) ?? Promise.resolve();
    const result = (signal ? unlessAborted(before, signal) : before).then(task);
    const end: Promise<unknown> = Promise.allSettled([before, result]).then(
      () => this.#ends.get(key) === end && this.#ends.delete(key),
    );
    this.#ends.set(key, end);
    return result;
  }
}
