// Every session's background processes on this worker, and the tool that follows them.
import { z } from 'zod';
import { HOUR_MS, pause, SECOND_MS } from '../../base/clock.ts';
import type { Redactor } from '../../base/redact.ts';
import { rootOf, type Turn, type Visit } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { State } from '../state.ts';
import type { RunOptions, Workspace } from '../workspace/workspace.ts';
import { BackgroundProcess } from './background-process.ts';
import { Shell } from './shell.ts';
import { spill } from './spill.ts';
import { cutLine, defineTool, ToolError } from './tool.ts';

const MAX_PER_SESSION = 5;
/** Half of the shells that the spawner runs at once, so that other commands always get their turn. */
const MAX_PER_WORKER = 16;
/** Running or not. */
const REMEMBERED_PER_SESSION = 10;
const IDLE_MS = HOUR_MS;
const DEFAULT_WAIT_SECONDS = 30;

/** The last id given out. It is in the log, so an id never means another process after a restart. */
const LAST_ID = new State('lastProcess', z.number());

interface Session {
  processes: Map<number, BackgroundProcess>;
  idle: NodeJS.Timeout;
}

const running = (session?: Session) => [...(session?.processes.values() ?? [])].filter(({ ending }) => !ending);

export class Background {
  readonly #sessions = new Map<string, Session>();

  checkRoom({ sessionId }: Visit): void {
    if (running(this.#sessions.get(sessionId)).length >= MAX_PER_SESSION)
      throw new ToolError(`This session has ${MAX_PER_SESSION} background processes already. Stop one first.`);
    if ([...this.#sessions.values()].flatMap(running).length >= MAX_PER_WORKER)
      throw new ToolError(`This worker has ${MAX_PER_WORKER} background processes already. Run it in the foreground.`);
  }

  /** Returns its id. */
  async start(turn: Turn, command: string, options: RunOptions): Promise<number> {
    const shell = await Shell.open(turn);
    try {
      turn.signal.throwIfAborted();
      this.checkRoom(turn);
    } catch (error) {
      await shell.close();
      throw error;
    }
    const owner = rootOf(turn);
    const { processes } = this.#open(turn.sessionId);
    const id = Math.max(LAST_ID.get(owner) ?? 0, ...processes.keys()) + 1;
    LAST_ID.set(owner, id);
    processes.set(id, new BackgroundProcess(shell, command, options));

    const oldest = processes.size > REMEMBERED_PER_SESSION && [...processes].find(([, { ending }]) => ending);
    if (oldest && processes.delete(oldest[0])) await oldest[1].discard();
    return id;
  }

  #open(sessionId: string): Session {
    const session = this.#sessions.get(sessionId) ?? {
      processes: new Map(),
      idle: setTimeout(() => void this.end(sessionId), IDLE_MS).unref(),
    };
    this.#sessions.set(sessionId, session);
    return session;
  }

  find(turn: Turn, id: number): BackgroundProcess {
    const found = this.#sessions.get(turn.sessionId)?.processes.get(id);
    if (found) return found;
    if (id > (LAST_ID.get(rootOf(turn)) ?? 0)) throw new ToolError(`There is no process ${id}.`);
    throw new ToolError(
      `Process ${id} is no longer running, and its output is gone. Processes end when the worker restarts, or the session is closed, moved or idle for an hour. Start it again if you need it.`,
    );
  }

  list({ sessionId }: Visit): string {
    const lines = [...(this.#sessions.get(sessionId)?.processes ?? [])].map(
      ([id, { command, ending = 'Running' }]) => `${id} [${ending}] ${cutLine(command, 200)}`,
    );
    return lines.join('\n') || 'There are no background processes.';
  }

  keepAlive({ sessionId }: Visit): void {
    this.#sessions.get(sessionId)?.idle.refresh();
  }

  /** Their output can still be read. Returns how many were running. */
  async stopAll({ sessionId }: Visit): Promise<number> {
    const stopping = running(this.#sessions.get(sessionId)).map((each) => each.stop('Stopped along with the turn'));
    return (await Promise.all(stopping)).length;
  }

  /** For a subagent's copy that is about to be removed. Their output can still be read. */
  async stopIn({ sessionId }: Visit, { folder }: Workspace): Promise<void> {
    const inside = running(this.#sessions.get(sessionId)).filter((each) => each.folder === folder);
    await Promise.all(inside.map((each) => each.stop('Stopped along with its subagent’s copy')));
  }

  async end(sessionId: string): Promise<void> {
    const session = this.#sessions.get(sessionId);
    if (!session) return;
    this.#sessions.delete(sessionId);
    clearTimeout(session.idle);
    await Promise.allSettled([...session.processes.values()].map((each) => each.discard()));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions.keys()].map((sessionId) => this.end(sessionId)));
  }
}

const byWorker = new WeakMap<Parts, Background>();

export function backgroundOf(parts: Parts): Background {
  const background = byWorker.get(parts) ?? new Background();
  byWorker.set(parts, background);
  return background;
}

export const processTool = (redactor: Redactor, processes: Background) =>
  defineTool({
    name: 'process',
    description: 'Read the new output of a background process, wait for it, or stop it. Without an id, list them.',
    input: z.object({
      id: z.int().min(1).optional(),
      waitFor: z.string().min(1).max(500).optional().describe('Wait until it prints this text'),
      waitSeconds: z.number().min(0).max(600).optional().describe('Longest wait. Alone, waits for its end'),
      stop: z.boolean().optional(),
    }),
    async prepare({ id, waitFor, waitSeconds = waitFor ? DEFAULT_WAIT_SECONDS : 0, stop }, turn) {
      if (!id && (stop || waitSeconds)) throw new ToolError(`Give the id of one of these.\n${processes.list(turn)}`);
      const target = id ? processes.find(turn, id) : undefined;

      async function run() {
        if (!target) return processes.list(turn);
        if (stop) await target.stop('Stopped');
        const waiting = new AbortController();
        const signal = AbortSignal.any([turn.signal, waiting.signal]);
        await Promise.race([target.wait(waitFor, signal), pause(waitSeconds * SECOND_MS, signal)]);
        waiting.abort();
        const status = target.ending ?? 'Running';
        return `${(await spill(turn, await target.takeOutput(redactor), redactor)) || '(no new output)'}\n[${status}]`;
      }
      return { access: { kind: 'session' }, activity: target ? `Checking on ${target.command}` : '', run };
    },
  });
