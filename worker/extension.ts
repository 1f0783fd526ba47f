// How everything beyond the bare loop plugs into it. Any step may be cut off by a crash or by `Waiting` and then
// reached again, so each must go by the log, and be safe to repeat.
import type { Logger } from '../base/log.ts';
import type { Redactor } from '../base/redact.ts';
import type { EventOf, ToolCall, UserEvent } from '../protocol/events.ts';
import type { Report } from '../protocol/frames.ts';
import type { Agent } from './agent/agent.ts';
import type { WorkerConfig } from './config.ts';
import type { Turn, Visit } from './engine.ts';
import type { Models } from './models/index.ts';
import type { Question } from './permissions/question.ts';
import type { Environment } from './process/environment.ts';
import type { Spawner } from './process/spawner.ts';
import type { Access, Tool } from './tools/tool.ts';
import type { Workspaces } from './workspace/workspaces.ts';

type Awaitable<T> = T | Promise<T>;

/** What extensions are made from. */
export interface Parts {
  config: WorkerConfig;
  home: string;
  /** The operator's own, secrets included. */
  environment: Environment;
  log: Logger;
  redactor: Redactor;
  spawner: Spawner;
  models: Models;
  workspaces: Workspaces;
  agent: Agent;
}

/** What the model will be given for a person's message. */
export type Expansion = Pick<EventOf<'expanded'>, 'text' | 'images'>;

export type CallOutcome = Pick<EventOf<'tool_result'>, 'outcome' | 'text' | 'images'>;

/** A word on a call, ahead of the rules and the mode. Deny rules hold whatever it says. */
export interface Ruling {
  /** Runs the call with this input instead. */
  input?: ToolCall['input'];
  /** Who allows it, such as `the review skill`. */
  allowedBy?: string;
  /** Why it must not run, for the model. */
  refusal?: string;
  /** Asked even if the rules and the mode would let it run. */
  question?: Question;
}

/** A chat command that takes a turn, such as a skill. */
export interface TurnCommand {
  name: string;
  /** Returns the message that the model gets in its place, or null for none. */
  run(turn: Turn, argument: string, message: UserEvent): Promise<string | null>;
}

/** An errand's answer of one notice. */
export const noticeReport = (markdown: string): Report => ({ messages: [{ kind: 'notice', markdown }] });

export interface Extension {
  /** Commands that every session has, for /help. */
  advertised?: { name: string; summary: string }[];
  /** Asked before every step, so it must be cheap. A change in their names or schemas opens a new epoch. */
  tools?(turn: Turn): Awaitable<readonly Tool[]>;
  /** For a call to a tool that `tools` does not list just now. */
  findTool?(turn: Turn, name: string): Awaitable<Tool | undefined>;
  /** Sections of the system prompt. Asked once for each epoch. */
  prompt?(turn: Turn): Awaitable<string[]>;
  commands?(turn: Turn): Awaitable<TurnCommand[]>;
  errands?: Record<string, (visit: Visit, argument: string) => Promise<Report>>;

  expand?(turn: Turn, message: UserEvent, soFar: Expansion): Awaitable<Expansion>;
  /** Before each model call, when no call is open. */
  beforeStep?(turn: Turn): Awaitable<void>;
  /** Does a step in place of the model, or returns nothing to leave it to the model. It records its own calls. */
  answer?(turn: Turn): Promise<void> | undefined;
  beforeCall?(turn: Turn, call: ToolCall, access: Access): Awaitable<Ruling | undefined>;
  /** A call that may change things has been allowed, and starts next. A throw fails the call. */
  beforeRun?(turn: Turn, access: Access): Awaitable<void>;
  /** The result is recorded by now. To add to it, record a notice. `access` is missing if the call was invalid. */
  afterCall?(turn: Turn, call: ToolCall, outcome: CallOutcome, access: Access | undefined): Awaitable<void>;
  /** The model has answered. To keep the turn going, record a notice that `wakes` it. */
  beforeEnd?(turn: Turn): Awaitable<void>;
  /** A model call has failed. Returns true if it has mended the cause, and the step should be tried again. */
  recover?(turn: Turn, error: unknown): Awaitable<boolean>;
  /** The loop is about to park, fail or be stopped. Whatever runs beside it must end first. */
  beforeLeaving?(turn: Turn, reason: unknown): Awaitable<void>;
  onFailure?(turn: Turn, error: unknown): Awaitable<void>;
  /** Nobody is going on with the session for now. Whatever it has left running should stop. */
  endSession?(visit: Visit): Awaitable<void>;
  close?(): Awaitable<void>;
}
