import type { Live } from '../protocol/chat.ts';
import { platformOf } from '../protocol/ids.ts';
import { Listeners } from './listeners.ts';

type Watcher = (conversationId: string) => void;

interface Relay {
  ownChanged(conversationId: string): void;
  topicChanged(topic: string): void;
  /** A message has been stored that may have ended the preview. */
  outdate(conversationId: string): void;
}

/** A topic is a conversation's id, or a platform's name, which stands for all of its conversations. */
export const covers = (topics: { has(topic: string): boolean }, conversationId: string) =>
  topics.has(conversationId) || topics.has(platformOf(conversationId));

/** What each running turn looks like right now, by conversation. */
export class LiveBoard {
  /** Present where there may be other gateways. */
  relay: Relay | undefined;
  readonly topics = new Listeners<string>((topic) => this.relay?.topicChanged(topic));
  readonly #own = new Map<string, Live>();
  readonly #relayed = new Map<string, Live>();
  readonly #flashes = new WeakSet<Live>();
  #untold = new Set<string>();

  get(conversationId: string): Live | undefined {
    return this.#own.get(conversationId) ?? this.#relayed.get(conversationId);
  }

  /** Leaves out what other gateways have relayed. */
  getOwn(conversationId: string): Live | undefined {
    return this.#own.get(conversationId);
  }

  ownUnder(topic: string): string[] {
    if (topic.includes(':')) return this.#own.has(topic) ? [topic] : [];
    return [...this.#own.keys()].filter((conversationId) => platformOf(conversationId) === topic);
  }

  set(conversationId: string, live: Live | undefined): void {
    if (this.#change(this.#own, conversationId, live)) this.relay?.ownChanged(conversationId);
  }

  setRelayed(conversationId: string, live: Live | undefined): void {
    this.#change(this.#relayed, conversationId, live);
  }

  /** Shows something that no worker will take down, for a while at most. */
  flash(conversationId: string, live: Live, forMs: number): void {
    this.#flashes.add(live);
    this.set(conversationId, live);
    setTimeout(() => this.getOwn(conversationId) === live && this.set(conversationId, undefined), forMs).unref();
  }

  dropFlash(conversationId: string): void {
    const live = this.getOwn(conversationId);
    if (live && this.#flashes.has(live)) this.set(conversationId, undefined);
  }

  /** Tells of the topic's previews, on whichever gateway their workers are. */
  follow(topic: string, until: AbortSignal, watcher: Watcher): void {
    this.topics.add(topic, until, watcher);
    if (!until.aborted) for (const conversationId of this.ownUnder(topic)) watcher(conversationId);
  }

  #change(shown: Map<string, Live>, conversationId: string, live: Live | undefined): boolean {
    if (live) shown.set(conversationId, live);
    else if (!shown.delete(conversationId)) return false;
    // Once for all that was read together, so that the further behind a gateway is, the more previews it skips.
    if (this.#untold.size === 0) setImmediate(() => this.#tell());
    this.#untold.add(conversationId);
    return true;
  }

  #tell(): void {
    const untold = this.#untold;
    this.#untold = new Set();
    for (const id of untold) for (const topic of [id, platformOf(id)]) this.topics.tell(topic, id);
  }
}
