import type { Attachment, Live } from '../../protocol/chat.ts';
import type { Adapter, AdapterHost, Delivery, Opening, PreviewPace, PreviewSlot } from '../adapter.ts';
import { Client } from './client.ts';
import type { TelegramConfig } from './config.ts';
import { download } from './files.ts';
import { Health, LISTEN_TIMING } from './health.ts';
import { Intake, type Listening } from './intake.ts';
import { poll } from './poller.ts';
import { Previews } from './previews.ts';
import { renderMessage, type TelegramPart } from './render.ts';
import { Sender } from './sender.ts';
import { Webhook } from './webhook.ts';

export class TelegramAdapter implements Adapter<TelegramPart> {
  readonly platform = 'telegram';
  readonly render = renderMessage;
  readonly webhook: Webhook | undefined;
  readonly #client: Client;
  readonly #previews: Previews;
  readonly #sender: Sender;
  readonly #listening: Listening;

  constructor(config: TelegramConfig, host: AdapterHost, timing = LISTEN_TIMING) {
    const { botToken = '', apiRoot, webhookUrl, webhookSecret } = config;
    this.#client = new Client(botToken, apiRoot, host);
    this.#previews = new Previews(this.#client);
    this.#sender = new Sender(this.#client, this.#previews, host);
    const { api, patientApi } = this.#client;
    const intake = new Intake(api, host, this.#previews);
    const health = new Health(host.log, timing.graceMs);
    this.#listening = { api: webhookUrl ? api : patientApi, host, intake, health, timing };
    this.webhook = webhookUrl && webhookSecret ? new Webhook(this.#listening, webhookUrl, webhookSecret) : undefined;
  }

  listen(signal: AbortSignal): Promise<void> {
    this.#client.pace.tenure = signal;
    return this.#listening.health.during(() => this.webhook?.keepRegistered(signal) ?? poll(this.#listening, signal));
  }

  problem(): string | undefined {
    return this.#listening.health.problem;
  }

  download({ ref }: Attachment, signal: AbortSignal): Promise<Buffer> {
    return download(this.#client, ref, signal);
  }

  send(address: string, part: TelegramPart, { preview }: Delivery): Promise<string> {
    return this.#sender.send(address, part, preview);
  }

  openThread(beside: string, { title }: Opening): Promise<string | undefined> {
    return this.#sender.openTopic(beside, title);
  }

  edit(address: string, messageRef: string, part: TelegramPart): Promise<void> {
    return this.#sender.edit(address, messageRef, part);
  }

  preview(address: string, live: Live, slot: PreviewSlot): Promise<PreviewPace> {
    return this.#previews.show(address, live, slot);
  }
}
