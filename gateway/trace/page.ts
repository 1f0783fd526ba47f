// One page of a log, with how the things that it leaves open turned out.
import type { Tx } from '../../db/database.ts';
import { type LoggedEvent, readStretch } from '../../db/queries/events.ts';
import { readOutcomes } from '../../db/queries/outcomes.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import { type EventOf, type SessionEvent, unwrap } from '../../protocol/events.ts';
import { callsIn, withoutPersonalMemory } from './read.ts';

const PAGE_BYTES = 4 * 1024 * 1024;

type Dated<Event> = Event & { at: Date };

export interface Entry {
  event: Exclude<SessionEvent, { type: 'child' }>;
  position: { id: string; turn: number; at: string; agentId?: string };
}

export interface LogPage {
  entries: Entry[];
  /** Events up to here are on earlier pages. */
  afterSeq: number;
  /** By call. */
  results: Map<string, Dated<EventOf<'tool_result'>>>;
  /** By the id of the entry that asked. */
  decisions: Map<string, Dated<EventOf<'decided'>>>;
  endedTurns: Set<number>;
}

interface Wanted {
  upToSeq?: number;
  maxEvents: number;
  /** With personal memory, and the thinking that may quote it. */
  whole: boolean;
}

export async function readPage(tx: Tx, { id, lastSeq }: SessionRow, wanted: Wanted): Promise<LogPage> {
  const upToSeq = Math.min(wanted.upToSeq ?? lastSeq, lastSeq);
  const { rows, afterSeq } = await readStretch(tx, id, { upToSeq, maxEvents: wanted.maxEvents, maxBytes: PAGE_BYTES });
  const last = rows.at(-1);
  const callIds = callsIn(rows.filter(({ turn }) => turn === last?.turn)).map((call) => call.id);
  const later = last && upToSeq < lastSeq ? await readOutcomes(tx, id, last, callIds) : [];
  const all = wanted.whole ? [...rows, ...later] : withoutPersonalMemory([...rows, ...later]);
  return { entries: all.slice(0, rows.length).map(entryOf), afterSeq, ...outcomesIn(all) };
}

const entryOf = ({ seq, turn, createdAt, body }: LoggedEvent): Entry => ({
  event: body.type === 'child' ? body.event : body,
  position: {
    id: String(seq),
    turn,
    at: createdAt.toISOString(),
    agentId: body.type === 'child' ? body.agentId : undefined,
  },
});

function outcomesIn(rows: LoggedEvent[]) {
  const outcomes: Omit<LogPage, 'entries' | 'afterSeq'> = {
    results: new Map(),
    decisions: new Map(),
    endedTurns: new Set(),
  };
  // A turn waits on one request at a time.
  let asking: string | undefined;
  for (const { seq, turn, createdAt: at, body } of rows) {
    const event = unwrap(body);
    if (event.type === 'tool_result') outcomes.results.set(event.callId, { ...event, at });
    if (event.type === 'turn_ended') outcomes.endedTurns.add(turn);
    if (event.type === 'decided' && asking) outcomes.decisions.set(asking, { ...event, at });
    if (event.type === 'decided' || event.type === 'turn_ended') asking = undefined;
    if (event.type === 'asked') asking = String(seq);
  }
  return outcomes;
}
