// Wake-ups. They carry no state of their own: a lost one only delays work until the next sweep.
import { z } from 'zod';
import { type Database, notify, type Tx } from '../db/database.ts';
import { AttemptRef } from '../protocol/frames.ts';
import { newId } from '../protocol/ids.ts';

const CHANNEL = 'patchbay';

const Signal = z.discriminatedUnion('type', [
  z.object({ type: z.literal('posted'), conversationId: z.string() }),
  /** A turn is waiting for a worker that the signalling gateway could not give it. */
  z.object({ type: z.literal('queued') }),
  /** A stored message is not whole yet. */
  z.object({ type: z.literal('gathering') }),
  /** A job may be due sooner than any was. */
  z.object({ type: z.literal('scheduled') }),
  z.object({ type: z.literal('settings'), kind: z.string() }),
  z.object({ type: z.literal('errand'), workerId: z.string() }),
  /** A running attempt has new messages, or a new mode or model. */
  z.object({ type: z.literal('steered'), workerId: z.string(), ref: AttemptRef }),
  z.object({ type: z.literal('released'), workerId: z.string(), ref: AttemptRef }),
  /** The worker's link is now `linkId`, or with null, the worker is revoked. */
  z.object({ type: z.literal('relinked'), workerId: z.string(), linkId: z.string().nullable() }),
  /** Something that a console shows was changed through the API. */
  z.object({ type: z.literal('changed'), topic: z.string(), sessionId: z.string().optional() }),
  /** An admin has changed the worker's labels, repos, owner or draining. */
  z.object({ type: z.literal('worker'), workerId: z.string() }),
  /** Look for anything that a signal might have announced. */
  z.object({ type: z.literal('sweep') }),
]);
export type Signal = z.infer<typeof Signal>;
type Listener = (signal: Signal) => void;

const Envelope = z.object({ from: z.string(), signal: Signal });

export class Signals {
  readonly #db: Database;
  readonly #process = newId('run');
  readonly #listeners = new Set<Listener>();

  constructor(db: Database) {
    this.#db = db;
  }

  async listenToOtherGateways(): Promise<void> {
    const onPayload = (payload: string) => {
      const envelope = Envelope.safeParse(JSON.parse(payload)).data;
      if (envelope && envelope.from !== this.#process) this.emit(envelope.signal);
    };
    await this.#db.listen(CHANNEL, onPayload, () => this.emit({ type: 'sweep' }));
  }

  on<Type extends Signal['type']>(type: Type, until: AbortSignal, handle: (signal: Signal & { type: Type }) => void) {
    const listener: Listener = (signal) => {
      if (signal.type === type) handle(signal as Signal & { type: Type });
    };
    if (until.aborted) return;
    this.#listeners.add(listener);
    until.addEventListener('abort', () => this.#listeners.delete(listener), { once: true });
  }

  /** Wakes this gateway. Call it after the commit. */
  emit(signal: Signal): void {
    for (const listener of this.#listeners) listener(signal);
  }

  /** Wakes the other gateways, if the transaction commits. */
  async broadcast(tx: Tx, signal: Signal): Promise<void> {
    if (this.#db.shared) await notify(tx, CHANNEL, JSON.stringify({ from: this.#process, signal }));
  }
}
