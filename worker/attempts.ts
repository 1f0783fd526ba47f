// A worker's attempts, one for each session at most, and what the gateway's frames mean for them.
import type { Ask } from '../protocol/ask.ts';
import { type AttemptRef, type Dispatch, type GatewayFrame, sameAttempt } from '../protocol/frames.ts';
import { Attempt, type AttemptParts } from './attempt.ts';

const PARK: Ask = { kind: 'continue', reason: 'The worker is stopping.', parked: true };

const isLater = (a: AttemptRef, b: AttemptRef) => (a.turn - b.turn || a.attempt - b.attempt) > 0;

export class Attempts {
  readonly #parts: AttemptParts;
  readonly #bySession = new Map<string, Attempt>();
  #parking: Ask | undefined;

  constructor(parts: AttemptParts) {
    this.#parts = parts;
  }

  /** Counts those that are revoked and have yet to end. */
  get size(): number {
    return this.#bySession.size;
  }

  get live(): Attempt[] {
    return [...this.#bySession.values()].filter(({ revoked }) => !revoked);
  }

  receive(frame: GatewayFrame): void {
    if (frame.type === 'dispatch') this.#begin(frame);
    else if (frame.type === 'ack') this.#find(frame.ref)?.acknowledge(frame.seq, frame.halt ?? this.#parking);
    else if (frame.type === 'steer') this.#find(frame.ref)?.steer(frame.input);
    else if (frame.type === 'rebrief') this.#find(frame.ref)?.rebrief(frame);
    else if (frame.type === 'revoke') this.#find(frame.ref)?.revoke();
    else if (frame.type === 'welcome') {
      for (const attempt of this.live) {
        const cursor = frame.cursors.find(({ ref }) => sameAttempt(ref, attempt.dispatch.ref));
        if (cursor) attempt.relinked(cursor.seq, cursor.halt ?? this.#parking);
        else attempt.revoke();
      }
    }
  }

  park(): void {
    this.#parking = PARK;
  }

  revokeAll(): void {
    for (const attempt of this.live) attempt.revoke();
  }

  async allFinished(): Promise<void> {
    while (this.size > 0) await Promise.all([...this.#bySession.values()].map(({ finished }) => finished));
  }

  #begin(dispatch: Dispatch): void {
    const { sessionId } = dispatch.ref;
    const previous = this.#bySession.get(sessionId);
    if (previous && !previous.revoked && !isLater(dispatch.ref, previous.dispatch.ref)) return;
    const attempt = new Attempt(dispatch, this.#parts, previous);
    this.#bySession.set(sessionId, attempt);
    void attempt.finished.then(() => this.#bySession.get(sessionId) === attempt && this.#bySession.delete(sessionId));
  }

  #find(ref: AttemptRef): Attempt | undefined {
    const attempt = this.#bySession.get(ref.sessionId);
    return sameAttempt(ref, attempt?.dispatch.ref) ? attempt : undefined;
  }
}
