// Hands what people say and click to the gateway, in the order that it came.
import type { WebClient } from '@slack/web-api';
import type { Incoming, Receipt } from '../../protocol/chat.ts';
import { conversationId } from '../../protocol/ids.ts';
import type { AdapterHost } from '../adapter.ts';
import { plain } from '../markdown/rich-text.ts';
import type { Asides } from './asides.ts';
import { commandIn, commandSaid, isAboutWork, latestThread, slashCommandLine } from './commands.ts';
import type { DirectChannels } from './direct.ts';
import { toDeliveryError, unlessRefused } from './errors.ts';
import type { Arrival, Clicked, Said, Slashed } from './inbound.ts';
import { Lines } from './lines.ts';
import { escapeText, mentionedIn, typedText } from './markup.ts';
import type { People } from './people.ts';
import { addressFor, asideAddress, isAside, isDirect, readAddress, type Spot, type Thread } from './thread.ts';

const MAX_NAMES_PER_MESSAGE = 10;
const REDIRECTED = 'I took that to be about your latest thread, and answered there.';

interface Parts {
  client: WebClient;
  host: AdapterHost;
  people: People;
  asides: Asides;
  directs: DirectChannels;
}

export class Intake {
  readonly #parts: Parts;
  readonly #lines = new Lines();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async message(said: Said): Promise<Receipt | undefined> {
    const { thread, ts, userId, markup, quoted, attachments, unreadable } = said;
    const { channel } = thread;
    const isRoot = thread.thread_ts === ts;
    const command = commandSaid(said, this.#parts.host.commands);
    const lookUps = Promise.all([
      this.#identify(said),
      this.#namesIn(`${markup} ${quoted}`),
      isRoot && isDirect(channel) && isAboutWork(command) ? this.#latestThread(channel, ts) : undefined,
    ]);
    const incoming = lookUps.then(
      ([arrival, names, meant = thread]): Incoming => ({
        type: 'message',
        ...arrival,
        conversationId: conversationId('slack', addressFor(meant)),
        place: { id: `slack:${channel}`, private: isDirect(channel) },
        text: command ? `/${command}` : typedText(markup, names),
        addressed: said.mentioned || isDirect(channel),
        quoted: quoted && typedText(quoted, names),
        historyRef: isRoot ? undefined : ts,
        attachments,
        unreadable,
      }),
    );
    const receipt = await this.#commitInOrder(thread, incoming);
    const redirected = (await lookUps)[2] && receipt?.outcome === 'accepted';
    // An ephemeral message shows only in a thread that has replies.
    this.#whisper(isRoot ? { channel } : thread, userId, redirected ? REDIRECTED : receipt?.privately);
    return receipt;
  }

  async click(clicked: Clicked): Promise<void> {
    const { spot, address, userId, action, responseUrl } = clicked;
    const where = readAddress(address);
    if (isAside(where)) this.#parts.asides.respondAt(where, responseUrl);
    const incoming = this.#identify(clicked).then(
      (arrival): Incoming => ({ type: 'click', ...arrival, conversationId: conversationId('slack', address), action }),
    );
    this.#whisper(spot, userId, (await this.#commitInOrder(spot, incoming))?.privately);
  }

  /** A slash command is seen by its sender alone, and so is whatever comes of it. */
  async slashCommand(slashed: Slashed): Promise<void> {
    const { host, asides, directs } = this.#parts;
    const { channel, userId, markup, responseUrl } = slashed;
    const aside = { channel, user: userId };
    asides.respondAt(aside, responseUrl);
    const [arrival, names, isOurDm] = await Promise.all([
      this.#identify(slashed),
      this.#namesIn(markup),
      isDirect(channel) && directs.of(userId).then((ours) => ours === channel, unlessRefused),
    ]);
    const typed = typedText(markup, names);
    const command = slashCommandLine(typed, host.commands);
    const meant = isOurDm && isAboutWork(commandIn(typed, host.commands)) && (await this.#latestThread(channel));
    const receipt = await this.#commitInOrder(
      { channel },
      Promise.resolve({
        type: 'message',
        ...arrival,
        conversationId: conversationId('slack', meant ? addressFor(meant) : asideAddress(aside)),
        place: { id: `slack:${channel}`, private: Boolean(isOurDm) },
        text: command ?? typed,
        addressed: true,
        threadless: !meant,
      }),
    );
    // Slack has cleared the box by now, and a request may have taken a while to type.
    const aftermath = meant ? REDIRECTED : command ? undefined : `Your request, to copy:\n${typed}`;
    this.#whisper({ channel }, userId, receipt?.outcome === 'accepted' ? aftermath : receipt?.privately);
  }

  async #identify({ key, userId, origin }: Arrival) {
    const { name, standing } = await this.#parts.people.identify(userId, origin);
    return { key, sender: { id: `slack:${userId}`, name }, standing };
  }

  #namesIn(markup: string): Promise<Map<string, string>> {
    return this.#parts.people.namesOf(mentionedIn(markup).slice(0, MAX_NAMES_PER_MESSAGE));
  }

  /** Look-ups run side by side, and commits one after another. */
  async #commitInOrder(spot: Spot, incoming: Promise<Incoming>): Promise<Receipt | undefined> {
    return (await this.#lines.join(spot, incoming, async () => this.#parts.host.receive([await incoming])))[0];
  }

  /** If Slack cannot say just now, this throws and the command comes again: a guess would leave the work running. */
  async #latestThread(channel: string, beforeTs?: string): Promise<Thread | undefined> {
    const { client, host } = this.#parts;
    const latest = await latestThread(client, channel, beforeTs, host.commands).catch(unlessRefused);
    return latest ? { channel, thread_ts: latest } : undefined;
  }

  /** The arrival counts whether or not this gets through, so the acknowledgement does not wait for it. */
  #whisper(spot: Spot, user: string, words: string | undefined): void {
    if (!words) return;
    const { client, host, asides } = this.#parts;
    const shown = spot.thread_ts
      ? client.chat.postEphemeral({ ...spot, user, text: escapeText(words), parse: 'none' })
      : asides.show({ channel: spot.channel, user }, { body: plain(words) });
    shown.catch((error) => host.log.warn(`A private reply was not shown: ${toDeliveryError(error).message}`));
  }
}
