// Socket Mode with a reconnect loop of our own: the SDK's overlaps sockets, and ends the process on a bad token.
import { SocketModeClient } from '@slack/socket-mode';
import { MINUTE_MS, pause, unlessAborted } from '../../base/clock.ts';
import type { Logger } from '../../base/log.ts';
import type { Commit } from '../adapter.ts';
import { RateLimit } from '../rate-limit.ts';
import { clientOptions, SILENT, type Timing } from './client.ts';
import { Health } from './health.ts';

/** Keeps a socket that Slack closes as soon as it opens from becoming a busy loop. */
const CONNECT_RATE = { calls: 20, perMs: MINUTE_MS };
const ADVICE =
  'Set SLACK_APP_TOKEN to an app-level token with the scope connections:write, from the app’s Basic Information page.';

interface SocketOptions {
  appToken: string;
  apiUrl: string;
  timing: Timing;
  log: Logger;
  commit: Commit;
  onOpen(): void;
}

export class Socket {
  readonly #health: Health;
  readonly #options: SocketOptions;
  readonly #connects = new RateLimit(CONNECT_RATE);
  /** Unset while a socket is open, and when none is wanted. */
  #closedAt: number | undefined;

  constructor(options: SocketOptions) {
    this.#options = options;
    this.#health = new Health(options.log, ADVICE);
  }

  get isOpen(): boolean {
    return this.#closedAt === undefined;
  }

  get problem(): string | undefined {
    const isOverdue = this.#closedAt !== undefined && Date.now() - this.#closedAt > this.#options.timing.hastyCallMs;
    return this.#health.problem ?? (isOverdue ? 'Slack’s socket is not open. I keep trying.' : undefined);
  }

  /** Each socket is closed before the next is opened. Slack sends again what was not acknowledged. */
  async run(signal: AbortSignal): Promise<void> {
    this.#closedAt = Date.now();
    while (!signal.aborted) {
      const client = this.#newClient();
      let waitMs = 0;
      try {
        await unlessAborted(this.#hold(client), signal);
      } catch (error) {
        if (!signal.aborted) waitMs = this.#health.failed(error);
      }
      this.#closedAt ??= Date.now();
      await client.disconnect();
      await pause(Math.max(waitMs, this.#connects.book()), signal);
    }
    this.#closedAt = undefined;
  }

  /** Resolves when a socket that worked has closed. */
  async #hold(client: SocketModeClient): Promise<void> {
    const closed = new Promise((resolve) => client.once('disconnected', resolve));
    const deadline = AbortSignal.timeout(this.#options.timing.callMs);
    await unlessAborted(client.start(), deadline).catch((error) => {
      throw error && error !== deadline.reason ? error : new Error('Slack’s socket did not open');
    });
    this.#health.worked();
    await closed;
  }

  #newClient(): SocketModeClient {
    const { appToken, apiUrl, timing, log, commit, onOpen } = this.#options;
    const client = new SocketModeClient({
      appToken,
      logger: SILENT,
      autoReconnectEnabled: false,
      clientPingTimeout: timing.silenceMs,
      clientOptions: clientOptions(apiUrl, timing.callMs),
    });
    client.on('connected', () => {
      this.#closedAt = undefined;
      onOpen();
    });
    return client.on('slack_event', ({ body, ack }) =>
      commit(body)
        .then(() => ack())
        .catch((err) => log.warn({ err }, 'A Slack event was not acknowledged')),
    );
  }
}
