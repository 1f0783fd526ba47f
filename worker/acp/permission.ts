// An agent's request for permission goes the way of any call: deny rules, hooks, rules and mode, a card.
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type EventOf, ToolCall } from '../../protocol/events.ts';
import { newId } from '../../protocol/ids.ts';
import { shorten } from '../../protocol/markdown.ts';
import { after } from '../../protocol/transcript.ts';
import { Agent } from '../agent/agent.ts';
import { CallRun, failureOf, foregone } from '../agent/call.ts';
import { type Turn, Waiting } from '../engine.ts';
import type { CallOutcome } from '../extension.ts';
import { judge, refusalOf } from '../permissions/judge.ts';
import { questionAbout } from '../permissions/question.ts';
import { State } from '../state.ts';
import { type Tool, ToolError } from '../tools/tool.ts';
import type { Reading } from './calls.ts';

/** The call on the latest card. The digest is of the call as it was before secrets were masked. */
const ASKED = new State('agentAsked', z.object({ call: ToolCall, digest: z.string() }));

/** Marks the calls in the log that are an external agent's. */
export const CALL_PREFIX = 'call_acp';

export function callFor({ name, input }: Pick<Reading, 'name' | 'input'>): ToolCall {
  const id = newId('call').replace('call_', CALL_PREFIX);
  return { type: 'call', id, providerId: id, name, input };
}

/** The latest card of this turn, if its decision has not been used. */
export function unusedDecision({ log }: Turn) {
  const events = after(log, 'turn_ended');
  const asked = ASKED.get({ log: events });
  const last = asked && events.findLast((event) => 'callId' in event && event.callId === asked.call.id);
  return asked && last?.type === 'decided' ? { ...asked, decision: last } : undefined;
}

export const refusalIn = (turn: Turn, decision: EventOf<'decided'> | undefined) =>
  foregone(turn, { abandoned: false, decision });

/** No mode, rule or hook may allow what a deny rule might have refused, had there been more to go by. */
function alwaysAsking({ models, extensions }: Agent): Agent {
  const agent = new Agent(models);
  agent.extensions.push(...extensions, {
    beforeCall: ({ policy }, _call, access) =>
      policy.mode === 'dontAsk'
        ? { refusal: 'Refused: it says too little for the rules to judge, and in dontAsk mode nobody is asked.' }
        : { question: questionAbout(access, []) },
  });
  return agent;
}

/** Without a refusal, the call may run, and its start is stored. Throws `Waiting` if a person must be asked first. */
export async function admit(
  agent: Agent,
  turn: Turn,
  reading: Reading,
  agentCallId: string,
): Promise<{ call: ToolCall; refusal?: CallOutcome }> {
  const { name, input, vague, fault, activity } = reading;
  // Two vague calls may look alike and differ, so a decision on one holds for that very request alone.
  const digest = hash('sha256', JSON.stringify([name, input, vague && agentCallId]));
  const unused = unusedDecision(turn);
  const decided = unused?.digest === digest ? unused : undefined;
  const call = decided ? { ...decided.call, input } : callFor(reading);
  const refusal: CallOutcome | undefined = fault
    ? { outcome: 'denied', text: fault }
    : refusalIn(turn, decided?.decision);
  if (refusal) return { call, refusal };

  // Of several files, the one that the rules are hardest on speaks for the call.
  let [access] = reading.accesses;
  for (const other of reading.accesses.length > 1 ? reading.accesses : []) {
    const text = await refusalOf(turn, other);
    if (text) return { call, refusal: { outcome: 'denied', text } };
    if (!('allowedBy' in (await judge(agent, turn, other)))) access = other;
  }
  const tool: Tool = {
    name,
    description: '',
    input: z.unknown(),
    async prepare(given) {
      if (!isDeepStrictEqual(given, input))
        throw new ToolError('Not run: a hook changed it, and I cannot pass that on.');
      return { access, activity, run: () => Promise.reject(new Error('The agent runs its own tools')) };
    },
  };
  try {
    await new CallRun(vague ? alwaysAsking(agent) : agent, turn, call, decided?.decision, tool).admit();
    return { call };
  } catch (error) {
    turn.signal.throwIfAborted();
    if (!(error instanceof Waiting)) return { call, refusal: failureOf(error) };
    if (error.ask.kind !== 'tool' || error.ask.callId !== call.id) throw error;
    ASKED.set(turn, { call, digest });
    if (!vague) throw error;
    const notes = ['I am asking because the agent says too little about this for the rules to judge.'];
    throw new Waiting({ ...error.ask, title: `Allow ${shorten(reading.subject, 150)}?`, notes, rules: [] });
  }
}
