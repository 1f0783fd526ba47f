// Keeps the bot inside Telegram's flood limits. Finals wait their turn, and previews get only what is left over.
import { pause, SECOND_MS } from '../../base/clock.ts';
import { DeliveryError } from '../adapter.ts';
import { RateLimit } from '../rate-limit.ts';
import { isGroup } from './address.ts';

/** How many calls of each limit a preview must leave unused. A turn's first signs of life go before later updates. */
const RESERVE = {
  first: { bot: 12, chat: 1, group: 3 },
  later: { bot: 20, chat: 1, group: 5 },
};

export class Pace {
  /** Aborts when the bot passes to another gateway, which will send whatever is still waiting here. */
  tenure: AbortSignal | undefined;
  readonly #bot = new RateLimit({ calls: 30, perMs: 1050 });
  readonly #chats = new RateLimit({ calls: 3, perMs: 3 * SECOND_MS });
  readonly #groups = new RateLimit({ calls: 20, perMs: 62 * SECOND_MS });
  /** A 429 binds all the topics of its chat. */
  readonly #quietUntil = new Map<number, number>();

  /** Waits until a message may be sent or edited. A long wait is thrown, so that the outbox keeps it. */
  async takeMessage(chatId: number): Promise<void> {
    const key = String(chatId);
    const retryAfterMs = Math.ceil(Math.max(this.#quietMs(chatId), this.#groups.waitMs(key)));
    if (retryAfterMs > 0) throw new DeliveryError('this chat is at its rate limit', { kind: 'limited', retryAfterMs });
    if (isGroup(chatId)) this.#groups.book(key);
    await this.#wait(this.#chats.book(key));
    await this.takeCall();
  }

  /** For what counts only towards the limit of the bot as a whole. */
  takeCall(): Promise<void> {
    return this.#wait(this.#bot.book());
  }

  /** Books a preview, if there is room to spare. Drafts and chat actions are not messages. */
  spare(chatId: number, rank: keyof typeof RESERVE, { isMessage }: { isMessage: boolean }): boolean {
    const key = String(chatId);
    const { bot, chat, group } = RESERVE[rank];
    if (this.#quietMs(chatId) > 0 || this.#bot.room() <= bot) return false;
    if (isMessage) {
      if (this.#chats.room(key) <= chat || this.#groups.room(key) <= group) return false;
      this.#chats.book(key);
      if (isGroup(chatId)) this.#groups.book(key);
    }
    this.#bot.book();
    return true;
  }

  silence(chatId: number, forMs: number): void {
    for (const id of this.#quietUntil.keys()) if (this.#quietMs(id) <= 0) this.#quietUntil.delete(id);
    this.#quietUntil.set(chatId, performance.now() + forMs);
  }

  async #wait(ms: number): Promise<void> {
    if (ms <= 0) return;
    const { tenure } = this;
    await pause(ms, tenure);
    if (tenure?.aborted) throw new DeliveryError('the bot is being handed over', { kind: 'limited', retryAfterMs: 0 });
  }

  #quietMs(chatId: number): number {
    return (this.#quietUntil.get(chatId) ?? 0) - performance.now();
  }
}
