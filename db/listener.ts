// LISTEN on a connection of its own. One that has gone silent looks just like a quiet one, so it is asked again and again.
import type postgres from 'postgres';
import { pause, SECOND_MS } from '../base/clock.ts';
import { codeOf, type Logger, messageOf } from '../base/log.ts';

const CHECK_MS = 2 * SECOND_MS;
const RETRY_MS = SECOND_MS / 4;
/** In seconds. */
const PATIENCE = { query_timeout: 3, cancel_timeout: 2, connect_timeout: 3 };

export type Connect = (options: postgres.Options<Record<never, never>>) => postgres.Sql;

interface Channel {
  onPayload(payload: string): void;
  onResume(): void;
}

export class Listener {
  readonly #sql: postgres.Sql;
  readonly #log: Logger | undefined;
  readonly #onSilence: () => void;
  readonly #channels = new Map<string, Channel>();
  #alarm = new AbortController();
  #watching: Promise<void> | undefined;
  #lost = false;
  #closed = false;

  /** `onSilence` fires when the server neither answers nor hangs up. */
  constructor(connect: Connect, log: Logger | undefined, onSilence: () => void) {
    this.#log = log;
    this.#onSilence = onSilence;
    this.#sql = connect({
      ...PATIENCE,
      max: 1,
      max_lifetime: null,
      onnotify: (channel, payload) => {
        try {
          this.#channels.get(channel)?.onPayload(payload);
        } catch (err) {
          log?.error({ err }, 'Could not act on a notification');
        }
      },
      onclose: () => {
        this.#lost = true;
        this.#alarm.abort();
      },
    });
  }

  async listen(name: string, channel: Channel): Promise<void> {
    this.#channels.set(name, channel);
    await this.#listenToAll();
    this.#watching ??= this.#watch();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#alarm.abort();
    await this.#sql.end({ timeout: 0 });
    await this.#watching;
  }

  async #listenToAll(): Promise<void> {
    for (const name of this.#channels.keys()) await this.#sql`listen ${this.#sql(name)}`;
  }

  async #watch(): Promise<void> {
    let isDown = false;
    while (!this.#closed) {
      this.#alarm = new AbortController();
      await pause(this.#lost ? RETRY_MS : CHECK_MS, this.#alarm.signal);
      const wasLost = this.#lost;
      this.#lost = false;
      try {
        await this.#listenToAll();
      } catch (error) {
        if (this.#closed) return;
        if (!isDown) this.#log?.error(`Lost touch with PostgreSQL: ${messageOf(error)}. I keep trying.`);
        isDown = this.#lost = true;
        if (codeOf(error)?.endsWith('_TIMEOUT')) this.#onSilence();
        continue;
      }
      if (isDown) this.#log?.info('In touch with PostgreSQL again');
      isDown = false;
      if (wasLost) for (const { onResume } of this.#channels.values()) onResume();
    }
  }
}
