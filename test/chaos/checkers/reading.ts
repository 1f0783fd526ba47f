// What several checkers need to read out of a conversation.
import { BUNDLE_KEY, MOVED_KEY } from '../../../protocol/checkpoints.ts';
import { callsOf, textOf } from '../../../protocol/events.ts';
import type { Conversation, Evidence } from '../evidence.ts';
import { effectIn, replyIn, requestsIn } from '../words.ts';

export interface Finding {
  problem: string;
  conversation?: string;
}
export type Checker = (evidence: Evidence) => Finding[];

export const inEach =
  (check: (conversation: Conversation, evidence: Evidence) => Iterable<string>): Checker =>
  (evidence) =>
    evidence.conversations.flatMap((each) =>
      [...check(each, evidence)].map((problem) => ({ problem, conversation: each.id })),
    );

export const overall =
  (check: (evidence: Evidence) => Iterable<string>): Checker =>
  (evidence) =>
    [...check(evidence)].map((problem) => ({ problem }));

export const eventsOf = ({ events }: Conversation, type: string) => events.filter((event) => event.type === type);

export const movesIn = (conversation: Conversation) =>
  eventsOf(conversation, 'state').filter(({ key }) => key === MOVED_KEY);

/** Leaves out the notes of a move, which the gateway writes also between turns. */
export const workIn = (events: Conversation['events']) =>
  events.filter(({ type, key }) => type !== 'state' || ![MOVED_KEY, BUNDLE_KEY].includes(key));

/** What members asked for, in the order that they said it. */
export const requestsOf = ({ deeds, stranger }: Conversation) =>
  deeds.filter(({ kind, by }) => kind === 'request' && by !== stranger);

/** The `user` events by which a request entered the log. */
export const entriesOf = (conversation: Conversation, request: string) =>
  eventsOf(conversation, 'user').filter(({ text }) => requestsIn(text).includes(request));

export const replyOf = ({ blocks }, { replies }: Evidence) => {
  const id = replyIn(callsOf(blocks)[0]?.providerId ?? textOf(blocks));
  return replies.find((reply) => reply.id === id);
};

/** Each call in the log, with all that followed from it. */
export function callsIn(conversation: Conversation) {
  return eventsOf(conversation, 'assistant')
    .flatMap(({ blocks }) => callsOf(blocks))
    .map(({ id, input }) => {
      const effect = effectIn(input.command);
      const own = (type: string) => eventsOf(conversation, type).filter(({ callId }) => callId === id);
      return {
        id,
        effect,
        asker: requestsOf(conversation).find(({ what }) => effect.startsWith(`${what}fx`))?.by,
        approvals: conversation.approvals.filter(({ callId }) => callId === id),
        decisions: own('decided'),
        starts: own('tool_started'),
        results: own('tool_result'),
        runs: conversation.runs.filter((run) => run.effect === effect),
      };
    });
}

/** Each item with the one before it. */
export const pairs = <T>(items: T[]) => items.slice(1).map((item, index) => [items[index], item] as const);
