import type { WebSocket } from 'ws';
import type { WorkerRow } from '../../db/queries/workers.ts';
import type { Live } from '../../protocol/chat.ts';
import type { Dispatch, Errand } from '../../protocol/frames.ts';
import {
  type AttemptRef,
  type GatewayFrame,
  sameAttempt,
  type WorkerFrameOf,
  type WorkerInfo,
} from '../../protocol/frames.ts';
import { grown } from '../../protocol/growth.ts';
import { newId } from '../../protocol/ids.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { LiveBoard } from '../live-board.ts';
import { liveOf } from '../sessions/dispatch.ts';
import type { Session } from '../sessions/session.ts';
import { asAllowed } from './presence.ts';

/** A worker that has stopped reading is cut off before its frames fill our memory. */
const MAX_UNSENT_BYTES = 8 * LIMITS.frameBytes;

interface Slot {
  ref: AttemptRef;
  conversationId: string;
  verbose: boolean;
  /** How the turn looks while its worker shows nothing. */
  blank: Live;
  /** The log position that the live text follows. */
  liveAfterSeq: number;
}

/** One worker's socket, and the attempts that occupy its slots. */
export class WorkerLink {
  readonly id = newId('link');
  readonly workerId: string;
  /** What the worker says of itself. */
  claimed: WorkerInfo;
  /** Its row as last read, which has the last word on what it may do. */
  worker: WorkerRow;
  readonly socket: WebSocket;
  /** Called when a slot comes free on a worker that had none. */
  onRoom = () => {};
  readonly #live: LiveBoard;
  readonly #slots = new Map<string, Slot>();
  /** The session of each errand that was sent on this socket. */
  readonly #errands = new Map<number, string>();
  #retired = false;

  constructor(worker: WorkerRow, claimed: WorkerInfo, socket: WebSocket, live: LiveBoard) {
    this.workerId = worker.id;
    this.worker = worker;
    this.claimed = claimed;
    this.socket = socket;
    this.#live = live;
  }

  get freeSlots(): number {
    return this.#retired ? 0 : this.claimed.capacity - this.running;
  }

  get running(): number {
    return this.#slots.size;
  }

  get attempts(): AttemptRef[] {
    return [...this.#slots.values()].map(({ ref }) => ref);
  }

  update(worker: WorkerRow): void {
    // It is online for as long as this socket is open, however late its last heartbeat was stored.
    this.worker = asAllowed({ ...worker, online: true });
  }

  /** Takes no more work. */
  retire(): void {
    this.#retired = true;
  }

  send(frame: GatewayFrame): void {
    if (this.socket.bufferedAmount > MAX_UNSENT_BYTES) this.socket.terminate();
    else this.socket.send(JSON.stringify(frame));
  }

  mayTouch(sessionId: string): boolean {
    return this.#slots.has(sessionId) || [...this.#errands.values()].includes(sessionId);
  }

  sendErrand(errand: Errand): void {
    if (!this.#errands.has(errand.id)) this.send(errand);
    this.#errands.set(errand.id, errand.sessionId);
  }

  errandDone(id: number): void {
    this.#errands.delete(id);
  }

  /** Takes a slot for the session's current attempt. */
  occupy(session: Session): void {
    const { ref, row } = session;
    const earlier = this.#slots.get(ref.sessionId);
    if (earlier) this.#live.set(earlier.conversationId, undefined);
    this.#slots.set(ref.sessionId, {
      ref,
      conversationId: row.conversationId,
      verbose: row.verbose,
      blank: liveOf(session),
      liveAfterSeq: 0,
    });
  }

  start(dispatch: Dispatch): void {
    this.send(dispatch);
    const slot = this.#slotOf(dispatch.ref);
    if (slot) this.#live.set(slot.conversationId, slot.blank);
  }

  /** Returns whether the attempt had a slot. */
  vacate(ref: AttemptRef): boolean {
    const slot = this.#slotOf(ref);
    if (!slot) return false;
    this.#slots.delete(ref.sessionId);
    this.#live.set(slot.conversationId, undefined);
    if (this.freeSlots === 1) this.onRoom();
    return true;
  }

  vacateAll(): void {
    this.retire();
    for (const ref of this.attempts) this.vacate(ref);
  }

  showLive({ ref, afterSeq, keep, append, thinking, activity, steps, todos }: WorkerFrameOf<'live'>): void {
    const slot = this.#slotOf(ref);
    if (!slot) return;
    slot.liveAfterSeq = afterSeq;
    const shown = this.#live.get(slot.conversationId);
    this.#live.set(slot.conversationId, {
      ...slot.blank,
      text: grown(shown?.text, { keep, append }),
      thinking: thinking && grown(shown?.thinking, thinking),
      activity,
      todos,
      steps: slot.verbose ? steps : [],
    });
  }

  /** Takes down a preview of text that has since been posted, unless a newer one has replaced it. */
  dropLiveBefore(ref: AttemptRef, seq: number): void {
    const slot = this.#slotOf(ref);
    if (slot && slot.liveAfterSeq < seq) this.#live.set(slot.conversationId, { ...slot.blank });
  }

  #slotOf(ref: AttemptRef): Slot | undefined {
    const slot = this.#slots.get(ref.sessionId);
    return sameAttempt(ref, slot?.ref) ? slot : undefined;
  }
}
