import type { Tx } from '../../db/database.ts';
import { appendAudit, type NewAuditEntry } from '../../db/queries/audit.ts';
import { lockConversationName, pointConversation } from '../../db/queries/conversations.ts';
import { enqueue } from '../../db/queries/outbox.ts';
import {
  insertSession,
  type LockedSession,
  lockSession,
  lockSessionOf,
  type NewSession,
} from '../../db/queries/sessions.ts';
import type { Outgoing, Place } from '../../protocol/chat.ts';
import { newId, platformOf } from '../../protocol/ids.ts';
import type { Person } from '../../protocol/policy.ts';
import type { Context } from '../context.ts';
import { API_PLATFORM } from '../identity.ts';
import type { Signal } from '../signals.ts';
import { Session } from './session.ts';

/**
 * One transaction's changes. Sessions are locked as they are opened and written once at the end, together with
 * their messages. Nothing outside the database happens before the commit.
 */
export class Work {
  readonly context: Context;
  readonly tx: Tx;
  /** Whose word is being acted on. Changes to settings are audited in their name. */
  actor: Person | undefined;
  readonly afterCommit: (() => void)[] = [];
  readonly afterRollback: (() => void)[] = [];
  readonly #sessions = new Map<string, Session>();
  readonly #messages: [string, Outgoing][] = [];
  readonly #audit: NewAuditEntry[] = [];
  readonly #signals = new Map<string, Signal>();

  constructor(context: Context, tx: Tx) {
    this.context = context;
    this.tx = tx;
  }

  get sessions(): Session[] {
    return [...this.#sessions.values()];
  }

  /** Takes in a row that a query has locked. A session that is open already keeps its changes. */
  adopt(row: LockedSession): Session {
    const session = this.#sessions.get(row.id) ?? new Session(this, row);
    this.#sessions.set(row.id, session);
    return session;
  }

  async session(id: string): Promise<Session | undefined> {
    const row = await lockSession(this.tx, id);
    return row && this.adopt(row);
  }

  /** The conversation's current session. Either way, the conversation is locked from here on. */
  async sessionOf(conversationId: string): Promise<Session | undefined> {
    let row = await lockSessionOf(this.tx, conversationId);
    if (!row && this.context.db.shared) {
      await lockConversationName(this.tx, conversationId);
      row = await lockSessionOf(this.tx, conversationId);
    }
    return row && this.adopt(row);
  }

  /** Creates a session and makes it the conversation's current one. */
  async newSession(
    conversationId: string,
    owner: Person,
    place: Place,
    settings: Partial<NewSession> = {},
  ): Promise<Session> {
    const defaults = { id: newId('ses'), repo: null, model: null, mode: this.context.config.mode, allowRules: [] };
    const row = await insertSession(this.tx, {
      ...defaults,
      ...settings,
      conversationId,
      ownerId: owner.id,
      placeId: place.id,
      private: place.private,
    });
    await pointConversation(this.tx, conversationId, row.id);
    return this.adopt(row);
  }

  post(conversationId: string, message: Outgoing): void {
    this.#messages.push([conversationId, this.context.redactor.json(message)]);
    this.signal({ type: 'posted', conversationId });
  }

  audit(entry: Pick<NewAuditEntry, 'action' | 'person' | 'detail'> & Partial<NewAuditEntry>): void {
    this.#audit.push({ sessionId: null, repo: null, ...this.context.redactor.json(entry) });
  }

  signal(signal: Signal): void {
    this.#signals.set(JSON.stringify(signal), signal);
  }

  /** The statements go out together and run in order, which saves PostgreSQL a round trip for each. */
  async save(): Promise<void> {
    const { tx, context } = this;
    const stateFor = (conversationId: string) => (platformOf(conversationId) === API_PLATFORM ? 'posted' : 'pending');
    // First, because saving a session may add a signal.
    const sessions = this.sessions.map((session) => session.save());
    const signals = [...this.#signals.values()];
    this.afterCommit.push(...signals.map((signal) => () => context.signals.emit(signal)));
    await Promise.all([
      ...sessions,
      ...this.#audit.map((entry) => appendAudit(tx, entry)),
      ...this.#messages.map(([to, message]) => enqueue(tx, to, message, stateFor(to))),
      context.signals.broadcast(tx, ...signals),
    ]);
  }
}
