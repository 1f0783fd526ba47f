import { WebClient } from '@slack/web-api';
import { unlessAborted } from '../../base/clock.ts';
import type { Attachment, Live, Outgoing } from '../../protocol/chat.ts';
import { addressOf, platformOf } from '../../protocol/ids.ts';
import type { Adapter, AdapterHost, Delivery, Opening, PreviewPace, PreviewSlot } from '../adapter.ts';
import { styled } from '../markdown/rich-text.ts';
import { AgentStatus } from './agent-status.ts';
import { Asides } from './asides.ts';
import type { SlackPart } from './blocks.ts';
import type { CatchUp } from './catch-up.ts';
import { clientOptions, TIMING } from './client.ts';
import type { SlackConfig } from './config.ts';
import { DirectChannels } from './direct.ts';
import { download } from './downloads.ts';
import { toDeliveryError } from './errors.ts';
import { Identity } from './identity.ts';
import { Intake } from './intake.ts';
import { Messages, newRates } from './messages.ts';
import { People } from './people.ts';
import { Previews } from './previews.ts';
import { historyOf } from './quotes.ts';
import { renderMessage } from './render.ts';
import { route } from './route.ts';
import { Sender } from './sender.ts';
import { Socket } from './socket.ts';
import { Streams } from './streams.ts';
import { addressFor, isAside, isDirect, isPerson, isThread, readAddress, type Spot } from './thread.ts';
import { Webhook } from './webhook.ts';

/** Stands for the id of a message that one person alone sees, which has none. */
const ASIDE_REF = 'aside';
/** Begins the tag of the only kind of message that belongs at the top level of a channel. */
const ROOT_TAG = 'root:';

export class SlackAdapter implements Adapter<SlackPart> {
  readonly platform = 'slack';
  readonly webhook: Webhook | undefined;
  readonly #host: AdapterHost;
  readonly #client: WebClient;
  readonly #identity: Identity;
  readonly #people: People;
  readonly #directs: DirectChannels;
  readonly #asides: Asides;
  readonly #previews: Previews;
  readonly #sender: Sender;
  readonly #catchUp: CatchUp;
  readonly #socket: Socket | undefined;
  #tenure = AbortSignal.abort();

  constructor({ botToken, appToken, signingSecret, apiUrl }: SlackConfig, host: AdapterHost, timing = TIMING) {
    const { log } = host;
    const client = new WebClient(botToken, clientOptions(apiUrl, timing.callMs));
    const hasty = new WebClient(botToken, clientOptions(apiUrl, timing.hastyCallMs));
    const identity = new Identity(hasty, log);
    const people = new People(hasty, identity, timing.lookUpMs);
    const directs = new DirectChannels(hasty);
    const asides = new Asides(client, timing);
    const status = new AgentStatus(hasty);
    const rates = newRates();
    const previews = new Previews({
      messages: new Messages(hasty),
      streams: new Streams(hasty, identity),
      status,
      rates,
    });
    const intake = new Intake({ client: hasty, host, people, asides, directs });
    const { commit, catchUp } = route({ client: hasty, host, identity, intake, previews, status });

    this.#host = host;
    this.#client = client;
    this.#identity = identity;
    this.#people = people;
    this.#directs = directs;
    this.#asides = asides;
    this.#previews = previews;
    this.#sender = new Sender({ host, messages: new Messages(client), previews, status, rates });
    this.#catchUp = catchUp;
    const onOpen = () => catchUp.begin();
    this.#socket = appToken ? new Socket({ appToken, apiUrl, timing, log, commit, onOpen }) : undefined;
    this.webhook = signingSecret ? new Webhook(signingSecret, host.atListener(commit), log) : undefined;
  }

  async listen(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    this.#tenure = signal;
    // Not awaited, so that stopping never waits for a check that hangs.
    void this.#identity.watch(signal);
    const watching = this.#catchUp.watch(signal, () => !this.problem() && (this.#socket?.isOpen ?? true));
    if (!this.#socket) this.#catchUp.begin();
    await Promise.all([watching, this.#socket?.run(signal)]);
  }

  problem(): string | undefined {
    // A standby has no socket, but it does answer the webhook, which needs the token.
    if (this.#tenure.aborted) return this.webhook && this.#identity.health.problem;
    return this.#identity.health.problem ?? this.#socket?.problem;
  }

  async probe(): Promise<void> {
    if (this.#tenure.aborted && this.webhook) await this.#identity.probe();
  }

  download(attachment: Attachment, signal: AbortSignal): Promise<Buffer> {
    return delivering(() => download(this.#client, attachment, signal));
  }

  history(address: string, ts: string, signal: AbortSignal): Promise<string> {
    return delivering(async () => {
      const thread = readAddress(address);
      if (!isThread(thread)) return '';
      const { user_id } = await this.#identity.self();
      return unlessAborted(historyOf(this.#client, this.#people, user_id, thread, ts), signal);
    });
  }

  render(message: Outgoing): SlackPart[] {
    return renderMessage(message, this.#host.commands);
  }

  send(address: string, unplaced: SlackPart, delivery: Delivery): Promise<string> {
    return delivering(async () => {
      const where = readAddress(address);
      const part = placed(unplaced, address);
      if (isAside(where) && !part.file && (await this.#asides.show(where, part))) return ASIDE_REF;
      return this.#sender.send(await this.#spotAt(address), part, delivery);
    });
  }

  retractCopy(address: string, ts: string, deliveryId: string): Promise<void> {
    return delivering(async () => this.#sender.retractCopy(await this.#spotAt(address), ts, deliveryId));
  }

  openThread(beside: string, { title, ownerId = '' }: Opening, delivery: Delivery): Promise<string> {
    return delivering(async () => {
      const { channel } = await this.#spotAt(beside);
      // In a channel, replies notify only those who have written in the thread or were mentioned in it.
      const mention = !isDirect(channel) && platformOf(ownerId) === 'slack' ? addressOf(ownerId) : undefined;
      const root = { ...delivery, id: ROOT_TAG + delivery.id };
      const thread_ts = await this.#sender.send({ channel }, { body: styled('bold', title), mention }, root);
      return addressFor({ channel, thread_ts });
    });
  }

  edit(address: string, ts: string, unplaced: SlackPart): Promise<void> {
    return delivering(async () => {
      const where = readAddress(address);
      const part = placed(unplaced, address);
      if (!isAside(where) || ts !== ASIDE_REF) await this.#sender.edit(await this.#spotAt(address), ts, part);
      else if (!(await this.#asides.show(where, part, { replacing: true })))
        await this.#sender.send(await this.#spotAt(address), part, { id: ASIDE_REF, unsure: false });
    });
  }

  preview(address: string, live: Live, slot: PreviewSlot): Promise<PreviewPace> {
    return delivering(async () => {
      if (isAside(readAddress(address))) return { shown: true, waitMs: 0 };
      return this.#previews.show(await this.#spotAt(address), live, slot);
    });
  }

  /** What is for one person, and cannot be shown to them in a channel, goes to their DM. */
  async #spotAt(address: string): Promise<Spot> {
    const where = readAddress(address);
    const id = isAside(where) ? where.user : where.channel;
    return isPerson(id) ? { channel: await this.#directs.of(id) } : where;
  }
}

/** Outside a thread, where a button stands does not tell its conversation, so it carries the address. */
const placed = (part: SlackPart, address: string) => (isThread(readAddress(address)) ? part : { ...part, address });

const delivering = <Result>(call: () => Promise<Result>) =>
  call().catch((error) => Promise.reject(toDeliveryError(error)));
