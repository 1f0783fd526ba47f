// Telegram calls us. Every gateway answers, and the one that listens keeps the webhook registered.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { Api } from 'grammy';
import { pause, SECOND_MS } from '../../base/clock.ts';
import type { AdapterHost, Commit } from '../adapter.ts';
import type { GrammySignal } from './errors.ts';
import { explain, retryMs } from './health.ts';
import { ALLOWED_UPDATES, AnyUpdate } from './inbound.ts';
import type { Listening } from './intake.ts';

const PATH = '/telegram/webhook';

const digest = (text: string) => createHash('sha256').update(text).digest();
const reply = (status: number, words = '') => new Response(words, { status });

export class Webhook {
  readonly path = PATH;
  readonly #listening: Listening;
  readonly #url: string;
  readonly #secret: string;
  readonly #commit: Commit;
  #listens = false;
  #lastCommit: Promise<unknown> = Promise.resolve();
  #lastStoredAt = 0;

  constructor(listening: Listening, url: string, secret: string) {
    this.#listening = listening;
    this.#url = new URL(url).pathname === '/' ? new URL(PATH, url).href : url;
    this.#secret = secret;
    this.#commit = listening.host.atListener((update) => this.#store(update));
  }

  async handle(request: Request): Promise<Response> {
    const secret = request.headers.get('x-telegram-bot-api-secret-token') ?? '';
    if (!timingSafeEqual(digest(secret), digest(this.#secret))) return reply(401, 'The secret token is wrong.');
    const update = AnyUpdate.safeParse(await request.json().catch(() => undefined)).data;
    if (!update) return reply(400, 'That is not an update.');

    return this.#commit(update).then(
      () => reply(200),
      () => reply(503, 'The update was not stored.'),
    );
  }

  async #store(update: unknown): Promise<void> {
    const { intake, health } = this.#listening;
    // Telegram moves on if we are slow to answer, and the next update must not overtake this one.
    const commit = this.#lastCommit.then(() => health.stores(() => intake.commit([update])));
    this.#lastCommit = commit;
    const isStored = await commit;
    // Nothing else would clear the trouble of a gateway that does not listen, and it would stay unready.
    if (isStored || !this.#listens) health.report(undefined);
    if (!isStored) throw new Error('The update was not stored');
    this.#lastStoredAt = Date.now();
  }

  /** It stays registered afterwards, so that Telegram keeps trying while we are down. */
  async keepRegistered(signal: AbortSignal): Promise<void> {
    const { api, intake, health, timing } = this.#listening;
    let registeredAt: number | undefined;
    let failures = 0;
    this.#listens = true;
    while (!signal.aborted) {
      try {
        if (!registeredAt) {
          registeredAt = await this.#register(signal);
          intake.greet(signal);
        }
        const info = await api.getWebhookInfo(signal as GrammySignal);
        if (info.url !== this.#url) {
          registeredAt = undefined;
          throw new Error(
            'another program has changed this bot’s webhook. Stop it, or give Patchbay a bot of its own.',
          );
        }
        // Telegram remembers its last error for ever, so that counts only while updates wait behind it.
        const failedAt = ((info.last_error_date ?? 0) + 1) * SECOND_MS;
        const isFailing = info.pending_update_count > 0 && failedAt > Math.max(registeredAt, this.#lastStoredAt);
        const advice = 'Check TELEGRAM_WEBHOOK_URL and what serves it.';
        health.report(
          isFailing ? `Telegram cannot reach the webhook (${info.last_error_message}). ${advice}` : undefined,
        );
        failures = 0;
        await pause(timing.holdSeconds * SECOND_MS, signal);
      } catch (error) {
        if (signal.aborted) break;
        health.report(explain(error));
        await pause(retryMs(error, ++failures), signal);
      }
    }
    this.#listens = false;
  }

  /** Returns when it began. */
  async #register(signal: AbortSignal): Promise<number> {
    const { api, host } = this.#listening;
    const beganAt = Date.now();
    await host.remember(this.#url);
    // Over one connection, updates come in order.
    const options = { secret_token: this.#secret, max_connections: 1, allowed_updates: ALLOWED_UPDATES };
    await api.setWebhook(this.#url, options, signal as GrammySignal);
    return beganAt;
  }
}

/** For a return to polling. Another program's webhook is left alone. Returns whether there was one of ours. */
export async function removeOwnWebhook(api: Api, host: AdapterHost, signal: AbortSignal): Promise<boolean> {
  const [ours, { url }] = await Promise.all([host.recall(), api.getWebhookInfo(signal as GrammySignal)]);
  return Boolean(url) && url === ours && api.deleteWebhook({}, signal as GrammySignal);
}
