import { and, asc, eq, gt, inArray, or, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { events } from '../schema.ts';
import type { LoggedEvent } from './events.ts';

/** What came later in a turn to settle these calls: their results, any decisions, and the turn's end. */
export function readOutcomes(
  tx: Tx,
  sessionId: string,
  after: Pick<LoggedEvent, 'seq' | 'turn'>,
  callIds: string[],
): Promise<LoggedEvent[]> {
  const answered = sql`substring(left(${events.body}, 200) from '"type":"tool_result","callId":"(\\w+)"')`;
  return tx
    .select({ seq: events.seq, turn: events.turn, body: events.body, createdAt: events.createdAt })
    .from(events)
    .where(
      and(
        eq(events.sessionId, sessionId),
        gt(events.seq, after.seq),
        eq(events.turn, after.turn),
        or(
          inArray(events.type, ['decided', 'turn_ended']),
          and(inArray(events.type, ['tool_result', 'child']), inArray(answered, callIds)),
        ),
      ),
    )
    .orderBy(asc(events.seq));
}
