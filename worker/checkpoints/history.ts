// What the log remembers of a session's checkpoints.
import { z } from 'zod';
import { BUNDLE_KEY, Bundle, Checkpoint } from '../../protocol/checkpoints.ts';
import { type SessionEvent, unwrap } from '../../protocol/events.ts';
import { type Logged, State } from '../state.ts';

export const MAX_STEPS = 20;
const LATEST_KEY = 'checkpoint';

const Span = z.object({ before: Checkpoint, after: Checkpoint });
export type Span = z.infer<typeof Span>;

/** What one turn changed. It has several spans only in a user's own checkout, where they edited between its tools. */
const Step = z.object({ turnId: z.number(), spans: z.array(Span).min(1) });
export type Step = z.infer<typeof Step>;

/** Both lists hold turn ids, the next to be undone or redone last. */
const History = z.object({ done: z.array(z.number()), undone: z.array(z.number()) });

export const LATEST = new State(LATEST_KEY, Checkpoint);
export const BUNDLE = new State(BUNDLE_KEY, Bundle);
export const HISTORY = new State('undo history', History);
/** By turn id. */
export const STEP = new State('step', Step);

export const historyOf = (visit: Logged) => HISTORY.get(visit) ?? { done: [], undone: [] };

export const isSame = (a: Checkpoint, b: Checkpoint) => a.tree === b.tree && a.head === b.head && a.ref === b.ref;

export const isState = (event: SessionEvent, key: string) => event.type === 'state' && event.key === key;

export const isCheckpoint = (event: SessionEvent) => isState(event, LATEST_KEY);

/** The turn that an event belongs to goes by the id of the message that began it, which no other session's has. */
export function turnIdAt({ log }: Logged, index = log.length - 1): number {
  let id = 0;
  for (let at = index; at >= 0 && log[at]?.type !== 'turn_ended'; at--) {
    const event = log[at];
    if (event?.type === 'user') id = event.inputId;
  }
  return id;
}

/** The turn whose tools have run since the last checkpoint, if any have. */
export function uncheckedTurn(visit: Logged): number | undefined {
  const index = visit.log.findLastIndex((event) => isCheckpoint(event) || unwrap(event).type === 'tool_started');
  const event = visit.log[index];
  return event && !isCheckpoint(event) ? turnIdAt(visit, index) : undefined;
}

/** Whether the turn has done nothing since its last checkpoint but talk, and wait for a decision. */
export function isJustChecked({ log }: Logged): boolean {
  const isIdle = (event: SessionEvent) =>
    isState(event, BUNDLE_KEY) || ['assistant', 'asked', 'decided'].includes(event.type);
  const last = log.findLast((event) => !isIdle(event));
  return last !== undefined && isCheckpoint(last);
}

/** How the files stood before the session's first tool. */
export const firstCheckpoint = ({ log }: Logged) => LATEST.get({ log: log.filter(isCheckpoint).slice(0, 1) });

/** Every checkpoint that /undo or /redo can lead to. */
export function reachable(visit: Logged): Checkpoint[] {
  const { done, undone } = historyOf(visit);
  return [...done, ...undone]
    .flatMap((id) => STEP.get(visit, String(id))?.spans ?? [])
    .flatMap(({ before, after }) => [before, after]);
}
