// The subagents that are at work within one attempt. Only their logs outlive it.
import { z } from 'zod';
import { UserError } from '../../base/log.ts';
import { lastEvent, textOf } from '../../protocol/events.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { Turn } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { State } from '../state.ts';
import { backgroundOf } from '../tools/background.ts';
import { RESULT_CHARS } from '../tools/tool.ts';
import { childTurn, unreadMail } from './child-turn.ts';
import { definitionNamed } from './definitions.ts';
import type { Assignment } from './roster.ts';
import { Worktrees } from './worktrees.ts';

/** By subagent, until it is taken. It may have to outlast a card, and a worktree's merge can be told only once. */
const REPORT = new State('subagent-report', z.string().nullable());

export class Crew {
  readonly #parts: Parts;
  readonly #parent: Turn;
  readonly #worktrees: Worktrees;
  readonly #running = new Map<string, Promise<string>>();
  /** Why the attempt is ending. Each subagent finishes its tools and then stops, so that none is cut off. */
  #ending: { reason: unknown } | undefined;

  constructor(parts: Parts, parent: Turn) {
    this.#parts = parts;
    this.#parent = parent;
    this.#worktrees = new Worktrees(parts.workspaces, parent);
  }

  /** Starts or resumes it, unless it is at work or has a report waiting. Resolves with its report. */
  work(assignment: Assignment): Promise<string> {
    const { id } = assignment;
    const known = this.#running.get(id) ?? REPORT.get(this.#parent, id);
    if (known) return Promise.resolve(known);
    const running = this.#run(assignment).finally(() => this.#running.delete(id));
    this.#running.set(id, running);
    running.catch((reason) => {
      this.#ending ??= { reason };
    });
    return running;
  }

  /** Each report is handed over once. */
  takeReport(id: string): string | undefined {
    const report = REPORT.get(this.#parent, id) ?? undefined;
    if (report) REPORT.set(this.#parent, null, id);
    return report;
  }

  /** One subagent's question parks them all, and their parent. */
  throwIfEnding(): void {
    if (this.#ending) throw this.#ending.reason;
  }

  async standDown(reason: unknown): Promise<void> {
    this.#ending ??= { reason };
    await Promise.allSettled(this.#running.values());
  }

  async #run(assignment: Assignment): Promise<string> {
    const parent = this.#parent;
    const definition = await definitionNamed(parent, assignment.kind);
    const workspace = assignment.worktree ? await this.#worktrees.open(assignment.id) : parent.workspace;
    const turn = childTurn({ parent, assignment, definition, workspace, checkIn: () => this.throwIfEnding() });
    const lastWords = () => shorten(textOf(lastEvent(turn.log, 'assistant')?.blocks ?? []), RESULT_CHARS);

    let report: string;
    try {
      do await this.#parts.agent.run(turn);
      while (unreadMail(parent, assignment.id, turn.log).length > 0);
      report = lastWords() || 'It finished without a word.';
    } catch (error) {
      if (!(error instanceof UserError) || error === this.#ending?.reason) throw error;
      report = `It did not finish: ${error.message}\n${lastWords()}`.trim();
    }
    if (assignment.worktree) {
      await backgroundOf(this.#parts).stopIn(parent, workspace);
      report += `\n\n${await this.#worktrees.applyBack(assignment.id, workspace)}`;
    }
    REPORT.set(parent, report, assignment.id);
    return report;
  }
}
