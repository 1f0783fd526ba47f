// The seam between the link and whatever does the thinking.
import type { Ask } from '../protocol/ask.ts';
import type { CallName, CallParams, CallResult } from '../protocol/calls.ts';
import type { EventOf, SessionEvent, WorkerEvent } from '../protocol/events.ts';
import type { Briefing } from '../protocol/frames.ts';
import type { LiveFeed } from './link/live-feed.ts';
import type { Mirror } from './workspace/mirror.ts';
import type { Repo } from './workspace/repos.ts';
import type { Workspace } from './workspace/workspace.ts';

/** A session, open for reading. An errand gets just this. Never copy its fields: some change as it goes. */
export interface Visit extends Readonly<Pick<Briefing, 'profile' | 'policy' | 'plugins'>> {
  readonly sessionId: string;
  /** The whole session so far, with whatever this attempt has recorded. */
  readonly log: readonly SessionEvent[];
  readonly workspace: Workspace;
  /** Aborts when the attempt is stopped or superseded. Nothing recorded after that is stored. */
  readonly signal: AbortSignal;
  /** A mirror of some other repo, such as a plugin. */
  mirrorOf(repo: Repo): Mirror;
  /** Asks the gateway, again after each reconnect, until it answers. */
  gateway<Name extends CallName>(name: Name, params: CallParams<Name>): Promise<CallResult<Name>>;
}

/** One attempt at a turn, as an engine sees it. A subagent has one of its own, over its own log. */
export interface Turn extends Visit {
  readonly live: Pick<LiveFeed, 'beginText' | 'write' | 'doing' | 'showTodos'>;
  /** Results that an earlier attempt on this worker got but could not store, by call id. */
  readonly lateResults: ReadonlyMap<string, EventOf<'tool_result'>>;
  readonly subagent?: Subagent;
  /** Adds to the log, with secrets masked. */
  record(event: WorkerEvent): void;
  /** Resolves when everything recorded is stored. Await it before any side effect. */
  commit(): Promise<void>;
  /** Await it before each model call. It commits, and throws `Waiting` if the gateway wants a person asked first. */
  clearToSpend(): Promise<void>;
  /** Records the messages that have come for this agent since it last looked. */
  takeInputs(): void;
  /** Resolves when there is a message to take. */
  nextInput(): Promise<void>;
}

export const isTurn = (visit: Visit): visit is Turn => 'record' in visit;

/** The turn of the session's own agent. */
export const rootOf = (turn: Turn) => turn.subagent?.parent ?? turn;

export interface Subagent {
  id: string;
  /** The name of its definition. */
  kind: string;
  maxSteps: number;
  parent: Turn;
  mayUse(tool: { name: string }): boolean;
}

/**
 * Thrown from anywhere to park the turn until a person decides. The next attempt comes to the same place again, and
 * finds the decision in the log. So whatever catches errors must let this one through.
 */
export class Waiting extends Error {
  readonly ask: Ask;

  constructor(ask: Ask) {
    super('Waiting for a person');
    this.ask = ask;
  }
}

export interface Engine {
  /**
   * Goes on from the log, whatever state a crash left it in, and resolves once the turn is answered. Throws `Waiting`
   * to park it, or a `UserError` to fail it.
   */
  run(turn: Turn): Promise<void>;
}
