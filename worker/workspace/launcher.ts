// Starts programs in a workspace: inside the sandbox where there is one, and under the session's rules.
import { join } from 'node:path';
import { MINUTE_MS } from '../../base/clock.ts';
import { mergeRules, type Policy } from '../../protocol/policy.ts';
import { repoRules } from '../permissions/layers.ts';
import { type Environment, toolEnvironment, withoutLoaders } from '../process/environment.ts';
import type { Command } from '../process/messages.ts';
import type { Result, Spawner } from '../process/spawner.ts';
import type { Launch } from '../sandbox/backend.ts';
import type { HostRules } from '../sandbox/hosts.ts';
import { prepareMasks } from '../sandbox/masks.ts';
import { hostRulesOf } from '../sandbox/requests.ts';
import type { Needs, Sandbox } from '../sandbox/sandbox.ts';
import type { Workspace, WorkspaceTurn } from './workspace.ts';

export interface Program extends Pick<Command, 'file' | 'args'> {
  /** Added to the allowlisted environment. */
  env?: Environment;
}

export interface RunOptions extends Needs {
  /** For a program that outlives the attempt. */
  signal?: AbortSignal;
  /** An admin has allowed this one command to leave the sandbox. */
  outsideSandbox?: boolean;
  /** Further folders that the program needs to read, such as a plugin's. */
  readable?: string[];
}

export type Job = Program & Omit<Command, 'cwd' | 'env'>;

export interface LauncherParts {
  spawner: Spawner;
  sandbox: Sandbox;
  environment: Environment;
  turn: WorkspaceTurn;
}

export class Launcher {
  readonly #workspace: Workspace;
  readonly #parts: LauncherParts;

  constructor(workspace: Workspace, parts: LauncherParts) {
    this.#workspace = workspace;
    this.#parts = parts;
    const network = parts.sandbox.networkOf(workspace.folder);
    // Programs that an earlier attempt left running follow this attempt's rules.
    if (network && parts.turn.policy)
      this.#hostRules().then(
        (rules) => Object.assign(network, { rules }),
        () => {},
      );
  }

  async warm(): Promise<void> {
    await this.#workspace.root();
    await this.#parts.sandbox.warm(this.#workspace.folder, await this.#hostRules());
  }

  async run(job: Job, options: RunOptions): Promise<Result> {
    return this.#supervise(job, await this.#launch(job, options, true), options.signal);
  }

  confine(program: Program, options: RunOptions): Promise<Launch> {
    return this.#launch(program, options, false);
  }

  #supervise(job: Job, { release, ...start }: Launch, signal = this.#parts.turn.signal): Promise<Result> {
    return this.#parts.spawner.run({ ...job, ...start }, signal, { line: job.file }).finally(release);
  }

  async #launch(program: Program, options: RunOptions, supervised: boolean): Promise<Launch> {
    const { outsideSandbox, readable = [], writable, hosts, readOnly } = options;
    const { sandbox, environment } = this.#parts;
    const { folder, mirror, inPlace } = this.#workspace;
    const root = await this.#workspace.root();
    const startOf = ({ file, args, env }: Program) => ({
      file,
      args,
      cwd: root,
      env: withoutLoaders({ ...toolEnvironment(environment), ...env }),
    });
    if (outsideSandbox || (await sandbox.problem())) return { ...startOf(program), release() {} };

    // The user's own git runs what these say, outside any sandbox.
    const guarded = inPlace ? ['config', 'hooks'].map((name) => join(root, '.git', name)) : [];
    const occupant = {
      folder,
      mirror: mirror.path,
      readable: [...readable, ...guarded],
      rules: await this.#hostRules(),
    };
    const masked = await prepareMasks({
      folder,
      root,
      base: await this.#workspace.baseFiles(),
      denyRules: (await this.#policy())()?.adminRules.deny ?? [],
      bash: async (args, input, masked) => {
        if (inPlace) return true;
        const job = { file: 'bash', args, input, timeoutMs: MINUTE_MS, maxBytes: 1000 };
        const launch = await sandbox.confine(startOf(job), { ...occupant, masked, supervised: true });
        return (await this.#supervise(job, launch)).code === 0;
      },
    });
    return sandbox.confine(startOf(program), { ...occupant, masked, supervised, writable, hosts, readOnly });
  }

  /** The policy as it is at each moment, with the repo's own rules among the admins'. */
  async #policy(): Promise<() => Policy | undefined> {
    const { policy } = this.#parts.turn;
    if (!policy) return () => undefined;
    const { rules } = await repoRules({ workspace: this.#workspace, policy: policy() });
    return () => ({ ...policy(), adminRules: mergeRules(policy().adminRules, rules) });
  }

  async #hostRules(): Promise<() => HostRules> {
    const policy = await this.#policy();
    return () => hostRulesOf(this.#parts.turn, policy());
  }
}
