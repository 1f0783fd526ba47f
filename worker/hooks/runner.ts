// Runs each hook at most once for each thing that happens, and tells the log, the chat and the model what it said.
import { hash } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { unlessAborted } from '../../base/clock.ts';
import { codeOf } from '../../base/log.ts';
import { inlineCode, literal, shorten } from '../../protocol/markdown.ts';
import { rootOf, type Turn, type Visit } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { State, thisTurn } from '../state.ts';
import type { HookEvent } from './config.ts';
import { execute } from './execute.ts';
import { type Hook, hooksOf, matches } from './find.ts';
import { Verdict } from './verdict.ts';

/** Past this, an async hook is waited for, so that they cannot crowd out the agent's own commands. */
const MAX_IN_BACKGROUND = 16;
const CUT_OFF = { failure: 'the worker was cut off while it ran, and it is not run twice' };

const RUNS = new State('hook', z.union([z.literal('started'), Verdict]));
const FAILURE_TOLD = new State('hook failed', z.literal(true));
const HALT = new State('hook halt', z.string());

export interface Occurrence {
  event: HookEvent;
  /** Something in the log that tells it from every other of its kind. */
  occasion: string | number;
  /** What matchers are tried on. Without any, they are ignored. */
  names?: string[];
  payload: object;
  /** Puts the reason for a block into words, where one has a listener besides the caller. */
  onBlock?(reason: string): void;
}

const idOf = (hook: Hook) => hash('sha256', JSON.stringify(hook)).slice(0, 12);

const keyOf = (hook: Hook, occasion: Occurrence['occasion']) => `${occasion}:${idOf(hook)}`;

/** A URL's path may hold a secret. */
export const labelOf = (hook: Hook) => (hook.type === 'http' ? new URL(hook.url).host : shorten(hook.command, 60));

/** Why a hook has ended this turn, in Markdown. */
export const haltOf = (turn: Turn) => HALT.get(thisTurn(rootOf(turn)));

export class Runner {
  readonly #parts: Parts;
  readonly #background = new Map<AbortController, { sessionId: string; ended: Promise<unknown> }>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async hooksFor(visit: Visit, event: HookEvent, names?: string[]): Promise<Hook[]> {
    return (await hooksOf(this.#parts, visit)).filter((hook) => hook.event === event && matches(hook, names));
  }

  /** In order, one at a time. */
  async fire(turn: Turn, occurrence: Occurrence): Promise<Verdict[]> {
    const verdicts: Verdict[] = [];
    for (const hook of await this.hooksFor(turn, occurrence.event, occurrence.names))
      verdicts.push(await this.run(turn, hook, occurrence));
    return verdicts;
  }

  /** Whether every hook that can block this has had its say. */
  async hasJudged(turn: Turn, event: HookEvent, occasion: Occurrence['occasion']): Promise<boolean> {
    const hooks = await this.hooksFor(turn, event);
    return hooks.every((hook) => hook.async || typeof RUNS.get(turn, keyOf(hook, occasion)) === 'object');
  }

  async run(turn: Turn, hook: Hook, occurrence: Occurrence): Promise<Verdict> {
    const key = keyOf(hook, occurrence.occasion);
    const earlier = RUNS.get(turn, key);
    if (earlier && earlier !== 'started') return earlier;

    const startedAt = performance.now();
    let verdict: Verdict = hook.async ? {} : CUT_OFF;
    if (!earlier) {
      if (hook.type === 'command') await turn.workspace.root();
      RUNS.set(turn, 'started', key);
      await turn.commit();
      if (!hook.async) turn.live.doing(`Running a ${hook.event} hook`);
      verdict = await this.#launch(turn, hook, occurrence.payload);
    }
    // The chat and the model get only what the log holds, which is with secrets masked.
    verdict = this.#parts.redactor.json(verdict);
    RUNS.set(turn, verdict, key);
    const outcome = hook.async ? 'started in the background' : summaryOf(verdict);
    const tookMs = Math.round(performance.now() - startedAt);
    turn.record({ type: 'traced', text: `${hook.event} hook ${labelOf(hook)}: ${outcome} (${tookMs} ms)` });
    passOn(turn, hook, verdict, occurrence);
    return verdict;
  }

  /** No turn is open to record this in, so a file in the session's folder marks that it has begun. */
  async endSession(visit: Visit): Promise<void> {
    await this.stop(visit.sessionId);
    const hooks = await this.hooksFor(visit, 'SessionEnd', ['clear']);
    if (hooks.length === 0) return;
    const { folder } = visit.workspace;
    if (hooks.some(({ type }) => type === 'command')) await visit.workspace.root();
    await mkdir(folder, { recursive: true, mode: 0o700 });
    try {
      await writeFile(join(folder, `ended-${visit.log.length}`), '', { flag: 'wx', flush: true });
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return;
      throw error;
    }
    for (const hook of hooks) this.#logFailure(visit, hook, await this.#launch(visit, hook, { reason: 'clear' }));
  }

  /** Ends the async hooks of one session, or of all. */
  async stop(sessionId?: string): Promise<void> {
    const running = [...this.#background].filter(([, run]) => !sessionId || run.sessionId === sessionId);
    for (const [controller] of running) controller.abort();
    await Promise.all(running.map(([, { ended }]) => ended));
  }

  async #launch(visit: Visit, hook: Hook, payload: object): Promise<Verdict> {
    const masked = this.#parts.redactor.json(payload);
    if (!hook.async) return execute(visit, hook, masked, visit.signal);
    const controller = new AbortController();
    const ended = execute(visit, hook, masked, controller.signal)
      .then((verdict) => this.#logFailure(visit, hook, verdict))
      .catch(() => {})
      .finally(() => this.#background.delete(controller));
    this.#background.set(controller, { sessionId: visit.sessionId, ended });
    if (this.#background.size > MAX_IN_BACKGROUND) await unlessAborted(ended, visit.signal);
    return {};
  }

  #logFailure({ sessionId }: Visit, hook: Hook, { failure }: Verdict): void {
    if (failure) this.#parts.log.warn({ sessionId }, `The ${hook.event} hook ${labelOf(hook)} failed: ${failure}`);
  }
}

function summaryOf({ failure, halt, decision, reason, input }: Verdict): string {
  if (failure) return `failed, ${failure}`;
  const parts = [halt && 'ended the turn', decision, input && 'changed the input', reason && shorten(reason, 200)];
  return parts.filter(Boolean).join(', ') || 'ok';
}

/** Recorded together with the verdict, so that each is said once. */
function passOn(turn: Turn, hook: Hook, verdict: Verdict, { onBlock }: Occurrence): void {
  const { failure, context, message, halt, decision, reason = 'It gave no reason.' } = verdict;
  const root = rootOf(turn);
  if (failure && !FAILURE_TOLD.get(root, idOf(hook))) {
    FAILURE_TOLD.set(root, true, idOf(hook));
    const effect = hook.event === 'PreToolUse' ? ' Each call that it fails on is blocked.' : '';
    const user = `⚠️ The ${hook.event} hook ${inlineCode(labelOf(hook))} failed: ${literal(failure)}.${effect} It is in ${hook.place}.`;
    root.record({ type: 'notice', user });
  }
  if (message) root.record({ type: 'notice', user: `A hook says: ${literal(shorten(message, 1000))}` });
  if (context) turn.record({ type: 'notice', model: `From a ${hook.event} hook:\n${context}` });
  if (halt) HALT.set(root, `A ${hook.event} hook ended this turn: ${literal(shorten(halt, 1000))}`);
  else if (decision === 'block') onBlock?.(reason);
}
