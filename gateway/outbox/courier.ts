import type { Adapter } from '../../adapters/adapter.ts';
import { conversationsWithPending, doubtPending } from '../../db/queries/outbox.ts';
import { platformOf } from '../../protocol/ids.ts';
import type { Context } from '../context.ts';
import { Lane } from './lane.ts';

/** Does all of one platform's sending, for as long as this gateway holds that bot's lease. */
export class Courier {
  readonly #context: Context;
  readonly #adapter: Adapter;
  readonly #signal: AbortSignal;
  readonly #lanes = new Map<string, Lane>();

  constructor(context: Context, adapter: Adapter, signal: AbortSignal) {
    this.#context = context;
    this.#adapter = adapter;
    this.#signal = signal;
  }

  async start(): Promise<void> {
    const { db, signals, live, log } = this.#context;
    // Doubting them all here, once, saves marking each message as it is sent.
    await db.query((tx) => doubtPending(tx, this.#adapter.platform));
    signals.on('posted', this.#signal, ({ conversationId }) => this.#lane(conversationId)?.messagePosted());
    signals.on('sweep', this.#signal, () =>
      this.#catchUp().catch((err) => log.error({ err }, 'Could not read the outbox')),
    );
    live.follow(this.#adapter.platform, this.#signal, (conversationId) => this.#lane(conversationId)?.wake());
    await this.#catchUp();
  }

  async settled(): Promise<void> {
    await Promise.all([...this.#lanes.values()].map((lane) => lane.settled()));
  }

  async #catchUp(): Promise<void> {
    for (const id of await this.#context.db.query(conversationsWithPending)) this.#lane(id)?.messagePosted();
  }

  #lane(id: string): Lane | undefined {
    if (platformOf(id) !== this.#adapter.platform) return undefined;
    const lane =
      this.#lanes.get(id) ?? new Lane(this.#context, this.#adapter, id, this.#signal, () => this.#lanes.delete(id));
    this.#lanes.set(id, lane);
    return lane;
  }
}
