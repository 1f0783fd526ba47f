// A bare repo that only the worker writes. Commits come in as a bundle, are inspected, and leave from here.
import { existsSync } from 'node:fs';
import { copyFile, mkdir, realpath, rm, writeFile } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { MINUTE_MS } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { EMPTY_TREE } from '../checkpoints/files.ts';
import type { Turn } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { type Environment, remoteEnvironment } from '../process/environment.ts';
import type { ReadDenies } from '../sandbox/secret-files.ts';
import { Git, splitNul } from '../workspace/git.ts';
import { credentialOf } from '../workspace/repos.ts';
import { type Clone, OUTGOING } from './clone.ts';
import type { Destination } from './destination.ts';
import { trouble } from './trouble.ts';

/** A local repo may be set to update its files when their branch is pushed to. */
const LEAVE_FILES_ALONE = '--receive-pack=git -c receive.denyCurrentBranch=refuse receive-pack';

export interface Remote {
  defaultBranch: string | undefined;
  /** The commits of those branches that were asked for and exist. */
  tips: Map<string, string>;
}

export class Outbound {
  readonly path: string;
  readonly #parts: Parts;
  readonly #turn: Turn;

  private constructor(parts: Parts, turn: Turn, path: string) {
    this.path = path;
    this.#parts = parts;
    this.#turn = turn;
  }

  /** Made afresh each time, so a crash leaves nothing to mend. It borrows the mirror's objects. */
  static async create(parts: Parts, turn: Turn): Promise<Outbound> {
    const { folder, mirror } = turn.workspace;
    const path = join(await realpath(folder), 'outbound.git');
    await rm(path, { recursive: true, force: true });
    await mkdir(path);
    const outbound = new Outbound(parts, turn, path);
    await outbound.#run(['init', '--quiet', '--bare', '--template=']);
    await writeFile(join(path, 'objects', 'info', 'alternates'), `${join(mirror.path, 'objects')}\n`);
    if (existsSync(join(mirror.path, 'shallow'))) await copyFile(join(mirror.path, 'shallow'), join(path, 'shallow'));
    return outbound;
  }

  /** Fetches these branches and the default one, as `refs/remotes/origin/…`. */
  async fetch(from: Destination, branches: string[]): Promise<Remote> {
    const names = branches.map((branch) => `refs/heads/${branch}`);
    const listing = await this.#reach(from, 'fetch from', ['ls-remote', '--symref'], ['HEAD', ...names]);
    const defaultBranch = listing.match(/^ref: refs\/heads\/(.+)\tHEAD$/m)?.[1];
    const tips = new Map<string, string>();
    for (const [, commit = '', ref = ''] of listing.matchAll(/^([0-9a-f]+)\t(.+)$/gm)) {
      const branch = ref === 'HEAD' ? defaultBranch : branches[names.indexOf(ref)];
      if (branch) tips.set(branch, commit);
    }
    const refspecs = [...tips.keys()].map((branch) => `+refs/heads/${branch}:refs/remotes/origin/${branch}`);
    const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-auto-gc', '--update-shallow'];
    if (refspecs.length > 0) await this.#reach(from, 'fetch from', ['fetch', ...flags], refspecs);
    return { defaultBranch, tips };
  }

  async take(clone: Clone, commit: string, known: string[]): Promise<void> {
    if (await this.#succeeds(['cat-file', '-e', '--end-of-options', `${commit}^{commit}`])) return;
    const file = join(this.path, 'incoming.bundle');
    await writeFile(file, await clone.bundle(commit, known));
    await this.#run(['fetch', '--quiet', '--no-tags', '--no-auto-gc', file, `+${OUTGOING}:${OUTGOING}`]);
    await rm(file);
  }

  holds(commit: string, ancestor: string): Promise<boolean> {
    return this.#succeeds(['merge-base', '--is-ancestor', ancestor, commit]);
  }

  /** Lines such as `M src/date.ts`, for what `commit` changes since it parted from `base`. */
  async filesOf(commit: string, base: string | undefined): Promise<string[]> {
    const fork = base && (await this.#git().try(['merge-base', base, commit])).stdout.trim();
    const listing = await this.#run(['diff-tree', '-r', '-z', '--name-status', fork || EMPTY_TREE, commit]);
    return [...listing.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, status, path]) => `${status} ${path}`);
  }

  async subjectsOf(commit: string, known: string[]): Promise<string[]> {
    const flags = ['-z', '--format=%s', '--no-merges', '--no-show-signature', '--reverse', '-30'];
    return splitNul(await this.#run(['log', ...flags, commit, '--not', ...known]));
  }

  /** Goes through every new commit, since a file that a later one deletes would leave all the same. */
  async secretsIn(commit: string, known: string[], denies: ReadDenies): Promise<string[]> {
    const commits = await this.#run(['rev-list', commit, '--not', ...known]);
    const changes = await this.#run(
      ['diff-tree', '--stdin', '--no-commit-id', '--root', '-c', '-r', '-z', '--raw'],
      commits,
    );
    const found = new Set<string>();
    for (const [, blob = '', path = ''] of changes.matchAll(/:[^\0]* ([0-9a-f]+) \w+\0([^\0]+)\0/g)) {
      if (/^0+$/.test(blob) || !denies.mayCover(path)) continue;
      if (denies.covers(path) || (await this.#run(['cat-file', '-p', blob])).includes('PRIVATE KEY')) found.add(path);
    }
    return [...found];
  }

  /** With no plus before it, the refspec cannot force. */
  async push(to: Destination, commit: string, branch: string): Promise<void> {
    const flags = ['--quiet', '--no-follow-tags', ...(isAbsolute(to.address) ? [LEAVE_FILES_ALONE] : [])];
    await this.#reach(to, 'push to', ['push', ...flags], [`${commit}:refs/heads/${branch}`]);
  }

  async #reach({ address, label, credentials }: Destination, verb: string, command: string[], refs: string[]) {
    const { signal } = this.#turn;
    const timeoutMs = (command[0] === 'ls-remote' ? 1 : 10) * MINUTE_MS;
    try {
      return await this.#git(credentials).run([...command, '--', address, ...refs], { signal, timeoutMs });
    } catch (error) {
      const message = messageOf(error);
      const secret = credentialOf({ name: '', source: address });
      throw trouble(
        `I could not ${verb} ${inlineCode(label)}. Nothing is lost: mend this, then try again.`,
        secret ? message.replaceAll(secret, '…') : message,
      );
    }
  }

  #git(credentials: Environment = {}): Git {
    const { spawner, environment } = this.#parts;
    return new Git(spawner, this.path, { ...remoteEnvironment(environment), ...credentials, GIT_DIR: this.path });
  }

  #run(args: string[], input?: string): Promise<string> {
    return this.#git().run(args, { input, signal: this.#turn.signal });
  }

  async #succeeds(args: string[]): Promise<boolean> {
    return (await this.#git().try(args, { signal: this.#turn.signal })).code === 0;
  }
}
