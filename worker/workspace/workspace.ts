import { existsSync } from 'node:fs';
import { realpath, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { MINUTE_MS } from '../../base/clock.ts';
import { messageOf, UserError } from '../../base/log.ts';
import { lastEvent } from '../../protocol/events.ts';
import { codeBlock, inlineCode, shorten } from '../../protocol/markdown.ts';
import { mergeRules, type Policy } from '../../protocol/policy.ts';
import { noticeOfLosses } from '../checkpoints/losses.ts';
import { restoreCheckpoint } from '../checkpoints/restore.ts';
import type { Turn } from '../engine.ts';
import { repoRules } from '../permissions/layers.ts';
import { type Environment, isolatedEnvironment, toolEnvironment, withoutLoaders } from '../process/environment.ts';
import type { Command } from '../process/messages.ts';
import type { Result, Spawner } from '../process/spawner.ts';
import type { Start } from '../sandbox/backend.ts';
import type { HostRules } from '../sandbox/hosts.ts';
import { prepareMasks } from '../sandbox/masks.ts';
import { hostRulesOf } from '../sandbox/requests.ts';
import type { Blocked } from '../sandbox/route.ts';
import type { Needs, Sandbox } from '../sandbox/sandbox.ts';
import { CHECKOUT, isOutdated, setAside, stampClone, stampOf } from './checkout.ts';
import { createClone, removeStaleLocks, UNFURNISHED } from './clone.ts';
import { type CommitFiles, filesAt } from './commit-files.ts';
import { Git } from './git.ts';
import type { Mirror } from './mirror.ts';
import { findOrigin, ORIGIN, type Origin, reachable } from './origin.ts';
import { checkOutSubmodules } from './submodules.ts';

/** An errand has no `record`: it only visits, perhaps while an attempt is at work. */
export type WorkspaceTurn = Pick<Turn, 'log' | 'live' | 'signal'> &
  Partial<Pick<Turn, 'record' | 'gateway'>> & {
    /** Without it, programs reach no host. */
    policy?(): Policy;
  };

/** Clones that are being made, by folder. */
const cloning = new Map<string, Promise<unknown>>();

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

/** Call `release` once the program has ended. */
export type Launch = Start & { release(): void };

type Job = Program & Omit<Command, 'cwd' | 'env'>;

interface Options {
  sessionId: string;
  folder: string;
  inPlace: boolean;
  /** It is a subagent's, beside the session's own. */
  isCopy: boolean;
  mirror: Mirror;
  mirrorFor(source: string): Mirror;
  spawner: Spawner;
  sandbox: Sandbox;
  environment: Environment;
  turn: WorkspaceTurn;
}

/** A session's own clone, on its own branch, for the length of one attempt. */
export class Workspace {
  readonly mirror: Mirror;
  /** Holds the clone, and beside it all else that belongs to the session. */
  readonly folder: string;
  readonly branch: string;
  /** It is the user's own checkout, which `folder/repo` links to. */
  readonly inPlace: boolean;
  readonly #options: Options;
  #origin: Promise<Origin> | undefined;
  #root: Promise<string> | undefined;

  constructor(options: Options) {
    this.mirror = options.mirror;
    this.folder = options.folder;
    this.branch = `patchbay/${options.sessionId.replace('ses_', '').slice(0, 8)}`;
    this.inPlace = options.inPlace;
    this.#options = options;
    const network = options.sandbox.networkOf(this.folder);
    // Programs that an earlier attempt left running follow this attempt's rules.
    if (network && options.turn.policy)
      this.#hostRules().then(
        (rules) => Object.assign(network, { rules }),
        () => {},
      );
  }

  get exists(): boolean {
    return existsSync(join(this.folder, 'repo')) && !this.#isOutdated;
  }

  get #isOutdated(): boolean {
    const { inPlace, isCopy, folder, turn } = this.#options;
    return !inPlace && !isCopy && isOutdated(folder, turn);
  }

  /** The commit that the session began from, or null in an empty repo. */
  async baseCommit(): Promise<string | null> {
    return (await this.#originOf()).commit;
  }

  /** The branch that the session's work would be merged into. */
  async baseBranch(): Promise<string> {
    return (await this.#originOf()).branch;
  }

  /** The default branch's files when the session began, where neither the agent nor a pull request can have changed them. */
  async baseFiles(): Promise<CommitFiles> {
    return filesAt(this.mirror.git, (await this.#originOf()).settingsCommit);
  }

  /** The clone's real path. The first call makes it. */
  root(): Promise<string> {
    this.#root ??= this.#prepare();
    return this.#root;
  }

  /** Why programs run with no sandbox, and how to get one. Nothing, if they run in one. */
  async sandboxProblem(): Promise<string | undefined> {
    return this.#options.sandbox.problem();
  }

  /** Does the slow part of a program's start beside whatever else must come first. A failure shows at the start. */
  warmSandbox(): void {
    this.root()
      .then(async () => this.#options.sandbox.warm(this.folder, await this.#hostRules()))
      .catch(() => {});
  }

  /** The hosts that the sandbox has refused this session's programs since the last call. */
  takeBlockedHosts(): Blocked[] {
    return this.#options.sandbox.networkOf(this.folder)?.takeBlocked() ?? [];
  }

  /** Runs a program of the agent's choosing. */
  async run(job: Job, options: RunOptions = {}): Promise<Result> {
    return this.#supervise(job, await this.#launch(job, options, true), options.signal);
  }

  /** How to start such a program, for a caller that must hold its pipes itself. It ends when that caller does. */
  confine(program: Program, options: RunOptions = {}): Promise<Launch> {
    return this.#launch(program, options, false);
  }

  #supervise(job: Job, { release, ...start }: Launch, signal = this.#options.turn.signal): Promise<Result> {
    return this.#options.spawner.run({ ...job, ...start }, signal, { line: job.file }).finally(release);
  }

  async #launch(program: Program, options: RunOptions, supervised: boolean): Promise<Launch> {
    const { outsideSandbox, readable = [], writable, hosts, readOnly } = options;
    const { sandbox, folder, mirror, environment } = this.#options;
    const root = await this.root();
    const startOf = ({ file, args, env }: Program) => ({
      file,
      args,
      cwd: root,
      env: withoutLoaders({ ...toolEnvironment(environment), ...env }),
    });
    if (outsideSandbox || (await sandbox.problem())) return { ...startOf(program), release() {} };

    // The user's own git runs what these say, outside any sandbox.
    const guarded = this.inPlace ? ['config', 'hooks'].map((name) => join(root, '.git', name)) : [];
    const occupant = {
      folder,
      mirror: mirror.path,
      readable: [...readable, ...guarded],
      rules: await this.#hostRules(),
    };
    const masked = await prepareMasks({
      folder,
      root,
      base: await this.baseFiles(),
      denyRules: (await this.#policy())()?.adminRules.deny ?? [],
      bash: async (args, input, masked) => {
        if (this.inPlace) return true;
        const job = { file: 'bash', args, input, timeoutMs: MINUTE_MS, maxBytes: 1000 };
        const launch = await sandbox.confine(startOf(job), { ...occupant, masked, supervised: true });
        return (await this.#supervise(job, launch)).code === 0;
      },
    });
    return sandbox.confine(startOf(program), { ...occupant, masked, supervised, writable, hosts, readOnly });
  }

  /** The policy as it is at each moment, with the repo's own rules among the admins'. */
  async #policy(): Promise<() => Policy | undefined> {
    const { policy } = this.#options.turn;
    if (!policy) return () => undefined;
    const { rules } = await repoRules({ workspace: this, policy: policy() });
    return () => ({ ...policy(), adminRules: mergeRules(policy().adminRules, rules) });
  }

  async #hostRules(): Promise<() => HostRules> {
    const policy = await this.#policy();
    return () => hostRulesOf(this.#options.turn, policy());
  }

  /** Git over the agent's files, with the worker's own metadata. */
  async git(): Promise<Git> {
    const root = await this.root();
    return this.#gitIn(root, { GIT_DIR: join(this.#options.folder, 'git'), GIT_WORK_TREE: root });
  }

  #gitIn(cwd: string, variables: Environment = {}): Git {
    return new Git(this.#options.spawner, cwd, { ...isolatedEnvironment(this.#options.environment), ...variables });
  }

  #originOf(): Promise<Origin> {
    const { mirror, turn } = this.#options;
    const stored = this.#origin ? undefined : ORIGIN.get(turn);
    this.#origin ??= stored
      ? reachable(stored, mirror, turn).then((origin) => this.#keep(origin, stored))
      : this.#findOrigin({ hurried: true });
    return this.#origin;
  }

  async #findOrigin(options: { hurried: boolean }): Promise<Origin> {
    return this.#keep(await findOrigin(this.mirror, this.#options.turn, options));
  }

  #keep(origin: Origin, stored?: Origin): Origin {
    const { record } = this.#options.turn;
    if (record && origin !== stored) ORIGIN.set({ record }, origin);
    return origin;
  }

  async #prepare(): Promise<string> {
    const { folder, turn } = this.#options;
    await cloning.get(folder)?.catch(() => {});
    const present = this.exists && !existsSync(join(folder, UNFURNISHED));
    if (!present) await this.#checkOut();
    const root = await this.#realRoot();
    this.#announce(root);
    if (present && turn.record && !this.inPlace) await removeStaleLocks(root, this.branch);
    return root;
  }

  /** Puts a new clone in the log. An errand cannot, so one that it made is announced by the next attempt. */
  #announce(root: string): void {
    const { record, log } = this.#options.turn;
    const stamp = record && stampOf(this.folder);
    if (!record || !stamp || stamp.id === CHECKOUT.get({ log })) return;
    if (lastEvent(log, 'workspace_created') && !this.inPlace) record(noticeOfLosses({ log }, stamp.restored, root));
    CHECKOUT.set({ record }, stamp.id);
    record({ type: 'workspace_created', branch: this.branch });
  }

  async #realRoot(): Promise<string> {
    return this.inPlace ? realpath(this.mirror.repo.source) : join(await realpath(this.folder), 'repo');
  }

  #checkOut(): Promise<void> {
    const { folder, mirror, turn } = this.#options;
    turn.live.doing(`Checking out ${mirror.repo.name}`);
    const done = this.#clone().finally(() => cloning.delete(folder));
    cloning.set(folder, done);
    return done.catch((error) => {
      if (error instanceof UserError || turn.signal.aborted) throw error;
      const advice = 'Nothing is lost. Mend this on the worker, then write to try again.';
      throw new UserError(
        `I could not check out ${inlineCode(mirror.repo.name)}. ${advice}\n\n${codeBlock(shorten(messageOf(error), 1000))}`,
      );
    });
  }

  async #clone(): Promise<void> {
    const { folder, mirror, mirrorFor, turn } = this.#options;
    const { signal } = turn;
    if ((await this.#originOf()).provisional) this.#origin = this.#findOrigin({ hurried: false });
    const { commit, settingsCommit } = await this.#originOf();
    if (this.#isOutdated) setAside(folder);
    const gitIn = (cwd: string) => this.#gitIn(cwd);
    await createClone({
      folder,
      mirror,
      branch: this.branch,
      inPlace: this.inPlace,
      baseCommit: commit,
      gitIn,
      signal,
    });
    const root = await this.#realRoot();

    const problems =
      settingsCommit && !this.inPlace
        ? await checkOutSubmodules({ root, mirror, commit: settingsCommit, mirrorFor, gitIn, signal })
        : [];
    const empty = `These submodules could not be fetched, and are empty:\n\n${codeBlock(shorten(problems.join('\n'), 1000))}`;
    if (problems.length > 0) turn.record?.({ type: 'notice', user: empty, model: empty });

    // A second view of the same folder, since this one is not ready until the restore is.
    const bare = new Workspace(this.#options);
    bare.#root = Promise.resolve(root);
    bare.#origin = this.#origin;
    const restored = !this.inPlace && (await restoreCheckpoint(bare, turn));
    await stampClone(folder, turn, restored);
    await rm(join(folder, UNFURNISHED));
  }
}
