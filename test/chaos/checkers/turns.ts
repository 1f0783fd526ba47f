// Promises 3 and 7: one writer at a time, and a log that makes a valid transcript.
import { LEASE_MS } from '../world.ts';
import { callsIn, eventsOf, inEach, movesIn, overall, pairs, replyOf, workIn } from './reading.ts';

export const logIsOneLine = inEach(function* ({ events }) {
  for (const [before, event] of pairs(events))
    if (event.seq !== before.seq + 1) yield `the log jumps from event ${before.seq} to ${event.seq}`;
  for (const [before, event] of pairs(workIn(events))) {
    const isNextTurn = event.turn > before.turn;
    if (isNextTurn !== (before.type === 'turn_ended'))
      yield `event ${event.seq}, of turn ${event.turn}, follows a ${before.type} of turn ${before.turn}`;
    else if (!isNextTurn && (event.turn < before.turn || event.attempt < before.attempt))
      yield `event ${event.seq} is from an earlier attempt than the one before it`;
  }
});

/** The model and the tool each saw for themselves who called, and when. */
export const onlyTheOwnerActs = inEach(function* (conversation, evidence) {
  const acts = [
    ...eventsOf(conversation, 'assistant').map((event) => ({ event, act: replyOf(event, evidence) })),
    ...callsIn(conversation).flatMap(({ starts, runs }) =>
      starts.flatMap((event) => runs.map((act) => ({ event, act }))),
    ),
  ];
  for (const { event, act } of acts) {
    const { seq, turn, attempt } = event;
    const owner = conversation.states.find(
      (state) => state.status === 'running' && state.turn === turn && state.attempt === attempt,
    );
    if (!owner || owner.worker !== act?.worker)
      yield `event ${seq} is the work of ${act?.worker}, in an attempt of ${owner?.worker}`;
    else if (act.atMs < owner.atMs) yield `event ${seq} is work from before its attempt began`;
  }
});

/** An attempt that its worker has begun is lost only with that worker, with its lease, or by a move. */
export const attemptsOutliveGateways = inEach(function* (conversation, { blows }) {
  for (const [running, next] of pairs(conversation.states)) {
    if (running.status !== 'running' || next.turn !== running.turn || next.resumes <= running.resumes) continue;
    const { turn, attempt, worker } = running;
    // A worker that is back in time carries on with the same attempt.
    const successor = conversation.states
      .slice(conversation.states.indexOf(next))
      .find(({ status }) => status === 'running');
    if (successor?.turn !== turn || successor.attempt === attempt) continue;
    const wasBegun = conversation.events.some(
      (event) => event.turn === turn && event.attempt === attempt && event.type !== 'user',
    );
    // Until its successor began, it could still have been taken up again.
    const wasKilled = blows.some(
      ({ interrupts, target, fromMs, toMs }) =>
        interrupts && target === worker && fromMs < successor.atMs && toMs > running.atMs,
    );
    const wasMoved = movesIn(conversation).some((move) => move.turn === turn && move.attempt === attempt);
    // A lease is counted from the start of its transaction, which may have waited for a lock.
    const mayHaveLapsed = next.atMs - running.atMs > LEASE_MS / 2;
    if (wasBegun && !wasKilled && !wasMoved && !mayHaveLapsed)
      yield `attempt ${attempt} of turn ${turn} was taken from ${worker}, which was alive and within its lease`;
  }
});

/** The fake's signatures bind the prompt, the tools and every earlier message. */
export const modelAcceptsEveryRequest = overall(({ refusals }) =>
  [...new Set(refusals.model)].map((refusal) => `the model refused a request: ${refusal}`),
);

export const transcriptIsWhole = inEach(function* (conversation, evidence) {
  const replies = eventsOf(conversation, 'assistant');
  for (const [index, event] of replies.entries()) {
    const after = replyOf(event, evidence)?.after;
    if (after !== index) yield `event ${event.seq} follows ${index} replies, but the model was shown ${after}`;
  }
  for (const { effect, results } of callsIn(conversation))
    if (results.length !== 1) yield `${effect} has ${results.length} results`;
});
