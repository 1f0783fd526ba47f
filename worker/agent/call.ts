// The one path of every tool call: validate → deny rules → hooks → rules and mode → ask → record → run.
import { z } from 'zod';
import { messageOf, UserError } from '../../base/log.ts';
import type { EventOf, ToolCall } from '../../protocol/events.ts';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import { type CallState, stateOfCall } from '../../protocol/transcript.ts';
import { type Turn, Waiting } from '../engine.ts';
import type { CallOutcome, Ruling } from '../extension.ts';
import { ADVICE } from '../permissions/advice.ts';
import { judge, refusalOf } from '../permissions/judge.ts';
import { State } from '../state.ts';
import { type Access, type Prepared, type Tool, ToolError } from '../tools/tool.ts';
import type { Agent } from './agent.ts';

/** An input as a hook left it. A decision is on that input, so it is kept, and hooks are not asked again. */
const REWRITTEN = new State('input', z.record(z.string(), z.unknown()));

class Refused extends Error {}

/** Gives the call its result, once. Throws `Waiting` if a person must be asked first. */
export async function settleCall(agent: Agent, turn: Turn, call: ToolCall): Promise<CallOutcome> {
  const state = stateOfCall(turn.log, call.id);
  if (state.result) return state.result;
  const run = new CallRun(agent, turn, call, state.decision);
  const { outcome, text, images } = foregone(turn, state) ?? (await run.carryOut());
  turn.record({ type: 'tool_result', callId: call.id, outcome, text, images, durationMs: run.durationMs });
  // As recorded, which is with secrets masked.
  const result = turn.log.at(-1) as EventOf<'tool_result'>;
  if (!state.abandoned) for (const each of agent.extensions) await each.afterCall?.(turn, run.call, result, run.access);
  return result;
}

/** The result of a call that must not run, or not again. */
export function foregone(turn: Turn, { started, abandoned, decision }: CallState): CallOutcome | undefined {
  if (started) return turn.lateResults.get(started.callId) ?? reportUnknown(turn, started);
  if (abandoned) return { outcome: 'cancelled', text: 'Not run: the turn ended first.' };
  if (decision?.choice === 'superseded') {
    return { outcome: 'denied', text: `Not run: ${decision.by.name} answered with the message that follows.` };
  }
  if (decision?.choice === 'deny') {
    return { outcome: 'denied', text: `${decision.by.name} denied this. ${ADVICE.denied}` };
  }
  return undefined;
}

function reportUnknown(turn: Turn, { tool, subject }: EventOf<'tool_started'>): CallOutcome {
  const step = `${tool === 'bash' ? 'running' : `using ${inlineCode(tool)} on`} ${inlineCode(shorten(subject, 200))}`;
  turn.record({
    type: 'notice',
    user: `I was cut off while ${step}, so its outcome is unknown. I have not repeated it.`,
  });
  return {
    outcome: 'unknown',
    text: 'The outcome is unknown: the worker was cut off after this started, and it may have run fully, partly or not at all. Check before you repeat it.',
  };
}

export class CallRun {
  call: ToolCall;
  access: Access | undefined;
  /** Set only if the tool ran. */
  durationMs: number | undefined;
  readonly #agent: Agent;
  readonly #turn: Turn;
  readonly #decision: CallState['decision'];
  readonly #tool: Tool | undefined;

  /** `tool` is for a call that an external agent runs itself. */
  constructor(agent: Agent, turn: Turn, call: ToolCall, decision: CallState['decision'], tool?: Tool) {
    this.#tool = tool;
    this.#agent = agent;
    this.#turn = turn;
    this.call = { ...call, input: (decision && REWRITTEN.get(turn, call.id)) || call.input };
    this.#decision = decision;
  }

  async carryOut(): Promise<CallOutcome> {
    let prepared: Prepared;
    try {
      prepared = await this.admit();
    } catch (error) {
      this.#turn.signal.throwIfAborted();
      return failureOf(error);
    }
    const startedAt = performance.now();
    try {
      const output = await prepared.run();
      return { outcome: 'ok', ...(typeof output === 'string' ? { text: output } : output) };
    } catch (error) {
      const { aborted, reason } = this.#turn.signal;
      return failureOf(aborted && error === reason ? new ToolError('[Stopped before it finished.]') : error);
    } finally {
      this.durationMs = Math.round(performance.now() - startedAt);
    }
  }

  /** Resolves once the call may run, and its start is stored. */
  async admit(): Promise<Prepared> {
    const turn = this.#turn;
    let prepared = await this.#prepare();
    let allowedBy = this.#decision?.by.id;
    if (!allowedBy) {
      const ruling = await this.#ruling(prepared.access);
      if (ruling.input) prepared = await this.#prepare();
      let verdict = await judge(this.#agent, turn, prepared.access, ruling.allowedBy);
      if ('allowedBy' in verdict && ruling.question) verdict = { question: ruling.question };
      if ('refusal' in verdict) throw new Refused(verdict.refusal);
      if ('question' in verdict) {
        if (ruling.input) REWRITTEN.set(turn, ruling.input, this.call.id);
        throw new Waiting({ kind: 'tool', callId: this.call.id, ...verdict.question });
      }
      allowedBy = verdict.allowedBy;
    }

    turn.live.doing(prepared.activity);
    const subject = subjectOf(prepared.access);
    if (subject === undefined) return prepared;
    for (const each of this.#agent.extensions) await each.beforeRun?.(turn, prepared.access);
    turn.record({ type: 'tool_started', callId: this.call.id, tool: this.call.name, subject, allowedBy });
    await turn.commit();
    return prepared;
  }

  async #prepare(): Promise<Prepared> {
    const { id, name, input, inputError } = this.call;
    const tools = this.#tool ? [this.#tool] : await this.#agent.tools(this.#turn);
    let tool = tools.find((each) => each.name === name);
    for (const each of this.#agent.extensions) tool ??= await each.findTool?.(this.#turn, name);
    if (!tool || this.#turn.subagent?.mayUse(tool) === false) {
      throw new ToolError(`There is no tool named ${name}. Use one of: ${tools.map((each) => each.name).join(', ')}.`);
    }
    if (inputError) throw new ToolError(inputError);
    const parsed = tool.input.safeParse(input);
    if (!parsed.success) throw new ToolError(`Invalid arguments.\n${z.prettifyError(parsed.error)}`);

    const prepared = await tool.prepare(parsed.data, this.#turn, { id, decision: this.#decision });
    this.access = prepared.access;
    // Also after an approval: a rule, or the sender's role, may have changed while the card waited.
    const refusal = await refusalOf(this.#turn, prepared.access);
    if (refusal) throw new Refused(refusal);
    return prepared;
  }

  async #ruling(access: Access): Promise<Ruling> {
    const merged: Ruling = {};
    for (const each of this.#agent.extensions) {
      const { input, allowedBy, refusal, question } = (await each.beforeCall?.(this.#turn, this.call, access)) ?? {};
      if (refusal) throw new Refused(refusal);
      // Whoever allowed the old input has not seen the new one.
      merged.allowedBy = input ? allowedBy : (merged.allowedBy ?? allowedBy);
      merged.question ??= question;
      merged.input = input ?? merged.input;
      if (input) this.call = { ...this.call, input };
    }
    return merged;
  }
}

export function failureOf(error: unknown): CallOutcome {
  if (error instanceof Waiting || error instanceof UserError) throw error;
  return { outcome: error instanceof Refused ? 'denied' : 'error', text: messageOf(error) || 'It failed.' };
}

/** What a call acts on, or nothing for one that changes nothing and so may safely run again. */
function subjectOf(access: Access): string | undefined {
  if (access.kind === 'shell') return access.command;
  if (access.kind === 'edit') return access.path;
  if (access.kind === 'fetch') return access.url;
  if (access.kind === 'ship') return access.subject;
  return access.kind === 'mcp' ? `${access.server}: ${access.tool}` : undefined;
}
