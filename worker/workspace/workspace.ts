import { existsSync } from 'node:fs';
import { realpath, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, UserError } from '../../base/log.ts';
import { lastEvent } from '../../protocol/events.ts';
import { codeBlock, inlineCode, shorten } from '../../protocol/markdown.ts';
import type { Policy } from '../../protocol/policy.ts';
import { noticeOfLosses } from '../checkpoints/losses.ts';
import { restoreCheckpoint } from '../checkpoints/restore.ts';
import type { Turn } from '../engine.ts';
import { type Environment, isolatedEnvironment } from '../process/environment.ts';
import type { Result } from '../process/spawner.ts';
import type { Launch } from '../sandbox/backend.ts';
import type { Blocked } from '../sandbox/route.ts';
import { CHECKOUT, isOutdated, setAside, stampClone, stampOf } from './checkout.ts';
import { createClone, removeStaleLocks, UNFURNISHED } from './clone.ts';
import { type CommitFiles, filesAt } from './commit-files.ts';
import { Git } from './git.ts';
import { type Job, Launcher, type LauncherParts, type Program, type RunOptions } from './launcher.ts';
import type { Mirror } from './mirror.ts';
import { findOrigin, ORIGIN, type Origin, reachable } from './origin.ts';
import { Queues } from './queues.ts';
import { checkOutSubmodules } from './submodules.ts';

export type { Launch, RunOptions };

/** An errand has no `record`: it only visits, perhaps while an attempt is at work. */
export type WorkspaceTurn = Pick<Turn, 'log' | 'live' | 'signal'> &
  Partial<Pick<Turn, 'record' | 'gateway'>> & {
    /** Without it, programs reach no host. */
    policy?(): Policy;
  };

/** By folder. An attempt and an errand may both find that the clone is missing. */
const cloning = new Queues();

interface Options extends LauncherParts {
  sessionId: string;
  folder: string;
  inPlace: boolean;
  /** It is a subagent's, beside the session's own. */
  isCopy: boolean;
  mirror: Mirror;
  mirrorFor(source: string): Mirror;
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
  readonly #launcher: Launcher;
  #origin: Promise<Origin> | undefined;
  #root: Promise<string> | undefined;

  constructor(options: Options) {
    this.mirror = options.mirror;
    this.folder = options.folder;
    this.branch = `patchbay/${options.sessionId.replace('ses_', '').slice(0, 8)}`;
    this.inPlace = options.inPlace;
    this.#options = options;
    this.#launcher = new Launcher(this, options);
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
    this.#launcher.warm().catch(() => {});
  }

  /** The hosts that the sandbox has refused this session's programs since the last call. */
  takeBlockedHosts(): Blocked[] {
    return this.#options.sandbox.networkOf(this.folder)?.takeBlocked() ?? [];
  }

  /** Runs a program of the agent's choosing. */
  run(job: Job, options: RunOptions = {}): Promise<Result> {
    return this.#launcher.run(job, options);
  }

  /** How to start such a program, for a caller that must hold its pipes itself. It ends when that caller does. */
  confine(program: Program, options: RunOptions = {}): Promise<Launch> {
    return this.#launcher.confine(program, options);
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
    const present = await cloning.run(folder, async () => {
      await this.#takeOver();
      const usable = this.exists && !existsSync(join(folder, UNFURNISHED));
      if (!usable) await this.#checkOut();
      return usable;
    });
    const root = await this.#realRoot();
    this.#announce(root);
    if (present && turn.record && !this.inPlace) await removeStaleLocks(root, this.branch);
    return root;
  }

  /** An errand may have made the session's first clone. The session begins where that did, unless it must not. */
  async #takeOver(): Promise<void> {
    const { folder, turn } = this.#options;
    const made = turn.record && !CHECKOUT.get(turn) && stampOf(folder)?.origin;
    if (!made) return;
    const { provisional, commit } = await this.#originOf();
    if (provisional) this.#origin = Promise.resolve(this.#keep(made));
    else if (commit !== made.commit) setAside(folder);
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
    const { mirror, turn } = this.#options;
    turn.live.doing(`Checking out ${mirror.repo.name}`);
    return this.#clone().catch((error) => {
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
    const origin = await this.#originOf();
    const { commit, settingsCommit } = origin;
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
    await stampClone(folder, turn, { restored, origin });
    await rm(join(folder, UNFURNISHED));
  }
}
