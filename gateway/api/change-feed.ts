// Notices what consoles should fetch again. It reads the database, so it sees other gateways' work at no cost to any
// turn, and it runs only while someone listens.
import { every, pause, SECOND_MS } from '../../base/clock.ts';
import { openAudiences } from '../../db/queries/approvals.ts';
import { findSession, stirringSessions } from '../../db/queries/session-list.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import type { Change } from '../../protocol/api/overview.ts';
import type { Context } from '../context.ts';
import { workersInService } from '../link/presence.ts';
import { Bell } from './event-stream.ts';

const SESSIONS_MS = SECOND_MS;
const WORKERS_MS = 3 * SECOND_MS;
const LEAST_GAP_MS = 100;
/** A change bears the time at which its transaction began, so it can appear well after that. */
const LOOK_BACK_MS = 15 * SECOND_MS;

export interface Noticed extends Change {
  /** What decides who may hear of it. Missing once the session is deleted. */
  session?: Pick<SessionRow, 'ownerId' | 'repo'>;
  /** For a request: those whom it was put to, who may not see its session. */
  audience?: string[];
}
type Listener = (change: Noticed) => void;

export class ChangeFeed {
  readonly #context: Context;
  readonly #listeners = new Set<Listener>();
  #running: AbortController | undefined;
  #audiences = new Map<string, string[]>();

  constructor(context: Context) {
    this.#context = context;
  }

  listen(until: AbortSignal, listener: Listener): void {
    if (until.aborted) return;
    this.#listeners.add(listener);
    this.#running ??= this.#start();
    until.addEventListener('abort', () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size > 0) return;
      this.#running?.abort();
      this.#running = undefined;
    });
  }

  #tell(change: Noticed): void {
    for (const listener of this.#listeners) listener(change);
  }

  #start(): AbortController {
    const { db, signals, closing } = this.#context;
    const running = new AbortController();
    const { signal } = running;
    signals.on('settings', signal, () => this.#tell({ topic: 'settings' }));
    signals.on('missed', signal, () => this.#tell({ topic: 'all' }));
    signals.on('scheduled', signal, () => this.#tell({ topic: 'schedules' }));
    signals.on('changed', signal, ({ topic, sessionId }) =>
      this.#attempt(async () => {
        const session = sessionId ? await db.query((tx) => findSession(tx, sessionId)) : undefined;
        this.#tell({ topic, sessionId, session });
      }),
    );
    closing.addEventListener('abort', () => running.abort(), { signal });
    void this.#watchSessions(signal);
    void this.#watchWorkers(signal);
    return running;
  }

  async #watchSessions(until: AbortSignal): Promise<void> {
    const { db, signals } = this.#context;
    const bell = new Bell();
    signals.on('posted', until, bell.ring);
    until.addEventListener('abort', bell.ring);
    void every(SESSIONS_MS, until, async () => bell.ring());
    let seen = new Map<string, string>();
    for (; !until.aborted; await bell.wait()) {
      await this.#attempt(async () => {
        const rows = await db.query((tx) => stirringSessions(tx, LOOK_BACK_MS));
        const now = new Map(rows.map((row) => [row.id, JSON.stringify(row)]));
        for (const session of rows)
          if (seen.get(session.id) !== now.get(session.id))
            this.#tell({ topic: 'sessions', sessionId: session.id, session });
        seen = now;
        await this.#noticeApprovals();
      });
      await pause(LEAST_GAP_MS, until);
    }
  }

  async #noticeApprovals(): Promise<void> {
    const before = this.#audiences;
    const open = await this.#context.db.query(openAudiences);
    const now = new Map(open.map(({ id, copiedTo, principal }) => [id, copiedTo.concat(principal?.id ?? [])]));
    this.#audiences = now;
    for (const [id, audience] of [...before, ...now])
      if (before.has(id) !== now.has(id)) this.#tell({ topic: 'approvals', audience });
  }

  #watchWorkers(until: AbortSignal): Promise<void> {
    let seen: string | undefined;
    return every(WORKERS_MS, until, () =>
      this.#attempt(async () => {
        const workers = await this.#context.db.query(workersInService);
        const now = JSON.stringify(workers.map((worker) => ({ ...worker, seenAt: null })));
        if (seen !== undefined && now !== seen) this.#tell({ topic: 'workers' });
        seen = now;
      }),
    );
  }

  /** A failure only delays a hint. */
  #attempt(task: () => Promise<void>): Promise<void> {
    return task().catch((err) => this.#context.log.debug({ err }, 'Could not look for changes'));
  }
}
