import { isAbsolute, join } from 'node:path';
import { every, MINUTE_MS } from '../../base/clock.ts';
import { type Logger, messageOf } from '../../base/log.ts';
import type { Briefing } from '../../protocol/frames.ts';
import { repoNameOf } from '../../protocol/repos.ts';
import { Sandbox, type SandboxOptions } from '../sandbox/sandbox.ts';
import { Mirror } from './mirror.ts';
import { type Repo, withoutCredential } from './repos.ts';
import { Workspace, type WorkspaceTurn } from './workspace.ts';

const REFRESH_MS = 10 * MINUTE_MS;

interface Options extends SandboxOptions {
  log: Logger;
}

/** Where a worker keeps its mirrors and its sessions' clones. */
export class Workspaces {
  readonly sandbox: Sandbox;
  readonly #options: Options;
  readonly #mirrors = new Map<string, Mirror>();
  readonly #repos: Map<string, Repo>;
  /** Of the attempts that are running, by session. */
  readonly #attempts = new Map<string, AbortSignal>();

  constructor(options: Options) {
    this.#options = options;
    this.sandbox = new Sandbox(options);
    this.#repos = new Map(options.repos.map((repo) => [repo.name, repo]));
  }

  /** Fetches now and then, so that a new session seldom has much to wait for. */
  async keepFresh(signal: AbortSignal): Promise<void> {
    await this.#refresh([...this.#repos.values()]);
    await every(REFRESH_MS, signal, () =>
      this.#refresh([...this.#repos.values()].filter(({ source }) => !isAbsolute(source))),
    );
  }

  /** Takes on a repo that an admin has added. The worker's own of that name come first. */
  learn({ repo: name, source }: Pick<Briefing, 'repo' | 'source'>): void {
    if (source && !this.#options.repos.some((own) => own.name === name)) this.#repos.set(name, { name, source });
  }

  /** One object for each, so that it fetches one at a time. */
  mirrorOf(repo: Repo): Mirror {
    const { home, spawner, environment } = this.#options;
    const key = `${repo.name} ${repo.source}`;
    const mirror = this.#mirrors.get(key) ?? new Mirror(repo, join(home, 'mirrors'), spawner, environment);
    this.#mirrors.set(key, mirror);
    return mirror;
  }

  async #refresh(repos: Repo[]): Promise<void> {
    for (const repo of repos) {
      await this.mirrorOf(repo)
        .refresh()
        .catch((error) => this.#options.log.warn(`Cannot fetch the repo ${repo.name}: ${messageOf(error)}`));
    }
  }

  hasAttempt(sessionId: string): boolean {
    return this.#attempts.has(sessionId);
  }

  /** Touches no disk: the clone is made when a tool first needs it. */
  open(sessionId: string, repo: string, turn: WorkspaceTurn): Workspace {
    const { home, spawner, environment } = this.#options;
    const known = this.#repos.get(repo);
    if (!known) throw new Error(`This worker has no repo named ${repo}`);
    const { signal, record } = turn;
    if (record && !signal.aborted) {
      this.#attempts.set(sessionId, signal);
      signal.addEventListener(
        'abort',
        () => this.#attempts.get(sessionId) === signal && this.#attempts.delete(sessionId),
      );
    }
    // A subagent's copy, named `session-agent`, is always a clone.
    const isCopy = sessionId.includes('-');
    return new Workspace({
      sessionId,
      folder: join(home, 'workspaces', sessionId),
      inPlace: known.inPlace === true && !isCopy,
      isCopy,
      mirror: this.mirrorOf(known),
      mirrorFor: (source) => this.mirrorOf({ name: repoNameOf(withoutCredential(source)), source }),
      spawner,
      sandbox: this.sandbox,
      environment,
      turn,
    });
  }
}
