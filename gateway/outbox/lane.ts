// Everything said in one conversation passes through its lane, one call at a time: stored messages first, oldest
// first, and previews only when none is due.
import { isDeepStrictEqual } from 'node:util';
import { type Adapter, failureOf, type PreviewSlot } from '../../adapters/adapter.ts';
import { SECOND_MS } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';
import { findConversation } from '../../db/queries/conversations.ts';
import { oldestPending } from '../../db/queries/outbox.ts';
import type { Live } from '../../protocol/chat.ts';
import { addressOf } from '../../protocol/ids.ts';
import type { Context } from '../context.ts';
import { deliver } from './deliver.ts';
import { previewSlot } from './preview-slot.ts';

const AFTER_FAILURE_MS = 3 * SECOND_MS;
/** A turn that is answered within this needs no sign that it was taken. */
const FIRST_PREVIEW_MS = 100;
const NEVER = Number.POSITIVE_INFINITY;

/** No platform shows thinking, so more of it is no reason for another preview. */
const looksLike = (live: Live, shown: Live | undefined) =>
  live === shown ||
  (live.thinking !== undefined && isDeepStrictEqual({ ...live, thinking: '' }, { ...shown, thinking: '' }));

/** This gateway's time as the one that runs the bot. */
export interface Tenure {
  signal: AbortSignal;
  /** By the clock. After a freeze, other work can run before the timer that aborts the signal. */
  isOver(): boolean;
}

export class Lane {
  readonly #context: Context;
  readonly #adapter: Adapter;
  readonly #conversationId: string;
  readonly #tenure: Tenure;
  readonly #onIdle: () => void;
  #running: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #messagesDue = false;
  /** The message whose fate could not be stored. */
  #doubtedId: number | undefined;
  /** Nothing at all is sent before this. */
  #quietUntil = 0;
  #slot: PreviewSlot | undefined;
  #shown: Live | undefined;
  #nextPreviewAt = performance.now() + FIRST_PREVIEW_MS;
  #previewFadesAt = NEVER;

  constructor(context: Context, adapter: Adapter, conversationId: string, tenure: Tenure, onIdle: () => void) {
    this.#context = context;
    this.#adapter = adapter;
    this.#conversationId = conversationId;
    this.#tenure = tenure;
    this.#onIdle = onIdle;
  }

  messagePosted(): void {
    this.#messagesDue = true;
    this.wake();
  }

  wake(): void {
    clearTimeout(this.#timer);
    this.#running ??= this.#drain().then(() => {
      this.#running = undefined;
      this.#rest();
    });
  }

  /** Resolves when the call in flight, if any, has been recorded. */
  async settled(): Promise<void> {
    await this.#running;
    clearTimeout(this.#timer);
  }

  async #drain(): Promise<void> {
    while (!this.#tenure.isOver() && this.#nextAt() <= performance.now()) {
      try {
        await (this.#messagesDue ? this.#deliverOldest() : this.#preview());
      } catch (err) {
        if (!this.#tenure.isOver())
          this.#context.log.error({ err, conversationId: this.#conversationId }, 'Delivery failed');
        this.#messagesDue = true;
        this.#quietUntil = performance.now() + AFTER_FAILURE_MS;
      }
    }
  }

  #rest(): void {
    if (this.#tenure.isOver()) return;
    const now = performance.now();
    const at = Math.min(this.#nextAt(), this.#quietUntil > now ? this.#quietUntil : NEVER);
    if (at !== NEVER) this.#timer = setTimeout(() => this.wake(), Math.max(0, at - now));
    else if (!this.#context.live.get(this.#conversationId)) this.#onIdle();
  }

  /** When there is next something to do. */
  #nextAt(): number {
    if (this.#messagesDue) return this.#quietUntil;
    const live = this.#context.live.get(this.#conversationId);
    if (!live) return NEVER;
    return Math.max(this.#quietUntil, this.#nextPreviewAt, looksLike(live, this.#shown) ? this.#previewFadesAt : 0);
  }

  async #deliverOldest(): Promise<void> {
    this.#messagesDue = false;
    const [row, next] = await this.#context.db.query((tx) => oldestPending(tx, this.#conversationId));
    if (!row) return;
    const waitMs = (row.retryAt?.getTime() ?? 0) - row.now.getTime();
    if (waitMs > 0) {
      this.#messagesDue = true;
      this.#quietUntil = performance.now() + waitMs;
      return;
    }

    const unsure = row.unsure || row.id === this.#doubtedId;
    this.#doubtedId = row.id;
    // A message can close the preview or push it off the screen, so the next one starts afresh.
    this.#slot = undefined;
    this.#shown = undefined;
    const sent = await deliver(this.#context, this.#adapter, { ...row, unsure }, this.#tenure.signal);
    if (next || !sent) this.#messagesDue = true;
    this.#doubtedId = undefined;
    // Its signal says so too, but can be lost.
    if (row.message.endsPreview) this.#context.live.relay?.outdate(this.#conversationId);
  }

  async #preview(): Promise<void> {
    const { db, live: board, log } = this.#context;
    const conversationId = this.#conversationId;
    if (!this.#slot) {
      const conversation = await db.query((tx) => findConversation(tx, conversationId));
      this.#slot = previewSlot(this.#context, conversationId, conversation?.preview ?? null);
    }
    const live = board.get(conversationId);
    if (!live || this.#messagesDue || this.#tenure.isOver()) return;
    try {
      const {
        shown,
        waitMs,
        fadesInMs = NEVER,
      } = await this.#adapter.preview(addressOf(conversationId), live, this.#slot);
      this.#nextPreviewAt = performance.now() + waitMs;
      if (!shown) return;
      this.#shown = live;
      this.#previewFadesAt = performance.now() + fadesInMs;
    } catch (error) {
      const failure = failureOf(error);
      log.debug({ conversationId }, `A preview failed: ${messageOf(error)}`);
      if (failure.kind === 'limited') this.#quietUntil = performance.now() + failure.retryAfterMs;
      else this.#nextPreviewAt = performance.now() + AFTER_FAILURE_MS;
    }
  }
}
