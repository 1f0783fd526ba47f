import type { WebClient } from '@slack/web-api';
import { z } from 'zod';
import { MINUTE_MS, pause } from '../../base/clock.ts';
import type { Logger } from '../../base/log.ts';
import { Health } from './health.ts';

const CHECK_EVERY_MS = MINUTE_MS;
const ADVICE = 'Set SLACK_BOT_TOKEN to the Bot User OAuth Token on the app’s OAuth & Permissions page.';

const Self = z.object({ user_id: z.string(), team_id: z.string(), enterprise_id: z.string().nullish() });
type Self = z.infer<typeof Self>;

/** Who the bot is, and whether its token still works. */
export class Identity {
  readonly health: Health;
  readonly #client: WebClient;
  #self: Promise<Self> | undefined;
  #probed: Promise<unknown> | undefined;
  #nextProbeAt = 0;

  constructor(client: WebClient, log: Logger) {
    this.#client = client;
    this.health = new Health(log, ADVICE);
  }

  self(): Promise<Self> {
    this.#self ??= this.#ask().catch((error) => {
      this.#self = undefined;
      throw error;
    });
    return this.#self;
  }

  /** A revoked token ends events without a word, so it is checked for as long as we listen. */
  async watch(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) await pause(await this.#check(), signal);
  }

  /** Checks the token, though no more often than `watch` would. */
  async probe(): Promise<void> {
    if (performance.now() >= this.#nextProbeAt) {
      this.#nextProbeAt = Number.POSITIVE_INFINITY;
      this.#probed = this.#check().then((waitMs) => {
        this.#nextProbeAt = performance.now() + waitMs;
      });
    }
    await this.#probed;
  }

  /** Returns how long to wait before the next check. */
  #check(): Promise<number> {
    return (this.#self ? this.#ask() : this.self()).then(
      () => {
        this.health.worked();
        return CHECK_EVERY_MS;
      },
      (error) => this.health.failed(error),
    );
  }

  async #ask(): Promise<Self> {
    return Self.parse(await this.#client.auth.test());
  }
}
