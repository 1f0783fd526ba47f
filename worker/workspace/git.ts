import { MINUTE_MS } from '../../base/clock.ts';
import type { Environment } from '../process/environment.ts';
import type { Result, Spawner } from '../process/spawner.ts';

export interface GitOptions {
  input?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
  maxBytes?: number;
}

/** The entries of a list that git printed with `-z`. */
export const splitNul = (text: string) => text.split('\0').filter(Boolean);

/** Git in one folder, with one environment. */
export class Git {
  readonly #spawner: Spawner;
  readonly #cwd: string;
  readonly #env: Environment;

  constructor(spawner: Spawner, cwd: string, env: Environment) {
    this.#spawner = spawner;
    this.#cwd = cwd;
    this.#env = env;
  }

  try(
    args: string[],
    { signal, timeoutMs = 10 * MINUTE_MS, maxBytes = 64 * 1024 * 1024, input }: GitOptions = {},
  ): Promise<Result> {
    return this.#spawner.run({ file: 'git', args, cwd: this.#cwd, env: this.#env, input, timeoutMs, maxBytes }, signal);
  }

  /** Returns stdout, or throws with what git said. */
  async run(args: string[], options?: GitOptions): Promise<string> {
    const { code, cutShort, stdout, stderr, truncated } = await this.try(args, options);
    if (truncated) throw new Error(`git ${args[0]} printed more than the worker takes`);
    if (code === 0) return stdout;
    throw new Error(cutShort === 'timeout' ? `git ${args[0]} timed out` : stderr.trim() || `git ${args[0]} failed`);
  }
}
