// The other gateways on this database, and a line to all of them. It runs over NOTIFY, so they need no addresses.
import { EventEmitter } from 'node:events';
import { every, SECOND_MS } from '../../base/clock.ts';
import { notify } from '../../db/queries/notify.ts';
import { newId } from '../../protocol/ids.ts';
import type { Context } from '../context.ts';
import { type Body, Message, partJoiner, toParts } from './messages.ts';

const BEAT_MS = 5 * SECOND_MS;
const SILENCE_MS = 3 * BEAT_MS;

export interface Peer {
  /** The last of its messages that we heard, and the last of ours that it had heard by then. */
  seq: number;
  heardOurs: number;
  heardAt: number;
}

interface Events {
  message: [Body, Peer];
  /** It has left, or begins afresh as a new `Peer`. */
  gone: [Peer];
  /** Some gateway, perhaps this one, has begun afresh. The others must be told everything. */
  afresh: [];
}

export class Peers extends EventEmitter<Events> {
  readonly #context: Context;
  readonly #channel: string;
  readonly #id = newId('run');
  readonly #known = new Map<string, Peer>();
  #seq = 0;
  #hasTwin = false;

  constructor(context: Context, channel: string) {
    super();
    this.#context = context;
    this.#channel = channel;
  }

  get all(): Peer[] {
    return [...this.#known.values()];
  }

  get any(): boolean {
    return this.#known.size > 0;
  }

  /** Who holds our leases: the home, unless a copy of it is running too, which would then hold them as well. */
  get leaseHolder(): string {
    return this.#hasTwin ? this.#id : this.#context.id;
  }

  /** The number of the message that was sent last. */
  get seq(): number {
    return this.#seq;
  }

  async join(): Promise<void> {
    const { db, closing } = this.#context;
    const joined = partJoiner(this.#id);
    const onPart = (part: string) => {
      const whole = joined(part);
      if (whole) this.#receive(whole.from, Message.parse(JSON.parse(whole.text)));
    };
    await db.listen(this.#channel, onPart, () => void this.#sayHello());
    await this.#sayHello();
    void every(BEAT_MS, closing, async () => {
      for (const [id, { heardAt }] of this.#known) if (performance.now() - heardAt > SILENCE_MS) this.#forget(id);
      await this.send({ type: 'beat' });
    });
  }

  /** Never fails: the others notice a lost message at the next one. */
  async send(body: Body): Promise<void> {
    const { db, log, id: gatewayId } = this.#context;
    const heard = Object.fromEntries([...this.#known].map(([id, { seq }]) => [id, seq]));
    const parts = toParts(this.#id, JSON.stringify({ gatewayId, seq: ++this.#seq, heard, body } satisfies Message));
    await db
      .urgently((tx) => notify(tx, this.#channel, parts))
      .catch((err) => log.debug({ err }, 'Could not reach the other gateways'));
  }

  #sayHello(): Promise<void> {
    const sent = this.send({ type: 'hello' });
    this.emit('afresh');
    return sent;
  }

  #receive(from: string, { gatewayId, seq, heard, body }: Message): void {
    if (gatewayId === this.#context.id && !this.#hasTwin) {
      this.#hasTwin = true;
      this.#context.log.error(
        'Another gateway has a copy of this home. Delete gateway-id from one home, and restart it.',
      );
    }
    const isInStep = this.#known.get(from)?.seq === seq - 1;
    if (!isInStep || body.type === 'hello' || body.type === 'goodbye') this.#forget(from);
    if (body.type === 'goodbye') return;
    const news = { seq, heardOurs: heard[this.#id] ?? 0, heardAt: performance.now() };
    const peer = Object.assign(this.#known.get(from) ?? {}, news);
    this.#known.set(from, peer);
    if (!isInStep) void this.#sayHello();
    else if (body.type === 'hello') this.emit('afresh');
    this.emit('message', body, peer);
  }

  #forget(id: string): void {
    const peer = this.#known.get(id);
    this.#known.delete(id);
    if (peer) this.emit('gone', peer);
  }
}
