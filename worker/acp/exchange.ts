// One prompt and all that the agent does about it, written into the log as the built-in loop would write it.
// A call enters the transcript together with its result, so the transcript is valid however an agent's calls overlap.
import type { SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import type { Redactor } from '../../base/redact.ts';
import type { Block, ToolCall } from '../../protocol/events.ts';
import { abridge } from '../../protocol/transcript.ts';
import type { Agent } from '../agent/agent.ts';
import { type Turn, Waiting } from '../engine.ts';
import type { CallOutcome } from '../extension.ts';
import { State } from '../state.ts';
import { RESULT_CHARS } from '../tools/tool.ts';
import { merged, outputOf, type Reading, readCall } from './calls.ts';
import type { Connection, Ending, Permission } from './connection.ts';
import { admit, callFor } from './permission.ts';

const MAX_TEXT_CHARS = 200_000;
const TOO_LONG = '\n\n[The rest was too long to keep.]';
const TODO_STATUS = { pending: 'pending', in_progress: 'doing', completed: 'done' } as const;
const LIMIT_REACHED = 'The agent reached one of its limits. Write “continue” for more.';
const EARLY_ENDS: Record<string, string> = {
  max_tokens: LIMIT_REACHED,
  max_turn_requests: LIMIT_REACHED,
  refusal: 'The agent declined this request. Put it another way, or use /new.',
};

/** Agents report a running total for their session, by its id. */
const BOOKED_USD = new State('agentCost', z.number());

interface Step {
  update: ToolCallUpdate;
  /** Set once it has been allowed. */
  allowed?: { call: ToolCall; reading: Reading; atMs: number };
  settled?: boolean;
}

export function recordReply(turn: Turn, model: string, blocks: Block[], spend = {}): void {
  const usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
  turn.record({ type: 'assistant', blocks, model, usage, costUsd: 0, durationMs: 0, ...spend });
}

export class Exchange {
  /** The log's length when the prompt was sent. */
  readonly sentAt: number;
  readonly #agent: Agent;
  readonly #connection: Connection;
  readonly #redactor: Redactor;
  readonly #steps = new Map<string, Step>();
  #text = '';
  /** What it last said beside a call, which the chat is not shown. */
  #aside = '';
  #totalUsd: number | undefined;
  #lastOutcome: CallOutcome['outcome'] | undefined;
  #sinceMs = performance.now();

  constructor(agent: Agent, connection: Connection, redactor: Redactor, sentAt: number) {
    this.#redactor = redactor;
    this.#agent = agent;
    this.#connection = connection;
    this.sentAt = sentAt;
  }

  /** Resolves when the agent has answered. After `Waiting`, a later attempt calls it again. */
  async follow(turn: Turn): Promise<void> {
    turn.live.beginText(turn.log.length);
    for (;;) {
      const heard = await this.#connection.peek(turn.signal);
      // A request stays in the queue while its card waits.
      if ('permission' in heard) await this.#decide(turn, heard.permission);
      this.#connection.drop();
      if ('update' in heard) await this.#note(turn, heard.update);
      if ('ending' in heard) return this.#finish(turn, heard.ending);
    }
  }

  get #running(): boolean {
    return [...this.#steps.values()].some(({ allowed, settled }) => allowed && !settled);
  }

  async #note(turn: Turn, update: SessionUpdate): Promise<void> {
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text') {
      if (this.#text.length <= MAX_TEXT_CHARS) this.#text += update.content.text;
      turn.live.write(update.content.text);
    } else if (update.sessionUpdate === 'agent_thought_chunk' && update.content.type === 'text') {
      turn.live.write(update.content.text, 'thinking');
    } else if (update.sessionUpdate === 'plan') {
      turn.live.showTodos(
        update.entries.map(({ content, status }) => ({ text: content, status: TODO_STATUS[status] })),
      );
    } else if (update.sessionUpdate === 'usage_update' && update.cost?.currency === 'USD') {
      this.#totalUsd = Math.max(0, update.cost.amount);
    } else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      const step = this.#stepFor(update, update.sessionUpdate === 'tool_call');
      const { status, title } = step.update;
      if (step.settled) return;
      if (status === 'completed' || status === 'failed') {
        // Masked before it is cut, since half of a key is not recognised.
        const text = abridge(this.#redactor.text(outputOf(step.update)), RESULT_CHARS);
        await this.#settle(turn, step, { outcome: status === 'failed' ? 'error' : 'ok', text });
        await this.#betweenSteps(turn);
      } else if (!step.allowed && title) turn.live.doing(title);
    }
  }

  /** Some agents use an id again once its call has ended. */
  #stepFor(update: ToolCallUpdate, begins: boolean): Step {
    const known = this.#steps.get(update.toolCallId);
    const step = known && !(known.settled && begins) ? known : { update };
    step.update = merged(step.update, update);
    this.#steps.set(update.toolCallId, step);
    return step;
  }

  async #decide(turn: Turn, { toolCall, options, answer }: Permission): Promise<void> {
    const step = this.#stepFor(toolCall, true);
    const reading = await readCall(turn, this.#connection.definition.name, step.update);
    const optionFor = (kind: string) => options.find((option) => option.kind === kind)?.optionId;
    // Never its own "always": it would stop asking, whoever writes next and whatever the rules become.
    const allow = optionFor('allow_once');
    if (allow === undefined) reading.fault ??= 'Not run: the agent offers no way to allow this just once.';
    const { call, refusal } = await admit(this.#agent, turn, reading, toolCall.toolCallId).catch((error) => {
      // Its words explain the card.
      if (error instanceof Waiting && this.#text.trim()) turn.record({ type: 'notice', user: this.#takeText() });
      throw error;
    });
    // A second request about a running call leaves the first with nothing more to wait for.
    if (step.allowed)
      await this.#settle(turn, { ...step }, { outcome: 'ok', text: 'Allowed. It then asked for more.' });
    // What it was refused before now is not this call's doing.
    if (!this.#running) turn.workspace.takeBlockedHosts();
    step.allowed = { call, reading, atMs: performance.now() };
    if (refusal) {
      await this.#settle(turn, step, refusal);
      // The protocol has no room for a reason, so it goes with the next prompt.
      turn.record({ type: 'notice', model: `About ${reading.subject}: ${refusal.text}` });
    }
    answer(refusal ? optionFor('reject_once') : allow);
  }

  async #settle(turn: Turn, step: Step, result: CallOutcome): Promise<void> {
    const { allowed, update } = step;
    const reading = allowed?.reading ?? (await readCall(turn, this.#connection.definition.name, update));
    const call = allowed?.call ?? callFor(reading);
    const [access] = reading.accesses;
    const harmless = !allowed && ['read', 'search', 'think'].includes(update.kind ?? '');
    step.settled = true;
    step.update = { toolCallId: update.toolCallId };
    if (!allowed && !harmless) {
      const allowedBy = 'the agent, without asking';
      turn.record({ type: 'tool_started', callId: call.id, tool: call.name, subject: reading.subject, allowedBy });
    }
    const durationMs =
      allowed && result.outcome !== 'denied' ? Math.round(performance.now() - allowed.atMs) : undefined;
    this.#record(turn, [call], { costUsd: this.#takeCost(turn) ?? 0 }, durationMs);
    turn.record({ type: 'tool_result', callId: call.id, ...result, durationMs });
    this.#lastOutcome = result.outcome;
    turn.live.doing('');
    // An agent tries hosts of its own accord, for updates and the like. Only a command's are worth a card.
    if (access.kind !== 'shell' && access.kind !== 'fetch') turn.workspace.takeBlockedHosts();
    const seenAs = harmless && reading.vague ? ({ kind: 'read' } as const) : access;
    for (const each of this.#agent.extensions) await each.afterCall?.(turn, call, result, seenAs);
  }

  /** Checkpoints, budgets and guards, as between the built-in loop's steps. */
  async #betweenSteps(turn: Turn): Promise<void> {
    if (this.#running) return;
    try {
      await turn.clearToSpend();
      for (const each of this.#agent.extensions) await each.beforeStep?.(turn);
    } catch (error) {
      // It waits only at a question of its own, and must not work on behind another card.
      await this.#connection.close();
      throw error;
    }
  }

  async #finish(turn: Turn, { stopReason, usage }: Ending): Promise<void> {
    const answer = this.#takeText();
    for (const step of this.#steps.values())
      if (step.allowed && !step.settled)
        await this.#settle(turn, step, { outcome: 'unknown', text: 'The agent did not say how this ended.' });
    // It may answer first, and then end on a call, such as one that ticks off its list.
    this.#text = answer || (this.#lastOutcome === 'denied' ? 'That was not allowed, so I stopped there.' : this.#aside);
    const { inputTokens = 0, outputTokens = 0, cachedReadTokens = 0, cachedWriteTokens = 0 } = usage ?? {};
    this.#record(turn, [], {
      usage: { inputTokens, outputTokens, cacheReadTokens: cachedReadTokens, cacheWriteTokens: cachedWriteTokens },
      costUsd: this.#takeCost(turn),
    });
    if (Object.hasOwn(EARLY_ENDS, stopReason)) turn.record({ type: 'notice', user: EARLY_ENDS[stopReason] });
  }

  #record(turn: Turn, calls: ToolCall[], spend: object, toolMs = 0): void {
    const text = this.#takeText();
    this.#aside = text || this.#aside;
    const durationMs = Math.max(0, Math.round(performance.now() - this.#sinceMs - toolMs));
    this.#sinceMs = performance.now();
    // Unlike our own model, it has read files and output with their keys unmasked.
    const blocks: Block[] = text ? [{ type: 'text', text }, ...calls] : calls;
    recordReply(turn, this.#connection.definition.model, this.#redactor.json(blocks), { ...spend, durationMs });
    turn.live.beginText(turn.log.length);
  }

  #takeText(): string {
    const text = this.#text;
    this.#text = '';
    if (text.length <= MAX_TEXT_CHARS) return text.trim().toWellFormed();
    return `${this.#redactor.unfinished(text.slice(0, MAX_TEXT_CHARS - 2 * TOO_LONG.length)).toWellFormed()}${TOO_LONG}`;
  }

  /** What has been spent since it was last booked, or nothing if the agent does not say. */
  #takeCost(turn: Turn): number | undefined {
    const total = this.#totalUsd;
    if (total === undefined) return undefined;
    const booked = BOOKED_USD.get(turn, this.#connection.sessionId) ?? 0;
    if (total !== booked) BOOKED_USD.set(turn, total, this.#connection.sessionId);
    // A total that has gone down began again with the process.
    return total < booked ? total : total - booked;
  }
}
