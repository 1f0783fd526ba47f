// Promises 4 and 5, judged by the ledger that the tool itself writes.
import { LIMITS } from '../../../protocol/limits.ts';
import { effectIn, OUTCOME_UNKNOWN } from '../words.ts';
import { callsIn, eventsOf, inEach } from './reading.ts';

export const runsOnceAndOnRecord = inEach(function* (conversation) {
  const calls = callsIn(conversation);
  for (const effect of new Set(conversation.runs.map((run) => run.effect))) {
    const runs = conversation.runs.filter((run) => run.effect === effect);
    if (runs.length > 1) yield `${effect} ran ${runs.length} times`;
    const start = calls.find((call) => call.effect === effect)?.starts[0];
    if (!(start?.atMs <= runs[0].atMs)) yield `${effect} ran before its start was stored`;
  }
});

export const resultsAreTrue = inEach(function* (conversation) {
  const warnedOf = eventsOf(conversation, 'notice').flatMap(({ user = '' }) =>
    OUTCOME_UNKNOWN.test(user) ? effectIn(user) : [],
  );
  for (const { effect, results, runs } of callsIn(conversation)) {
    const outcome = results[0]?.outcome;
    if (outcome === 'ok' && runs.length === 0) yield `${effect} is said to have run, and did not`;
    if (['denied', 'cancelled'].includes(outcome) && runs.length > 0)
      yield `${effect} is said to be ${outcome}, and ran`;
    if (outcome === 'unknown' && !warnedOf.includes(effect))
      yield `nobody was told that ${effect} has no known outcome`;
  }
});

export const resumesAreBounded = inEach(function* ({ states }) {
  for (const { turn, status, resumes } of states)
    if (status === 'running' && resumes > LIMITS.resumesPerTurn) yield `turn ${turn} was resumed too often`;
});

/** The first tap of the asker's to be stored is the decision, unless a stop or a message closed the card before it. */
function verdictOn({ approvals: [approval], asker }, { inbox }) {
  if (!approval || ['cancelled', 'superseded'].includes(approval.outcome)) return undefined;
  const tap = inbox.find(({ by, text }) => by === asker && text.endsWith(`:${approval.id}`));
  return tap && { choice: tap.text.split(':')[0], atMs: tap.atMs };
}

export const runsOnlyIfAllowed = inEach(function* (conversation) {
  const calls = callsIn(conversation).map((call) => ({ ...call, verdict: verdictOn(call, conversation) }));
  const standing = calls.find(({ verdict }) => verdict?.choice === 'always')?.verdict;
  for (const { effect, atMs } of conversation.runs) {
    const call = calls.find((each) => each.effect === effect);
    const leave = call?.approvals.length ? call.verdict : standing;
    if (!leave || leave.choice === 'deny' || leave.atMs > atMs) yield `${effect} ran without its asker’s leave`;
  }
});

export const oneTapDecides = inEach(function* (conversation) {
  for (const call of callsIn(conversation)) {
    const { effect, approvals, decisions, results, asker } = call;
    if (approvals.length > 1) yield `${effect} was asked about ${approvals.length} times`;
    if (decisions.length > 1) yield `${effect} was decided ${decisions.length} times`;
    const [{ outcome, by } = {}] = approvals;
    const choice = verdictOn(call, conversation)?.choice;
    const wasTapped = choice || ['allow', 'always', 'deny'].includes(outcome);
    if (wasTapped && (outcome !== choice || by !== asker))
      yield `${effect} was decided as ${outcome} by ${by}, but ${asker} first tapped ${choice}`;
    if (['allow', 'always'].includes(choice) && results[0]?.outcome === 'denied')
      yield `${effect} was allowed, and then refused`;
  }
});
