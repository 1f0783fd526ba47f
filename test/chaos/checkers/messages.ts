// Promises 1 and 2: what was acknowledged is stored, counts once, and survives.
import { textOf } from '../../../protocol/events.ts';
import { answeredIn, GAVE_UP, paragraphsIn, requestsIn, STOPPED } from '../words.ts';
import { callsIn, entriesOf, eventsOf, inEach, movesIn, pairs, requestsOf } from './reading.ts';

export const storedBeforeAcknowledged = inEach(function* ({ deeds, inbox, stranger }) {
  for (const person of new Set(deeds.map(({ by }) => by).filter((by) => by !== stranger))) {
    const sent = deeds.filter(({ by }) => by === person);
    const stored = inbox.filter(({ by }) => by === person);
    if (stored.length > sent.length) yield `${person} sent ${sent.length} things, and ${stored.length} are stored`;
    const acknowledged = sent
      .filter((deed) => deed.acknowledgedAtMs)
      .sort((a, b) => a.acknowledgedAtMs - b.acknowledgedAtMs);
    const storedAtMs = stored.map(({ atMs }) => atMs).sort((a, b) => a - b);
    const early = acknowledged.find(({ acknowledgedAtMs }, index) => !(storedAtMs[index] <= acknowledgedAtMs));
    if (early) yield `by the time that ${early.what} was acknowledged, more had been acknowledged than stored`;
  }
});

export const answeredOnceOrExplained = inEach(function* (conversation) {
  const { shown } = conversation;
  for (const { what } of requestsOf(conversation).filter(({ acknowledgedAtMs }) => acknowledgedAtMs)) {
    const entries = entriesOf(conversation, what);
    if (entries.length > 1) yield `${what} entered the log ${entries.length} times`;
    const isAnswered = shown.some(({ text }) => answeredIn(text).includes(what));
    const isDropped = shown.some(({ text }) => STOPPED.test(text) && requestsIn(text).includes(what));
    // That the chat is told of such an end is promise 6.
    const isCutShort = eventsOf(conversation, 'turn_ended').some(
      ({ turn, outcome }) => turn === entries[0]?.turn && outcome !== 'done',
    );
    if (!isAnswered && !isDropped && !isCutShort) yield `${what} got neither an answer nor a reason`;
    if (isDropped && entries.length > 0) yield `${what} was reported as dropped, but is in the log`;
  }
});

/** Slack sends an unacknowledged event again whenever it likes, so there only an acknowledged one has a fixed place. */
export const enteredInOrder = inEach(function* (conversation) {
  const entered = requestsOf(conversation).flatMap((deed) =>
    entriesOf(conversation, deed.what)
      .slice(0, 1)
      .map(({ seq, inputId }) => ({ ...deed, seq, inputId })),
  );
  for (const person of new Set(entered.map(({ by }) => by))) {
    const inLog = entered.filter(({ by }) => by === person).sort((a, b) => a.seq - b.seq);
    for (const [first, second] of pairs(inLog)) {
      const saidLater = entered.indexOf(first) > entered.indexOf(second);
      const wasFixed = conversation.id.startsWith('telegram') || second.acknowledgedAtMs < first.atMs;
      if (first.inputId > second.inputId || (saidLater && wasFixed)) yield `${first.what} overtook ${second.what}`;
    }
  }
});

export const nothingShownIsForgotten = inEach(function* (conversation) {
  const logged = eventsOf(conversation, 'assistant').flatMap(({ blocks }) => paragraphsIn(textOf(blocks)));
  for (const { text } of conversation.shown) {
    const [stray] = paragraphsIn(text).filter((paragraph) => !logged.includes(paragraph));
    if (stray) yield `the chat shows ${stray}, which the log does not have`;
  }
});

/** Only a move from a worker that is gone may lose an edit, and that move says so. */
export const editsSurvive = inEach(function* (conversation) {
  const calls = callsIn(conversation);
  for (const {
    effect,
    starts: [start],
    runs: [run],
  } of calls.filter(({ starts, runs }) => starts[0] && runs[0])) {
    const since = movesIn(conversation).findLast(({ seq, value }) => seq < start.seq && !value.whole)?.seq ?? 0;
    const made = calls.filter(
      ({ results: [result] }) => result?.outcome === 'ok' && result.seq > since && result.seq < start.seq,
    );
    const lost = made.find((earlier) => !run.found.includes(earlier.effect));
    if (lost) yield `the edit of ${lost.effect} was gone when ${effect} ran`;
  }
});

/** Nothing in the suite goes wrong of itself, so any other failure is damage that a restart did not repair. */
export const recoversUnaided = inEach(function* (conversation) {
  for (const { text } of conversation.shown)
    if (text.startsWith('Something went wrong')) yield `the chat shows: ${text}`;
  for (const { turn, outcome, error } of eventsOf(conversation, 'turn_ended'))
    if (outcome === 'failed' && !GAVE_UP.test(error)) yield `turn ${turn} failed: ${error}`;
  for (const { effect, starts, results } of callsIn(conversation)) {
    const [[start], [result]] = [starts, results];
    // The end of an attempt kills its tools, and the next attempt says so.
    const outlivedItsAttempt = start && (start.turn !== result?.turn || start.attempt !== result.attempt);
    const wasKilled = outlivedItsAttempt && result?.text?.endsWith('[Stopped before it finished.]');
    if (result?.outcome === 'error' && !wasKilled) yield `${effect} failed: ${result.text}`;
  }
});
