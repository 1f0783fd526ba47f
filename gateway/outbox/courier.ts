import type { Adapter } from '../../adapters/adapter.ts';
import { conversationsWithPending, doubtPending } from '../../db/queries/outbox.ts';
import { platformOf } from '../../protocol/ids.ts';
import type { Context } from '../context.ts';
import { Lane, type Tenure } from './lane.ts';

/** Does all of one platform's sending, for as long as this gateway holds that bot's lease. */
export class Courier {
  readonly #context: Context;
  readonly #adapter: Adapter;
  readonly #tenure: Tenure;
  readonly #lanes = new Map<string, Lane>();

  constructor(context: Context, adapter: Adapter, tenure: Tenure) {
    this.#context = context;
    this.#adapter = adapter;
    this.#tenure = tenure;
  }

  async start(): Promise<void> {
    const { db, signals, live, log } = this.#context;
    const { signal } = this.#tenure;
    // Doubting them all here, once, saves marking each message as it is sent.
    await db.query((tx) => doubtPending(tx, this.#adapter.platform));
    signals.on('posted', signal, ({ conversationId }) => this.#lane(conversationId)?.messagePosted());
    signals.on('sweep', signal, () => this.#catchUp().catch((err) => log.error({ err }, 'Could not read the outbox')));
    live.follow(this.#adapter.platform, signal, (conversationId) => this.#lane(conversationId)?.wake());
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
      this.#lanes.get(id) ?? new Lane(this.#context, this.#adapter, id, this.#tenure, () => this.#lanes.delete(id));
    this.#lanes.set(id, lane);
    return lane;
  }
}
