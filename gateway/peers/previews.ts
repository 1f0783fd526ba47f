// Carries previews from the gateway that has a turn's worker to those that have its bot or its stream. Only what
// another gateway follows is sent, as changes, in one throttled batch for all conversations.

import { isDeepStrictEqual } from 'node:util';
import { pause } from '../../base/clock.ts';
import type { Live } from '../../protocol/chat.ts';
import { grown, growthOf } from '../../protocol/growth.ts';
import type { Context } from '../context.ts';
import { covers, type LiveBoard } from '../live-board.ts';
import type { Body, Change } from './messages.ts';
import type { Peer, Peers } from './peers.ts';

/** Gathers what happens together. */
const GATHER_MS = 10;
/** The rest after a batch grows with it, so that a busy gateway sends each preview less often. */
const REST = { leastMs: 90, perChangeMs: 0.4 };
/** What does not fit goes first in the next batch. */
const BATCH_CHARS = 500_000;

type Batch = Body & { type: 'previews' };

interface Other {
  follows: Set<string>;
  shows: Map<string, Live>;
}

export class PreviewRelay {
  readonly #board: LiveBoard;
  readonly #peers: Peers;
  readonly #closing: AbortSignal;
  readonly #others = new Map<Peer, Other>();
  /** What the next change to each of our previews builds on. */
  readonly #sent = new Map<string, Live>();
  /** Our previews that have changed, and whether each must go whole. */
  readonly #changed = new Map<string, boolean>();
  readonly #changedTopics = new Set<string>();
  readonly #toAskFor = new Set<string>();
  /** The message in which each conversation's preview was asked for again, oldest first. */
  readonly #askedIn = new Map<string, number>();
  #sending = false;

  constructor({ live, signals, closing }: Context, peers: Peers) {
    this.#board = live;
    this.#peers = peers;
    this.#closing = closing;
    live.relay = {
      ownChanged: (conversationId) => peers.any && this.#queue(conversationId, false),
      topicChanged: (topic) => peers.any && this.#announce(topic),
      outdate: (conversationId) => this.#outdate(conversationId),
    };
    signals.on('posted', closing, ({ conversationId }) => peers.any && this.#outdate(conversationId));
    peers.on('afresh', () => peers.any && this.#tellEverything());
    peers.on('message', (body, peer) => {
      if (body.type === 'previews') this.#receive(body, peer);
      for (const [conversationId, seq] of this.#askedIn) {
        if (peers.all.some(({ heardOurs }) => heardOurs < seq)) break;
        this.#askedIn.delete(conversationId);
      }
    });
    peers.on('gone', (peer) => {
      const shown = this.#others.get(peer)?.shows.keys() ?? [];
      this.#others.delete(peer);
      for (const conversationId of shown) this.#show(conversationId);
      if (!peers.any) for (const notes of [this.#sent, this.#askedIn]) notes.clear();
    });
  }

  #tellEverything(): void {
    for (const topic of this.#board.topics.keys) this.#announce(topic);
    for (const conversationId of this.#sent.keys()) this.#queue(conversationId, true);
  }

  #announce(topic: string): void {
    this.#changedTopics.add(topic);
    void this.#keepSending();
    const { topics } = this.#board;
    if (topics.has(topic)) return;
    const shown = topic.includes(':') ? [topic] : [...this.#others.values()].flatMap(({ shows }) => [...shows.keys()]);
    for (const conversationId of shown) if (!covers(topics, conversationId)) this.#drop(conversationId);
  }

  #queue(conversationId: string, whole: boolean): void {
    if (!this.#sent.has(conversationId) && !this.#isWanted(conversationId)) return;
    this.#changed.set(conversationId, whole || (this.#changed.get(conversationId) ?? false));
    void this.#keepSending();
  }

  #isWanted(conversationId: string): boolean {
    for (const { follows } of this.#others.values()) if (covers(follows, conversationId)) return true;
    return false;
  }

  /**
   * A stored message is announced at once and a preview later, so one that the message ends could be shown below it.
   * So all that is known of the preview is dropped, and only what is said after we have asked again counts.
   */
  #outdate(conversationId: string): void {
    this.#board.dropFlash(conversationId);
    if (!this.#peers.any || !covers(this.#board.topics, conversationId)) return;
    this.#drop(conversationId);
    this.#toAskFor.add(conversationId);
    void this.#keepSending();
  }

  #drop(conversationId: string): void {
    for (const { shows } of this.#others.values()) shows.delete(conversationId);
    this.#board.setRelayed(conversationId, undefined);
  }

  /** Two gateways can show one conversation for a moment, as when its worker moves between them. */
  #show(conversationId: string, latest?: Live): void {
    const anyOther = () => [...this.#others.values()].find(({ shows }) => shows.has(conversationId));
    this.#board.setRelayed(conversationId, latest ?? anyOther()?.shows.get(conversationId));
  }

  #receive({ topics, again, changes }: Batch, peer: Peer): void {
    const other = this.#others.get(peer) ?? { follows: new Set(), shows: new Map() };
    this.#others.set(peer, other);
    for (const [topic, isFollowed] of topics) other.follows[isFollowed ? 'add' : 'delete'](topic);
    for (const topic of [...topics.flatMap(([name, isFollowed]) => (isFollowed ? name : [])), ...again])
      for (const conversationId of this.#board.ownUnder(topic)) this.#queue(conversationId, true);

    for (const [conversationId, change] of changes) {
      const isOutdated =
        this.#toAskFor.has(conversationId) || peer.heardOurs < (this.#askedIn.get(conversationId) ?? 0);
      if (isOutdated) continue;
      // Another gateway has taken up the turn that was waiting here.
      if (change) this.#board.dropFlash(conversationId);
      if (!covers(this.#board.topics, conversationId)) continue;
      const live = change ? applied(other.shows.get(conversationId), change) : undefined;
      if (live) other.shows.set(conversationId, live);
      else other.shows.delete(conversationId);
      this.#show(conversationId, live);
    }
  }

  /** One batch at a time, so a slow database means fewer batches, and never a queue of them. */
  async #keepSending(): Promise<void> {
    if (this.#sending) return;
    this.#sending = true;
    while (this.#changed.size + this.#changedTopics.size + this.#toAskFor.size > 0 && !this.#closing.aborted) {
      await pause(GATHER_MS);
      const batch = this.#takeBatch();
      const sent = this.#peers.send(batch);
      for (const conversationId of batch.again) {
        this.#askedIn.delete(conversationId);
        this.#askedIn.set(conversationId, this.#peers.seq);
      }
      await sent;
      // Asking must not hold up the first words of what was asked for.
      if (batch.changes.length > 0) await pause(REST.leastMs + REST.perChangeMs * batch.changes.length);
    }
    this.#sending = false;
  }

  #takeBatch(): Batch {
    const topics = [...this.#changedTopics].map((topic): [string, boolean] => [topic, this.#board.topics.has(topic)]);
    const batch: Batch = { type: 'previews', topics, again: [...this.#toAskFor], changes: [] };
    this.#changedTopics.clear();
    this.#toAskFor.clear();
    let chars = 0;
    for (const [conversationId, whole] of this.#changed) {
      if (chars > BATCH_CHARS) break;
      this.#changed.delete(conversationId);
      const live = this.#isWanted(conversationId) ? this.#board.getOwn(conversationId) : undefined;
      const change = live ? changeTo(live, whole ? undefined : this.#sent.get(conversationId)) : null;
      if (live) this.#sent.set(conversationId, live);
      else if (!this.#sent.delete(conversationId)) continue;
      batch.changes.push([conversationId, change]);
      chars += JSON.stringify(change).length;
    }
    return batch;
  }
}

const statusOf = ({ text: _text, thinking: _thinking, ...status }: Live) => status;

function changeTo(live: Live, before: Live | undefined): Change {
  const status = statusOf(live);
  return {
    text: growthOf(before?.text ?? '', live.text),
    thinking: live.thinking ? growthOf(before?.thinking ?? '', live.thinking) : undefined,
    status: before && isDeepStrictEqual(status, statusOf(before)) ? undefined : status,
  };
}

/** Nothing, if the change builds on what we lack. The whole is then on its way. */
function applied(before: Live | undefined, { text, thinking, status }: Change): Live | undefined {
  const base = status ?? before;
  if (!base || (!before && (text.keep || thinking?.keep))) return undefined;
  return { ...base, text: grown(before?.text, text), thinking: thinking && grown(before?.thinking, thinking) };
}
