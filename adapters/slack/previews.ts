// A preview is a real message: a stream where one can be had, else a post that is edited. Strays are found by their
// tag and deleted, never reused, because a call that lands late would overwrite the final.
import { MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import type { Live } from '../../protocol/chat.ts';
import type { PreviewPace, PreviewSlot } from '../adapter.ts';
import { RateLimit } from '../rate-limit.ts';
import type { AgentStatus } from './agent-status.ts';
import { isRefusal, toDeliveryError } from './errors.ts';
import { PREVIEW_TAG, renderPreview } from './live.ts';
import type { Messages, Rates, Tagged } from './messages.ts';
import { amendNote, noteIn } from './preview-note.ts';
import type { Streams } from './streams.ts';
import { addressFor, isThread, type Spot } from './thread.ts';

/** Any preview may have to be deleted, which Slack allows 50 times a minute. */
const OPEN_RATE = { calls: 45, perMs: MINUTE_MS };
/** Previews leave this much of each rate for finals and cards. */
const RESERVE = { posts: 15, updates: 15 };
const MAX_WAIT_MS = 5 * SECOND_MS;
/** While the agent only thinks, Slack's own sign is enough for this long. It is checked once, in case it failed. */
const SIGN = { checkMs: SECOND_MS, enoughMs: 4 * SECOND_MS };
/** The longest that the first words wait behind a change of status. */
const FIRST_TEXT_MS = 80;
const CLOCK_TICK_MS = { firstMinute: 10 * SECOND_MS, later: 30 * SECOND_MS };

interface Parts {
  messages: Messages;
  streams: Streams;
  status: AgentStatus;
  rates: Rates;
}

/** What this process knows of a preview that it opened. */
interface Open {
  /** Nothing has been said below it. */
  isLast: boolean;
  statusDueAt: number;
  /** The last rendering of one that is edited. */
  json?: string;
}

export class Previews {
  readonly #parts: Parts;
  readonly #opens = new RateLimit(OPEN_RATE);
  readonly #open = new Map<string, Open>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async show(spot: Spot, live: Live, slot: PreviewSlot): Promise<PreviewPace> {
    const ageMs = Date.now() - live.startedAtMs;
    const signed = isThread(spot) && this.#parts.status.begin(spot);
    if (signed) await amendNote(slot, { signed });
    const onlyThinks = !live.text && !live.activity && live.todos.length + live.steps.length === 0;
    if (signed && onlyThinks && !noteIn(slot).message && ageMs < SIGN.enoughMs) {
      return { shown: true, waitMs: 0, fadesInMs: ageMs < SIGN.checkMs ? SIGN.checkMs : SIGN.enoughMs - ageMs };
    }

    // A wait that is handed back holds up text too, so changes of status are paced here.
    const earlyMs = live.text ? 0 : (this.#open.get(addressFor(spot))?.statusDueAt ?? 0) - Date.now();
    if (earlyMs > 0) return { shown: false, waitMs: Math.min(earlyMs, FIRST_TEXT_MS) };
    const shown = (await this.#refresh(spot, live, slot)) ?? (await this.#reopen(spot, live, slot));
    if (!shown) return { shown, waitMs: MAX_WAIT_MS };

    const waitMs = this.#paceMs(slot);
    const open = this.#open.get(addressFor(spot));
    if (open) open.statusDueAt = Date.now() + waitMs;
    const fadesInMs = ageMs < MINUTE_MS ? CLOCK_TICK_MS.firstMinute : CLOCK_TICK_MS.later;
    return { shown, waitMs: live.text ? waitMs : 0, fadesInMs };
  }

  /** Something was said below the preview. Returns whether it was the last message until now. */
  passed(spot: Spot): boolean {
    const open = this.#open.get(addressFor(spot));
    const wasLast = open?.isLast ?? false;
    if (open) open.isLast = false;
    return wasLast;
  }

  /** Ends the preview's life as one. Returns its message, if that is there to be edited or deleted. */
  async settle(spot: Spot, slot: PreviewSlot | undefined, ours?: Tagged[]): Promise<string | undefined> {
    const { messages, streams } = this.#parts;
    const { message } = noteIn(slot);
    if (slot) this.#open.delete(addressFor(spot));
    if (message !== 'astray') {
      if (message?.streamed) await streams.stop(spot, message.ts);
      return message?.ts;
    }
    for (const { ts, tag, inBlock } of ours ?? (await messages.tagged(spot))) {
      if (tag !== PREVIEW_TAG) continue;
      if (inBlock) await streams.stop(spot, ts);
      await messages.remove(spot, ts);
    }
    return undefined;
  }

  /** The scarcer calls get, the slower every preview goes, so that a long reply never stands still. */
  #paceMs(slot: PreviewSlot): number {
    const { message } = noteIn(slot);
    const spare = message !== 'astray' && message?.streamed ? this.#parts.streams.spareAppends : this.#spareUpdates();
    return Math.min(MAX_WAIT_MS, MINUTE_MS / 2 / Math.max(1, spare));
  }

  #spareUpdates(): number {
    return this.#parts.rates.updates.room() - RESERVE.updates;
  }

  /** Resolves with whether there was room, or with nothing if it takes a new message. */
  async #refresh(spot: Spot, live: Live, slot: PreviewSlot): Promise<boolean | undefined> {
    const { messages, streams, rates } = this.#parts;
    const { message } = noteIn(slot);
    if (!message || message === 'astray') return undefined;
    if (message.streamed) {
      if (!streams.isGoing(message.ts)) return undefined;
      return streams.spareAppends > 0 && ((await streams.append(spot, message.ts, live)) || undefined);
    }

    const open = this.#open.get(addressFor(spot));
    const part = renderPreview(live);
    const json = JSON.stringify(part);
    if (json === open?.json) return true;
    if (this.#spareUpdates() <= 0) return false;
    rates.updates.book();
    await messages.update(spot, message.ts, part, PREVIEW_TAG).catch(async (error) => {
      if (isUnclear(error) || isRefusal(error)) await amendNote(slot, { message: 'astray' });
      throw error;
    });
    this.#open.set(addressFor(spot), { isLast: false, statusDueAt: 0, ...open, json });
    return true;
  }

  async #reopen(spot: Spot, live: Live, slot: PreviewSlot): Promise<boolean> {
    const { messages, streams, status, rates } = this.#parts;
    if (this.#opens.room() <= 0) return false;
    const startStream = isThread(spot) ? streams.reserve(spot, live) : undefined;
    const bookPost = () => rates.posts.room(spot.channel) > RESERVE.posts && rates.posts.admits(spot.channel);
    if (!startStream && !bookPost()) return false;
    this.#opens.book();

    const old = await this.settle(spot, slot);
    if (old) await messages.remove(spot, old);
    // Stopping a stream takes Slack's sign down with it.
    if (old && isThread(spot) && noteIn(slot).signed) status.begin(spot, { again: true });
    await amendNote(slot, { message: 'astray' });
    this.#open.set(addressFor(spot), { isLast: true, statusDueAt: 0 });

    const open = async () => {
      const streamTs = await startStream?.();
      if (streamTs) return { ts: streamTs, streamed: true };
      if (startStream && !bookPost()) return undefined;
      return { ts: await messages.post(spot, renderPreview(live), PREVIEW_TAG), streamed: false };
    };
    const message = await open().catch(async (error) => {
      if (!isUnclear(error)) await amendNote(slot, { message: undefined });
      throw error;
    });
    await amendNote(slot, { message }).catch(async (error) => {
      // If another gateway has taken over, it may have looked for strays before this one was posted.
      if (message?.streamed) await streams.stop(spot, message.ts);
      if (message) await messages.remove(spot, message.ts);
      throw error;
    });
    return Boolean(message);
  }
}

const isUnclear = (error: unknown) => toDeliveryError(error).failure.kind === 'unclear';
