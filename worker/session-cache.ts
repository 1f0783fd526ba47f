import type { EventOf, SessionEvent } from '../protocol/events.ts';
import { Recent } from './recent.ts';

export interface CachedSession {
  /** Only events that the gateway has stored. */
  log: SessionEvent[];
  lateResults: Map<string, EventOf<'tool_result'>>;
  /** The size of the log's first events, so that only later ones need measuring. */
  measured: { events: number; chars: number };
}

const MAX_SESSIONS = 200;
const MAX_CHARS = 32 * 1024 * 1024;

/** The logs of recent sessions, so that a follow-up needs only the events that are new. */
export class SessionCache {
  readonly #recent = new Recent<string, CachedSession>({ entries: MAX_SESSIONS, size: MAX_CHARS });

  /** The entry is the caller's until it is put back. */
  take(sessionId: string): CachedSession {
    return this.#recent.take(sessionId) ?? { log: [], lateResults: new Map(), measured: { events: 0, chars: 0 } };
  }

  put(sessionId: string, session: CachedSession): void {
    const { log, measured } = session;
    for (const event of log.slice(measured.events)) measured.chars += JSON.stringify(event).length;
    measured.events = log.length;
    this.#recent.put(sessionId, session, measured.chars);
  }
}
