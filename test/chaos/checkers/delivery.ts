// Promise 6: the chat shows what the log says that it should, in that order.
import { callsOf, textOf } from '../../../protocol/events.ts';
import type { Conversation, Evidence } from '../evidence.ts';
import { effectIn, GAVE_UP, isPreview, OUTCOME_UNKNOWN, PROVOKED, paragraphsIn, STOPPED } from '../words.ts';
import { callsIn, inEach, overall } from './reading.ts';

/** A message is seen a little after it is sent, and more so on a busy machine. */
const SEEN_WITHIN_MS = 2000;

function marksIn(text: string): string[] {
  if (STOPPED.test(text)) return ['a stop'];
  if (GAVE_UP.test(text)) return ['a failure'];
  if (OUTCOME_UNKNOWN.test(text)) return [`the warning on ${effectIn(text)}`];
  return effectIn(text) ? [`the card for ${effectIn(text)}`] : paragraphsIn(text);
}

function marksDue(conversation: Conversation): string[] {
  const carded = callsIn(conversation).filter(({ approvals }) => approvals.length > 0);
  return conversation.events.flatMap((event) => {
    if (event.type === 'assistant') return callsOf(event.blocks).length > 0 ? [] : marksIn(textOf(event.blocks));
    if (event.type === 'asked') return marksIn(carded.find(({ id }) => id === event.ask.callId)?.effect ?? '');
    if (event.type === 'turn_ended') return event.outcome === 'stopped' ? ['a stop'] : marksIn(event.error ?? '');
    return event.type === 'notice' ? marksIn(event.user ?? '') : [];
  });
}

/** Telegram cannot be asked whether a message arrived. So a repeat is excused there, if a fault could have hidden that. */
function compare(conversation: Conversation, { blows }: Evidence) {
  const due = marksDue(conversation);
  const lastSeenAtMs = new Map<string, number>();
  const problems: string[] = [];
  const unclear = new Set<string>();
  for (const { id, text, seenAtMs } of conversation.shown.filter((message) => !isPreview(message))) {
    for (const mark of marksIn(text)) {
      const sinceMs = lastSeenAtMs.get(mark) - SEEN_WITHIN_MS;
      const wasMuddled = () =>
        blows.some(({ muddles, fromMs, toMs }) => muddles && fromMs < seenAtMs && toMs > sinceMs);
      if (mark === due[0]) due.shift();
      else if (!lastSeenAtMs.has(mark))
        return { problems: [`${mark} is shown where ${due[0] ?? 'nothing'} is due`], unclear };
      else if (conversation.id.startsWith('telegram') && wasMuddled()) unclear.add(id);
      else problems.push(`${mark} is shown twice`);
      lastSeenAtMs.set(mark, seenAtMs);
    }
  }
  if (due.length > 0) problems.push(`${due[0]} never arrived`);
  return { problems, unclear };
}

export const shownOnceInOrder = inEach((conversation, evidence) => compare(conversation, evidence).problems);

export const countUnclearSends = (evidence: Evidence) =>
  evidence.conversations.reduce((sum, each) => sum + compare(each, evidence).unclear.size, 0);

/** This covers notices too, which have no marks. No fault refuses a message for good, so none may be given up. */
export const outboxMatchesChat = inEach(function* ({ id, outbox, shown }) {
  for (const row of outbox) if (row.state !== 'sent') yield `message ${row.id} is ${row.state}: ${row.error}`;
  const sent = outbox.reduce((sum, { revises, partsSent }) => sum + (revises ? 0 : partsSent), 0);
  const isSlack = id.startsWith('slack');
  if (isSlack ? shown.length !== sent : shown.length < sent)
    yield `${sent} messages were sent, and ${shown.length} are shown`;
  if (isSlack && shown.some(isPreview)) yield 'a preview was left behind';
});

export const withinPlatformLimits = overall(({ refusals }) =>
  [...new Set(refusals.chat)].filter((each) => !PROVOKED.test(each)).map((each) => `a platform refused ${each}`),
);
