// Slack gives up on an event after about five minutes. So after any gap, the channels where the bot was lately at work
// are read from when it last heard. The gateway drops what it has already.
import type { WebClient } from '@slack/web-api';
import { z } from 'zod';
import { DAY_MS, every, MINUTE_MS, pause, SECOND_MS } from '../../base/clock.ts';
import { type AdapterHost, retryWaitMs } from '../adapter.ts';
import { RateLimit } from '../rate-limit.ts';
import { toDeliveryError, unlessRefused } from './errors.ts';
import { repliesIn } from './messages.ts';
import { addressFor, isThread, readAddress, type Thread } from './thread.ts';

const NOTE_EVERY_MS = MINUTE_MS;
/** Covers a socket that died unnoticed, and a clock that is a little off. */
const OVERLAP_MS = MINUTE_MS;
const FURTHEST_BACK_MS = DAY_MS;
/** Of Slack's 50 for each method. The rest is for unclear sends and thread history. */
const READ_RATE = { calls: 30, perMs: MINUTE_MS };
const PAGES = { messages: 200, most: 10 };
const MAX_IGNORED = 200;
const RETRY = { firstMs: SECOND_MS, maxMs: MINUTE_MS };

const Note = z.object({
  heardAtMs: z.number(),
  /** The gateway stores no message that it ignores, and might not ignore it a second time. */
  ignored: z.array(z.string()),
});
type Note = z.infer<typeof Note>;
const Listed = z.looseObject({ ts: z.string(), thread_ts: z.string().optional(), latest_reply: z.string().optional() });
type Listed = z.infer<typeof Listed>;

interface Round {
  /** Each thread that is read or being read. */
  threads: Map<string, Promise<void>>;
  channelsDone: Set<string>;
}

export class CatchUp {
  readonly #client: WebClient;
  readonly #host: AdapterHost;
  readonly #take: (event: object) => Promise<void>;
  readonly #reads = new RateLimit(READ_RATE);
  #signal = AbortSignal.abort();
  #note: Note | undefined;
  #round: Round | undefined;

  constructor(client: WebClient, host: AdapterHost, take: (event: object) => Promise<void>) {
    this.#client = client;
    this.#host = host;
    this.#take = take;
  }

  /** Keeps the time of last hearing up to date, until the signal aborts. */
  watch(signal: AbortSignal, isHearing: () => boolean): Promise<void> {
    this.#signal = signal;
    this.#note = undefined;
    return every(NOTE_EVERY_MS, signal, async () => {
      if (!this.#note || this.#round || !isHearing()) return;
      // The machine slept, or the database was away.
      if (Date.now() - this.#note.heardAtMs > 3 * NOTE_EVERY_MS) this.begin();
      else await this.#save(Date.now());
    });
  }

  /** Call it as soon as events flow again. */
  begin(): void {
    this.#round = { threads: new Map(), channelsDone: new Set() };
    void this.#run(this.#round, this.#signal);
  }

  /** Resolves once what was missed in this thread is in, so that a new message there does not overtake it. */
  async before(thread: Thread): Promise<void> {
    const round = this.#round;
    if (!round || this.#signal.aborted || round.channelsDone.has(thread.channel)) return;
    // If Slack will not say, a message out of order beats one that waits.
    await this.#readThread(round, thread, async () => void this.#reads.book('replies')).catch(() => {});
  }

  async noteIgnored(channel: string, ts: string): Promise<void> {
    const note = !this.#signal.aborted && (await this.#recall());
    if (!note) return;
    note.ignored = [...note.ignored, `${channel}:${ts}`].slice(-MAX_IGNORED);
    await this.#save(note.heardAtMs);
  }

  async #run(round: Round, signal: AbortSignal): Promise<void> {
    const startedAtMs = Date.now();
    const isCurrent = () => this.#round === round && !signal.aborted;
    for (let failures = 1; isCurrent(); failures++) {
      try {
        await this.#recall();
        const threads = (await this.#host.recentAddresses()).map(readAddress).filter(isThread);
        for (const channel of new Set(threads.map((thread) => thread.channel))) {
          const known = threads.filter((thread) => thread.channel === channel);
          if (isCurrent() && !round.channelsDone.has(channel)) await this.#readChannel(round, channel, known);
        }
        if (!isCurrent()) return;
        this.#round = undefined;
        return await this.#save(startedAtMs);
      } catch (error) {
        const { message, failure } = toDeliveryError(error);
        if (failures === 1 && isCurrent()) this.#host.log.warn(`Catching up on Slack has to wait: ${message}`);
        await pause(retryWaitMs(failure, failures, RETRY), signal);
      }
    }
  }

  /** A root tells when its thread was last active, which saves reading the quiet ones. */
  async #readChannel(round: Round, channel: string, known: Thread[]): Promise<void> {
    const since = await this.#sinceSeconds();
    const roots: Listed[] = [];
    let cursor: string | undefined;
    for (let page = 0; page < PAGES.most; page++) {
      await this.#waitForRoom('history');
      const found = await this.#client.conversations
        .history({ channel, limit: PAGES.messages, cursor })
        .catch(unlessRefused);
      roots.push(...listed(found?.messages ?? []));
      cursor = found?.response_metadata?.next_cursor;
      if (!cursor || Number(roots.at(-1)?.ts) < since) break;
    }

    const read = (thread: Thread) => this.#readThread(round, thread, () => this.#waitForRoom('replies'));
    for (const thread of known) if (!roots.some(({ ts }) => ts === thread.thread_ts)) await read(thread);
    for (const root of roots.reverse()) {
      // A reply that was also sent to the channel is listed here, and belongs in its thread's order.
      const { ts, thread_ts = ts, latest_reply = thread_ts === ts ? '0' : ts } = root;
      if (Number(latest_reply) > since) await read({ channel, thread_ts });
      else await this.#replay(channel, [root]);
    }
    round.channelsDone.add(channel);
  }

  async #readThread(round: Round, thread: Thread, room: () => Promise<void>): Promise<void> {
    const address = addressFor(thread);
    if (!round.threads.has(address)) await room();
    const read = async () => {
      const oldest = (await this.#sinceSeconds()).toFixed(6);
      const messages = await repliesIn(this.#client, thread, { oldest }).catch(unlessRefused);
      await this.#replay(thread.channel, listed(messages ?? []));
    };
    const reading = round.threads.get(address) ?? read();
    round.threads.set(address, reading);
    await reading.catch((error) => {
      round.threads.delete(address);
      throw error;
    });
  }

  async #replay(channel: string, messages: Listed[]): Promise<void> {
    const since = await this.#sinceSeconds();
    for (const message of messages) {
      this.#signal.throwIfAborted();
      const isNew = Number(message.ts) > since && !this.#note?.ignored.includes(`${channel}:${message.ts}`);
      if (isNew) await this.#take({ ...message, channel, edited: undefined });
    }
  }

  async #waitForRoom(method: string): Promise<void> {
    await pause(this.#reads.book(method), this.#signal);
    this.#signal.throwIfAborted();
  }

  async #sinceSeconds(): Promise<number> {
    return Math.max((await this.#recall()).heardAtMs - OVERLAP_MS, Date.now() - FURTHEST_BACK_MS) / SECOND_MS;
  }

  async #recall(): Promise<Note> {
    const stored = this.#note ? undefined : await this.#host.recall();
    this.#note ??= stored ? Note.parse(JSON.parse(stored)) : { heardAtMs: Date.now(), ignored: [] };
    return this.#note;
  }

  /** A note that is not saved only makes the next round reach further back. */
  async #save(heardAtMs: number): Promise<void> {
    const note = await this.#recall();
    await this.#host.remember(JSON.stringify({ ...note, heardAtMs })).then(
      () => Object.assign(note, { heardAtMs }),
      (err) => this.#host.log.warn({ err }, 'Could not note when Slack was last heard'),
    );
  }
}

const listed = (messages: unknown[]) => messages.flatMap((message) => Listed.safeParse(message).data ?? []);
