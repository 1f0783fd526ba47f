import { insertEvent, type NewEvent } from '../../db/queries/events.ts';
import { type PendingInput, pendingInputs, reviseInput, settleInput } from '../../db/queries/inbox.ts';
import { type LockedSession, type SessionRow, updateSession } from '../../db/queries/sessions.ts';
import type { AuditAction } from '../../protocol/audit.ts';
import type { Outgoing, Place } from '../../protocol/chat.ts';
import { isActive, type SessionEvent, type SessionStatus } from '../../protocol/events.ts';
import { type AttemptRef, sameAttempt } from '../../protocol/frames.ts';
import type { Person } from '../../protocol/policy.ts';
import { observeStatus } from '../metrics/observe.ts';
import { auditEntryOf } from './audited.ts';
import type { Work } from './work.ts';

/** A session under its row lock. Change `row` freely, replacing values and never mutating them. */
export class Session {
  readonly work: Work;
  readonly row: SessionRow;
  /** By the database's clock. */
  readonly now: Date;
  readonly #stored: SessionRow;
  readonly #appended: NewEvent[] = [];
  #pending: PendingInput[] | undefined;

  constructor(work: Work, { now, ...row }: LockedSession) {
    this.work = work;
    this.row = row;
    this.now = now;
    this.#stored = { ...row };
    // A turn's end starts the next if any input is left, so a session at rest has none.
    if (!isActive(row.status)) this.#pending = [];
  }

  get ref(): AttemptRef {
    return { sessionId: this.row.id, turn: this.row.turn, attempt: this.row.attempt };
  }

  get place(): Place {
    return { id: this.row.placeId, private: this.row.private };
  }

  /** How long workers have spent on the turn. */
  get workedMs(): number {
    const { status, statusAt, aliveAt, turnWorkedMs } = this.row;
    return turnWorkedMs + (status === 'running' && aliveAt ? Math.max(0, aliveAt.getTime() - statusAt.getTime()) : 0);
  }

  /** The events added in this transaction. */
  get tail(): SessionEvent[] {
    return this.#appended.map(({ body }) => body);
  }

  get changed(): boolean {
    return this.#changes.length > 0;
  }

  get #changes() {
    return Object.entries(this.row).filter(([key, value]) => value !== this.#stored[key as keyof SessionRow]);
  }

  isRunning(workerId: string, ref: AttemptRef): boolean {
    return this.row.status === 'running' && this.row.workerId === workerId && sameAttempt(ref, this.ref);
  }

  /** Leaving `running` ends the attempt, whatever the reason: its worker is told, and its writes are refused. */
  setStatus(status: SessionStatus): void {
    const { workerId, conversationId } = this.row;
    observeStatus(this, status);
    if (this.row.status === 'running' && workerId) this.work.signal({ type: 'released', workerId, ref: this.ref });
    if (this.row.status === 'queued')
      this.work.afterCommit.push(() => this.work.context.live.set(conversationId, undefined));
    this.row.turnWorkedMs = this.workedMs;
    this.row.status = status;
    this.row.statusAt = this.now;
    this.row.aliveAt = status === 'running' ? this.now : null;
    this.row.waitExplained = false;
  }

  /** While an attempt runs, only its worker's events may be appended, or its copy of the log would differ. */
  append(body: SessionEvent): void {
    this.#appended.push({ ...this.ref, seq: ++this.row.lastSeq, body });
    const entry = auditEntryOf(body, this.row.principal);
    if (entry) this.audit(...entry);
  }

  audit(action: AuditAction, person: Person, detail: Record<string, unknown>): void {
    this.work.audit({ action, person, detail, sessionId: this.row.id, repo: this.row.repo });
  }

  post(message: Outgoing): void {
    this.work.post(this.row.conversationId, message);
  }

  /** Messages that have not entered the log, oldest first. */
  async pending(): Promise<PendingInput[]> {
    this.#pending ??= await pendingInputs(this.work.tx, this.row.id);
    return this.#pending;
  }

  /** Takes note of a message that was just stored as pending. */
  async addPending(input: PendingInput): Promise<void> {
    this.#pending = [...(await this.pending()).filter(({ id }) => id !== input.id), input].sort((a, b) => a.id - b.id);
    if (input.gatherUntil) this.work.signal({ type: 'gathering' });
  }

  async revise(input: PendingInput): Promise<void> {
    await reviseInput(this.work.tx, input);
    await this.addPending(input);
  }

  /** Has the running attempt, if there is one, sent whatever is new for it. */
  steer(): void {
    const { status, workerId } = this.row;
    if (status === 'running' && workerId) this.work.signal({ type: 'steered', workerId, ref: this.ref });
  }

  async settle(inputId: number, state: 'consumed' | 'dropped'): Promise<void> {
    this.#pending = (await this.pending()).filter(({ id }) => id !== inputId);
    await settleInput(this.work.tx, inputId, state);
  }

  async save(): Promise<void> {
    const { tx } = this.work;
    const changes = this.#changes;
    if (this.row.mode !== this.#stored.mode || this.row.model !== this.#stored.model) this.steer();
    await Promise.all([
      ...this.#appended.map((event) => insertEvent(tx, event)),
      changes.length > 0 && updateSession(tx, this.row.id, Object.fromEntries(changes)),
    ]);
  }
}
