// Stores a worker's events, and with them, in the same transaction, everything that they mean for the chat.
import { z } from 'zod';
import type { Ask } from '../../protocol/ask.ts';
import type { Outgoing } from '../../protocol/chat.ts';
import { BUNDLE_KEY } from '../../protocol/checkpoints.ts';
import { callsOf, type EventOf, textOf, unwrap, WorkerEvent } from '../../protocol/events.ts';
import type { WorkerFrameOf } from '../../protocol/frames.ts';
import { codeBlock, shorten } from '../../protocol/markdown.ts';
import { isTooDeep } from '../../protocol/nesting.ts';
import { raise } from '../approvals/requests.ts';
import { charge } from '../budgets/meter.ts';
import { dropReplacedPacks } from '../housekeeping/bundles.ts';
import { observeEvents } from '../metrics/observe.ts';
import type { Session } from './session.ts';
import { closingOf, withReviewOffers } from './summary.ts';
import { failTurn, finishTurn, inputsOfTurn, requeue } from './turns.ts';

const Events = z.array(WorkerEvent);

export interface Recorded {
  /** The log's length as far as this attempt wrote it. */
  seq: number;
  /** Whether text that was being previewed is now posted. */
  replied: boolean;
}

/** Returns nothing if the events were refused. The caller has checked that the attempt owns the session. */
export async function record(session: Session, frame: WorkerFrameOf<'events'>): Promise<Recorded | undefined> {
  const { row } = session;
  if (frame.events.some((event) => isTooDeep(event)))
    return void (await rejectEvents(session, 'data that is nested too deeply'));
  const parsed = Events.safeParse(frame.events);
  if (!parsed.success) return void (await rejectEvents(session, z.prettifyError(parsed.error)));
  if (frame.afterSeq > row.lastSeq) return void (await rejectEvents(session, `a gap after event ${row.lastSeq}`));

  const fresh = parsed.data.slice(row.lastSeq - frame.afterSeq);
  const ending = fresh.find(({ type }) => type === 'asked' || type === 'turn_ended');
  if (ending && ending !== fresh.at(-1)) return void (await rejectEvents(session, 'events after the attempt’s end'));

  row.aliveAt = session.now;
  for (const event of fresh) await apply(session, event);
  await charge(session, fresh);
  observeEvents(session, fresh);
  const seq = row.lastSeq;
  // What the model said as it asked is often the reason to agree.
  const reason = ending?.type === 'asked' ? fresh.findLast(({ type }) => type === 'assistant') : undefined;
  const messages = fresh.flatMap((event) => messageFor(event, row.verbose || event === reason) ?? []);

  for (const message of ending?.type === 'turn_ended' ? closed(session, messages, ending) : messages)
    session.post(message);
  if (ending?.type === 'asked') await askOrOvertake(session, ending.ask);
  if (ending?.type === 'turn_ended') await finishTurn(session, ending.outcome);
  return { seq, replied: messages.some(({ endsPreview }) => endsPreview) };
}

/** A message that the agent had not read when it asked counts as it would a second later: as the answer. */
async function askOrOvertake(session: Session, ask: Ask): Promise<void> {
  const [unread] = await inputsOfTurn(session);
  if (!unread || !('callId' in ask)) return raise(session, ask);
  session.append({ type: 'decided', callId: ask.callId, choice: 'superseded', by: unread.sender });
  requeue(session);
}

async function apply(session: Session, event: WorkerEvent): Promise<void> {
  const { row } = session;
  session.append(event);
  if (event.type === 'state' && event.key === BUNDLE_KEY) await dropReplacedPacks(session, event.value);
  if (event.type === 'tool_result' && event.durationMs !== undefined) row.turnCalls++;
  if (event.type === 'user' && (await session.pending()).some(({ id }) => id === event.inputId)) {
    await session.settle(event.inputId, 'consumed');
  }
}

export function messageFor(event: WorkerEvent, withCommentary: boolean): Outgoing | undefined {
  if (event.type === 'assistant') {
    const markdown = textOf(event.blocks);
    const wanted = withCommentary || callsOf(event.blocks).length === 0;
    return wanted && markdown ? { kind: 'answer', markdown, endsPreview: true } : undefined;
  }
  const inner = unwrap(event);
  if (inner.type === 'notice' && inner.user) return { kind: 'notice', markdown: inner.user };
  if (inner.type === 'file_sent') return { kind: 'answer', markdown: inner.caption, file: inner.file };
  if (inner.type === 'turn_ended' && inner.error) return { kind: 'error', markdown: inner.error };
  return undefined;
}

/** Every turn ends in a message, and that message closes its status. */
function closed(session: Session, messages: Outgoing[], { changes }: EventOf<'turn_ended'>): Outgoing[] {
  const last = messages.at(-1);
  const close = (message: Outgoing) =>
    withReviewOffers(session, { ...message, ...closingOf(session, changes) }, changes);
  if (last && !last.file) return [...messages.slice(0, -1), close(last)];
  return [...messages, close({ kind: 'notice', markdown: 'Finished.' })];
}

/** Resending could never help, so the turn fails. */
export function rejectEvents(session: Session, cause: string): Promise<void> {
  const advice = 'Check that the worker and the gateway are the same version, then write to go on.';
  return failTurn(
    session,
    `My worker sent something that I could not store. ${advice}\n\n${codeBlock(shorten(cause, 500))}`,
  );
}
