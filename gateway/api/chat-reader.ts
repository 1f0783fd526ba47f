// What is stored for a chat client, from where it left off.
import type { Tx } from '../../db/database.ts';
import { findOpenApproval } from '../../db/queries/approvals.ts';
import { hasErrands } from '../../db/queries/errands.ts';
import { readStretch } from '../../db/queries/events.ts';
import { messagesAfter } from '../../db/queries/outbox.ts';
import { conversationOfTurn } from '../../db/queries/posted.ts';
import { findSession } from '../../db/queries/session-list.ts';
import { findSessionOf, type SessionRow } from '../../db/queries/sessions.ts';
import type { ChatEvent } from '../../protocol/api/chat.ts';
import type { Outgoing } from '../../protocol/chat.ts';
import { cardFor, openCard } from '../approvals/cards.ts';
import { messageFor } from '../sessions/record.ts';

const EVENTS_AT_ONCE = 100;

export interface Position {
  /** The last message of the client's own conversation. */
  afterId: number;
  /**
   * Set for a client that watches one session, wherever its turns run. Those that run elsewhere are read from the log:
   * what else is posted there, such as the reply to someone's command, is not for this client.
   */
  afterSeq?: number;
}

export interface Numbered {
  event: ChatEvent;
  id?: string;
}

export class ChatReader {
  readonly conversation: string;
  readonly sessionId: string;
  readonly #at: Position;
  /** Where each turn answered. */
  readonly #places = new Map<number, string | undefined>();

  constructor(conversation: string, sessionId: string, from: Position) {
    this.conversation = conversation;
    this.sessionId = sessionId;
    this.#at = { ...from };
  }

  get watching(): boolean {
    return this.#at.afterSeq !== undefined;
  }

  /** For `Last-Event-ID`. */
  get eventId(): string {
    return this.watching ? `${this.#at.afterId}.${this.#at.afterSeq}` : String(this.#at.afterId);
  }

  /** Nothing, if the session is gone. The events end in a `result` if it rests. */
  async read(tx: Tx): Promise<{ session: SessionRow; events: Numbered[]; more: boolean } | undefined> {
    // The status first: by the time it shows rest, every message before that is committed.
    const session = await (this.watching ? findSession(tx, this.sessionId) : findSessionOf(tx, this.conversation));
    if (!session) return undefined;
    const result = await this.#resultOf(tx, session);
    const events = await this.#fromLog(tx, session);
    const posted = await messagesAfter(tx, this.conversation, this.#at.afterId);
    for (const { id, message } of posted.messages) {
      this.#at.afterId = id;
      events.push({ event: eventOf(message), id: this.eventId });
    }
    const more = posted.more || (this.#at.afterSeq ?? session.lastSeq) < session.lastSeq;
    if (more || !result) return { session, events, more };
    if (result.approval && session.conversationId !== this.conversation)
      events.push({ event: { type: 'approval', ...result.approval } });
    return { session, events: [...events, { event: result }], more };
  }

  async #resultOf(tx: Tx, { id: sessionId, status }: SessionRow) {
    if (status === 'queued' || status === 'running') return undefined;
    const open = status === 'waiting' ? await findOpenApproval(tx, sessionId) : undefined;
    if ((status === 'waiting' && !open) || (await hasErrands(tx, this.conversation))) return undefined;
    const approval = open && { id: open.id, ...openCard(open.id, cardFor(open.ask, { whole: true })) };
    return { type: 'result', sessionId, status, approval } as const;
  }

  async #fromLog(tx: Tx, { id, turn, conversationId, lastSeq }: SessionRow): Promise<Numbered[]> {
    const { afterSeq } = this.#at;
    this.#places.set(turn, conversationId);
    if (afterSeq === undefined || afterSeq >= lastSeq) return [];
    const upToSeq = Math.min(afterSeq + EVENTS_AT_ONCE, lastSeq);
    const { rows } = await readStretch(tx, id, {
      upToSeq,
      maxEvents: upToSeq - afterSeq,
      maxBytes: Number.MAX_SAFE_INTEGER,
    });
    for (const row of rows)
      if (!this.#places.has(row.turn)) this.#places.set(row.turn, await conversationOfTurn(tx, id, row.turn));
    const events = rows.flatMap(({ seq, turn, body }) => {
      this.#at.afterSeq = seq;
      const message =
        body.type !== 'decided' && this.#places.get(turn) !== this.conversation && messageFor(body, false);
      return message ? { event: eventOf(message), id: this.eventId } : [];
    });
    this.#at.afterSeq = upToSeq;
    return events;
  }
}

function eventOf({ kind, markdown, key = '', revises, buttons, footer, file }: Outgoing): ChatEvent {
  if (kind !== 'card') return { type: kind, markdown, footer, file, buttons };
  return revises
    ? { type: 'decided', id: revises, markdown }
    : { type: 'approval', id: key, markdown, buttons: buttons ?? [] };
}
