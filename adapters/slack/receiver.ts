import type { App, Receiver } from '@slack/bolt';
import type { Commit } from '../adapter.ts';

/**
 * Bolt acknowledges an event before any listener has run, so it is handed an `ack` that does nothing. The socket and
 * the webhook acknowledge for themselves, once `commit` has resolved.
 */
export class CommitFirstReceiver implements Receiver {
  #app: App | undefined;

  init(app: App): void {
    this.#app = app;
  }

  /** Resolves when every listener has finished, and rejects if one of them failed. */
  readonly commit: Commit = async (body) => {
    await this.#app?.processEvent({ body, ack: async () => {} });
  };

  // The gateway's lease decides when the socket runs, and its own server takes the HTTP requests.
  async start(): Promise<void> {}
  async stop(): Promise<void> {}
}
