// Wake-ups. They carry no state of their own: a lost one only delays work until the next sweep.
import { z } from 'zod';
import type { Database, Tx } from '../db/database.ts';
import { notify, secretChannel } from '../db/queries/notify.ts';
import { AttemptRef } from '../protocol/frames.ts';
import { newId } from '../protocol/ids.ts';
import { Listeners } from './listeners.ts';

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
  /** Another process has this worker's token. Whoever has its link says `alive` if that still answers. */
  z.object({ type: z.literal('probe'), workerId: z.string() }),
  z.object({ type: z.literal('alive'), workerId: z.string() }),
  /** A bot's lease is free. */
  z.object({ type: z.literal('handover') }),
  /** This gateway hears the others again, and has not heard what they signalled meanwhile. */
  z.object({ type: z.literal('missed') }),
  /** Look for anything that a signal might have announced. */
  z.object({ type: z.literal('sweep') }),
]);
export type Signal = z.infer<typeof Signal>;

const Envelope = z.object({ from: z.string(), signal: Signal });

export class Signals {
  readonly #db: Database;
  readonly #process = newId('run');
  readonly #byType = new Listeners<Signal>();
  readonly #byConversation = new Listeners<void>();
  #channel: string | undefined;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Returns the channel's name. */
  async listenToOtherGateways(): Promise<string> {
    const onPayload = (payload: string) => {
      const envelope = Envelope.safeParse(JSON.parse(payload)).data;
      if (envelope && envelope.from !== this.#process) this.emit(envelope.signal);
    };
    this.#channel = await this.#db.query(secretChannel);
    await this.#db.listen(this.#channel, onPayload, () => this.emit({ type: 'missed' }));
    return this.#channel;
  }

  on<Type extends Signal['type']>(type: Type, until: AbortSignal, handle: (signal: Signal & { type: Type }) => void) {
    this.#byType.add(type, until, (signal) => handle(signal as Signal & { type: Type }));
  }

  /** The `posted` signals of one conversation. */
  onPosted(conversationId: string, until: AbortSignal, handle: () => void): void {
    this.#byConversation.add(conversationId, until, handle);
  }

  /** Wakes this gateway. Call it after the commit. */
  emit(signal: Signal): void {
    this.#byType.tell(signal.type, signal);
    if (signal.type === 'posted') this.#byConversation.tell(signal.conversationId);
  }

  /** Wakes the other gateways, if the transaction commits. */
  async broadcast(tx: Tx, ...signals: Signal[]): Promise<void> {
    if (!this.#channel || signals.length === 0) return;
    await notify(
      tx,
      this.#channel,
      signals.map((signal) => JSON.stringify({ from: this.#process, signal })),
    );
  }
}
