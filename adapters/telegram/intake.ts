// Hands updates to the gateway, however they came.
import type { Api } from 'grammy';
import { addressOf } from '../../protocol/ids.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { AdapterHost } from '../adapter.ts';
import { type GrammySignal, toDeliveryError } from './errors.ts';
import type { Health, ListenTiming } from './health.ts';
import { type Arrival, isFromGroup, readMove, readUpdate, Update } from './inbound.ts';
import type { Previews } from './previews.ts';
import { Runs } from './runs.ts';

/** What polling and the webhook both work with. */
export interface Listening {
  api: Api;
  host: AdapterHost;
  intake: Intake;
  health: Health;
  timing: ListenTiming;
}

const MENU = { commands: 100, name: /^[a-z0-9_]{1,32}$/, descriptionChars: 256 };

export class Intake {
  readonly #api: Api;
  readonly #host: AdapterHost;
  readonly #previews: Previews;
  readonly #botId: number;
  readonly #runs = new Runs();
  #username: string | undefined;
  #greeted = false;

  constructor(api: Api, host: AdapterHost, previews: Previews) {
    this.#api = api;
    this.#host = host;
    this.#previews = previews;
    this.#botId = Number.parseInt(api.token, 10);
  }

  /** Once Telegram has answered: names the bot in the log and sets its menu, while updates flow. */
  greet(signal: AbortSignal): void {
    if (this.#greeted) return;
    this.#greeted = true;
    const { log, commands } = this.#host;
    void this.#learnName(signal).then(
      (name) => log.info(`Receiving from Telegram as @${name}`),
      () => signal.aborted || log.info('Receiving from Telegram'),
    );
    const menu = commands
      .filter(({ name }) => MENU.name.test(name))
      .slice(0, MENU.commands)
      .map(({ name, summary }) => ({ command: name, description: shorten(summary, MENU.descriptionChars) }));
    this.#api.setMyCommands(menu, {}, signal as GrammySignal).catch((error) => {
      if (!signal.aborted) log.warn(`Could not set Telegram's command menu: ${toDeliveryError(error).message}`);
    });
  }

  async commit(raw: unknown[]): Promise<void> {
    const updates = raw.flatMap((update) => Update.safeParse(update).data ?? []);
    // Only a group needs the name, so a DM never waits for it.
    const username = updates.some(isFromGroup) ? await this.#learnName() : (this.#username ?? '');
    const bot = { id: this.#botId, username, commands: this.#host.commands };
    let arrivals: Arrival[] = [];
    for (const update of updates) {
      const move = readMove(update);
      if (move) {
        await this.#store(arrivals);
        arrivals = [];
        await this.#host.moved(move.from, move.to);
      }
      const stop = update.stopped_message_generation;
      // In a topic, Telegram may name the bot itself in place of the person's chat.
      if (stop?.chat.id === bot.id) {
        const id = this.#previews.chatShowing(stop.draft_id);
        if (!id) continue;
        stop.chat = { id, type: 'private' };
      }
      const arrival = readUpdate(update, bot);
      if (arrival) arrivals.push(arrival);
    }
    await this.#store(arrivals);
  }

  async #learnName(signal?: AbortSignal): Promise<string> {
    this.#username ??= (await this.#api.getMe(signal as GrammySignal)).username;
    return this.#username;
  }

  async #store(batch: Arrival[]): Promise<void> {
    if (batch.length === 0) return;
    const arrivals = this.#runs.link(batch);
    for (const { incoming } of batch)
      if (incoming.type === 'message') this.#previews.bury(addressOf(incoming.conversationId));
    const receipts = await this.#host.receive(arrivals.map(({ incoming }) => incoming));
    for (const [index, { callbackId }] of arrivals.entries()) {
      if (!callbackId) continue;
      const words = receipts[index]?.privately;
      const answer = words ? { text: shorten(words, 200), show_alert: receipts[index]?.outcome === 'refused' } : {};
      // It fails for a click made while we were down, and the click counts all the same.
      this.#api.answerCallbackQuery(callbackId, answer).catch(() => {});
    }
  }
}
