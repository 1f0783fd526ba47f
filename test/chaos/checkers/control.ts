// Promise 9: a stop holds, and every wait ends.
import { isActive } from '../../../protocol/events.ts';
import { entriesOf, inEach, overall, requestsOf, workIn } from './reading.ts';

export const stopsHold = inEach(function* (conversation) {
  for (const stop of conversation.deeds.filter(({ kind }) => kind === 'stop')) {
    for (const { what } of requestsOf(conversation).filter(({ acknowledgedAtMs }) => acknowledgedAtMs <= stop.atMs)) {
      const turn = entriesOf(conversation, what)[0]?.turn;
      const late = workIn(conversation.events).find(
        (event) => event.turn === turn && event.atMs > stop.acknowledgedAtMs,
      );
      if (late) yield `the turn of ${what} went on after a stop was acknowledged, with event ${late.seq}`;
    }
  }
});

export const nothingIsStuck = inEach(function* ({ waitsFor, deeds, states, inbox, approvals }) {
  if (waitsFor) yield `people still wait for ${waitsFor}`;
  for (const { what, acknowledgedAtMs } of deeds) if (!acknowledgedAtMs) yield `${what} was never acknowledged`;
  if (isActive(states.at(-1)?.status)) yield `turn ${states.at(-1).turn} is still ${states.at(-1).status}`;
  for (const { id, state } of inbox) if (state === 'pending') yield `message ${id} is still unread`;
  for (const { id, outcome } of approvals) if (!outcome) yield `card ${id} is still open`;
});

export const processesEndTheirWork = overall(function* ({ crashes, openStreams }) {
  yield* crashes;
  if (openStreams > 0) yield `workers still read ${openStreams} model streams that no turn needs`;
});
