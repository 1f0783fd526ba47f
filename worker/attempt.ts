// Runs one dispatch: catch up on the log, hand it to the engine, and store how it ended.
import { type Logger, messageOf, UserError } from '../base/log.ts';
import type { Redactor } from '../base/redact.ts';
import type { Ask } from '../protocol/ask.ts';
import { type UserEvent, unwrap, type WorkerEvent } from '../protocol/events.ts';
import type { AttemptRef, Briefing, Dispatch } from '../protocol/frames.ts';
import { inlineCode, shorten } from '../protocol/markdown.ts';
import { isTooDeep } from '../protocol/nesting.ts';
import { changesOf } from './checkpoints/changes.ts';
import { DISK_FULL, soundsLikeFullDisk } from './checkpoints/disk.ts';
import { type Engine, type Turn, type Visit, Waiting } from './engine.ts';
import type { Calls } from './link/calls.ts';
import { catchUp } from './link/catch-up.ts';
import { Journal } from './link/journal.ts';
import type { Link } from './link/link.ts';
import { LiveFeed } from './link/live-feed.ts';
import type { CachedSession, SessionCache } from './session-cache.ts';
import { alone } from './workspace/in-place.ts';
import type { Workspaces } from './workspace/workspaces.ts';

export interface AttemptParts {
  link: Link;
  calls: Calls;
  cache: SessionCache;
  workspaces: Workspaces;
  mirrorOf: Visit['mirrorOf'];
  engine: Engine;
  redactor: Redactor;
  log: Logger;
}

/** Logs a failure of an attempt, or of an errand for the session with this id, and returns what to tell the chat. */
export function explainFailure({ log, redactor }: AttemptParts, about: AttemptRef | string, err: unknown): string {
  const ids = typeof about === 'string' ? { sessionId: about } : about;
  if (err instanceof UserError) {
    log.warn(ids, err.message);
    return err.message;
  }
  log.error({ ...ids, err }, 'Work on a session failed');
  if (soundsLikeFullDisk(messageOf(err))) return DISK_FULL;
  const cause = inlineCode(shorten(redactor.text(messageOf(err)), 500));
  return `Something went wrong on the worker: ${cause}. Its log has more. Write to try again.`;
}

export class Attempt {
  readonly dispatch: Dispatch;
  /** Never rejects. By then, its processes are gone. */
  readonly finished: Promise<void>;
  readonly #parts: AttemptParts;
  readonly #stop = new AbortController();
  readonly #live: LiveFeed;
  readonly #inputs = new Map<number, UserEvent>();
  #settings: Pick<Briefing, 'policy' | 'profile'>;
  #journal: Journal | undefined;
  #halt: Ask | undefined;
  #onInput = () => {};

  /** `previous` is the session's last attempt here, which must be out of the workspace first. */
  constructor(dispatch: Dispatch, parts: AttemptParts, previous?: Attempt) {
    this.dispatch = dispatch;
    this.#settings = dispatch;
    this.#parts = parts;
    this.#live = new LiveFeed(dispatch.ref, parts.link, parts.redactor);
    previous?.revoke();
    this.finished = previous ? previous.finished.then(() => this.#run()) : this.#run();
  }

  get revoked(): boolean {
    return this.#stop.signal.aborted;
  }

  revoke(): void {
    this.#live.close();
    this.#stop.abort();
  }

  acknowledge(seq: number, halt?: Ask): void {
    this.#halt = halt;
    this.#journal?.acknowledge(seq);
  }

  relinked(seq: number, halt?: Ask): void {
    this.acknowledge(seq, halt);
    this.#live.resend();
  }

  steer(input: UserEvent): void {
    this.#inputs.set(input.inputId, input);
    this.#onInput();
  }

  rebrief(settings: Pick<Briefing, 'policy' | 'profile'>): void {
    this.#settings = settings;
  }

  async #run(): Promise<void> {
    const { cache, calls, link, log } = this.#parts;
    const { ref, lastSeq, tail } = this.dispatch;
    const gateway: Visit['gateway'] = (name, params) => calls.ask(ref.sessionId, name, params, this.#stop.signal);
    const session = cache.take(ref.sessionId);
    log.debug(ref, 'Attempt began');
    try {
      await catchUp(gateway, session.log, lastSeq - tail.length);
      session.log.splice(lastSeq - tail.length, session.log.length, ...tail);
      this.#journal = new Journal(ref, session.log, link);
      const turn = this.#turnOn(this.#journal, session, gateway);
      await alone(turn, () => this.#work(turn));
      session.lateResults.clear();
    } catch (err) {
      // Left alone, the lease runs out and the gateway tries again.
      if (!this.revoked) log.error({ err, ...ref }, 'An attempt broke off');
    }
    log.info({ ...ref, lastEvent: session.log.at(-1)?.type }, 'Attempt ended');
    this.revoke();
    for (const event of session.log.splice(this.#journal?.storedSeq ?? session.log.length).map(unwrap)) {
      if (event.type === 'tool_result') session.lateResults.set(event.callId, event);
    }
    cache.put(ref.sessionId, session);
  }

  async #work(turn: Turn): Promise<void> {
    try {
      await this.#parts.engine.run(turn);
      turn.record({ type: 'turn_ended', outcome: 'done', changes: await changesOf(turn) });
    } catch (err) {
      turn.signal.throwIfAborted();
      if (err instanceof Waiting) turn.record({ type: 'asked', ask: err.ask });
      else {
        const error = explainFailure(this.#parts, this.dispatch.ref, err);
        turn.record({ type: 'turn_ended', outcome: 'failed', error, changes: await changesOf(turn) });
      }
    }
    this.#live.close();
    await turn.commit();
  }

  #turnOn(journal: Journal, { log, lateResults }: CachedSession, gateway: Visit['gateway']): Turn {
    const { redactor, workspaces } = this.#parts;
    const { ref, repo, plugins } = this.dispatch;
    const { signal } = this.#stop;
    const record = (event: WorkerEvent) => {
      if (isTooDeep(event))
        throw new UserError('One step produced data that is nested too deeply to store. Write to try again.');
      // Masking a made-up key in a reply would break its signature, or the file that it writes.
      journal.record(redactor.json(event, { shapes: unwrap(event).type !== 'assistant' }));
    };
    const settings = () => this.#settings;
    const live = this.#live;
    return {
      sessionId: ref.sessionId,
      get policy() {
        return settings().policy;
      },
      get profile() {
        return settings().profile;
      },
      plugins,
      log,
      workspace: workspaces.open(ref.sessionId, repo, {
        log,
        record,
        live,
        signal,
        gateway,
        policy: () => settings().policy,
      }),
      live,
      signal,
      lateResults,
      mirrorOf: this.#parts.mirrorOf,
      gateway,
      record,
      commit: () => journal.commit(signal),
      clearToSpend: async () => {
        await journal.commit(signal);
        if (this.#halt) throw new Waiting(this.#halt);
      },
      takeInputs: () => {
        for (const input of [...this.#inputs.values()].sort((a, b) => a.inputId - b.inputId)) {
          if (!log.some((event) => event.type === 'user' && event.inputId === input.inputId)) record(input);
        }
        this.#inputs.clear();
      },
      nextInput: () =>
        new Promise((resolve) => {
          this.#onInput = resolve;
          if (this.#inputs.size > 0) resolve();
        }),
    };
  }
}
