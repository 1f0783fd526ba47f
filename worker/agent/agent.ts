// The built-in agent. Each step is decided by the log alone, so a fresh start, a crash and a night's wait for an
// approval all take the same path.
import type { ToolCall } from '../../protocol/events.ts';
import { needsReply } from '../../protocol/transcript.ts';
import { type Engine, type Turn, type Visit, Waiting } from '../engine.ts';
import type { CallOutcome, Extension } from '../extension.ts';
import type { Models } from '../models/index.ts';
import type { Tool } from '../tools/tool.ts';
import { reportLateResults, settleOpenCalls } from './batch.ts';
import { settleCall } from './call.ts';
import { currentEpoch } from './epoch.ts';
import { expandInputs } from './inputs.ts';
import { getReply } from './reply.ts';

export class Agent implements Engine {
  readonly models: Models;
  readonly extensions: Extension[] = [];

  constructor(models: Models) {
    this.models = models;
  }

  async run(turn: Turn): Promise<void> {
    try {
      reportLateResults(turn);
      while (await this.#step(turn));
    } catch (error) {
      for (const each of this.extensions) await each.beforeLeaving?.(turn, error);
      const failed = !(error instanceof Waiting) && !turn.signal.aborted;
      if (failed) for (const each of this.extensions) await each.onFailure?.(turn, error);
      throw error;
    }
  }

  /** Returns whether there is more to do. */
  async #step(turn: Turn): Promise<boolean> {
    await settleOpenCalls(this, turn);
    turn.takeInputs();
    await expandInputs(this, turn);
    if (!needsReply(turn.log)) {
      for (const each of this.extensions) if (!needsReply(turn.log)) await each.beforeEnd?.(turn);
      return needsReply(turn.log);
    }

    await turn.clearToSpend();
    for (const each of this.extensions) await each.beforeStep?.(turn);
    for (const each of this.extensions) {
      const answered = each.answer?.(turn);
      if (answered) return answered.then(() => true);
    }
    try {
      await getReply(turn, this.models, await currentEpoch(this, turn));
    } catch (error) {
      turn.signal.throwIfAborted();
      for (const each of this.extensions) if (await each.recover?.(turn, error)) return true;
      throw error;
    }
    return true;
  }

  /** Asks every extension for a list, and joins the lists in order. */
  async gather<T>(ask: (extension: Extension) => readonly T[] | Promise<readonly T[]> | undefined): Promise<T[]> {
    return (await Promise.all(this.extensions.map(ask))).flatMap((list) => list ?? []);
  }

  /** Stops whatever the session has left running. */
  async endSession(visit: Visit): Promise<void> {
    for (const each of this.extensions) await each.endSession?.(visit);
  }

  /** The tools that the model is offered. */
  async tools(turn: Turn): Promise<Tool[]> {
    return turn.profile.textOnly
      ? []
      : (await this.gather((each) => each.tools?.(turn))).filter((tool) => turn.subagent?.mayUse(tool) ?? true);
  }

  /**
   * Runs a call that no model made, such as a skill's inline command, by the same path as any other. The same id
   * gives the same result again, so derive it from what is in the log.
   */
  callTool(turn: Turn, call: Pick<ToolCall, 'id' | 'name' | 'input'>): Promise<CallOutcome> {
    return settleCall(this, turn, { type: 'call', providerId: '', ...call });
  }
}
