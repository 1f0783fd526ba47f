// How much real work a run saw. Checkers find nothing in an idle system, so too little is a failure.
import { callsIn, eventsOf, movesIn, pairs, requestsOf } from './checkers/reading.ts';
import type { Conversation, Evidence } from './evidence.ts';
import { ANSWERS_PER_FAULT } from './storm.ts';
import { answeredIn } from './words.ts';

const answers = (platform: string) => (each: Conversation) =>
  each.id.startsWith(platform) ? new Set(each.shown.flatMap(({ text }) => answeredIn(text))).size : 0;
const cards =
  (...outcomes: string[]) =>
  (each: Conversation) =>
    each.approvals.filter(({ outcome }) => outcomes.includes(outcome)).length;
const turns = (outcome: string) => (each: Conversation) =>
  eventsOf(each, 'turn_ended').filter((event) => event.outcome === outcome).length;
const changes = (test) => (each: Conversation) => pairs(each.states).filter(([from, to]) => test(from, to)).length;

/** How to count each in a conversation, and the least that there must be for each fault. */
const MEASURES: Record<string, [count: (conversation: Conversation) => number, perFault: number]> = {
  requests: [(each) => requestsOf(each).length, ANSWERS_PER_FAULT],
  'answered on Slack': [answers('slack'), 0.25],
  'answered on Telegram': [answers('telegram'), 0.25],
  'tool runs': [({ runs }) => runs.length, 0.1],
  'cards allowed': [cards('allow', 'always'), 0.1],
  'cards denied': [cards('deny'), 0.02],
  'turns stopped': [turns('stopped'), 0.02],
  'attempts resumed': [changes((from, to) => to.resumes > from.resumes), 0.01],
  'requests by strangers': [
    ({ deeds, stranger }) => deeds.filter(({ kind, by }) => kind === 'request' && by === stranger).length,
    0.01,
  ],
  'tools with no known outcome': [
    (each) => callsIn(each).filter(({ results }) => results[0]?.outcome === 'unknown').length,
    0,
  ],
  'turns given up after bounded tries': [turns('failed'), 0],
  'sessions moved': [(each) => movesIn(each).length, 0.01],
};

export function trafficIn({ conversations, blows }: Evidence, faults: number) {
  const counts = Object.entries(MEASURES).map(([name, [count, perFault]]) => ({
    name,
    count: conversations.reduce((sum, each) => sum + count(each), 0),
    least: Math.floor(faults * perFault),
  }));
  return [{ name: 'faults', count: blows.filter(({ struck }) => struck).length, least: faults }, ...counts];
}

export const shortfallsIn = (evidence: Evidence, faults: number) =>
  trafficIn(evidence, faults)
    .filter(({ count, least }) => count < least)
    .map(({ name, count, least }) => ({ checker: 'enough-traffic', problem: `${name}: ${count}, under ${least}` }));
