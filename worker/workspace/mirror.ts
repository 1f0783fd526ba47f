// The worker's own bare copy of a repo. Workspaces borrow its objects, so it never prunes any.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { MINUTE_MS } from '../../base/clock.ts';
import { type Environment, remoteEnvironment } from '../process/environment.ts';
import type { Spawner } from '../process/spawner.ts';
import { Git } from './git.ts';
import { type Repo, withoutCredential } from './repos.ts';

const HEAD_REF = 'refs/patchbay/head';
const DEFAULT_BRANCH = 'patchbay.defaultBranch';
const COPIED_REFS = ['refs/heads/*', 'refs/tags/*'];
const HAS_PASSWORD = /^https?:\/\/[^/:]*:[^/]*@/i;
const NEVER_PRUNE = { 'gc.auto': '0', 'maintenance.auto': 'false', 'gc.pruneExpire': 'never' };

export class Mirror {
  readonly repo: Repo;
  readonly path: string;
  readonly git: Git;
  /** The source's HEAD as this process last fetched it. */
  knownHead: string | undefined;
  knownBranch: string | undefined;
  #created: Promise<void> | undefined;
  #refreshing: Promise<string | null> | undefined;
  #fetchedRefs: string | undefined;
  readonly #present = new Set<string>();

  constructor(repo: Repo, folder: string, spawner: Spawner, environment: Environment) {
    // A new token must not orphan the workspaces that borrow from here, and a new address must not reuse it.
    const address = withoutCredential(repo.source);
    this.repo = repo;
    this.path = join(folder, `${repo.name}-${createHash('sha256').update(address).digest('hex').slice(0, 8)}.git`);
    const variables = remoteEnvironment(environment);
    // Git hands a password that worked to the operator's credential helper, which would store it.
    if (HAS_PASSWORD.test(repo.source))
      variables.GIT_CONFIG_PARAMETERS = `${variables.GIT_CONFIG_PARAMETERS ?? ''} 'credential.helper='`.trim();
    this.git = new Git(spawner, this.path, { ...variables, GIT_DIR: this.path });
  }

  /** Fetches if the source has moved, one fetch at a time. Returns its HEAD commit, or null if it has none. */
  refresh(): Promise<string | null> {
    this.#refreshing ??= this.#refresh().finally(() => (this.#refreshing = undefined));
    return this.#refreshing;
  }

  /** The source's HEAD as of the last fetch, by this process or an earlier one. */
  lastHead(): Promise<string | undefined> {
    return this.commitOf(HEAD_REF);
  }

  /** As of the last fetch. */
  async defaultBranch(): Promise<string> {
    const stored = () => this.git.try(['config', DEFAULT_BRANCH]).then(({ stdout }) => stdout.trim());
    return this.knownBranch ?? ((await stored()) || 'main');
  }

  /** Nothing is ever pruned, so a commit that was here once is still here. */
  async has(commit: string): Promise<boolean> {
    if (this.#present.has(commit) && existsSync(this.path)) return true;
    if (!(await this.commitOf(commit))) return false;
    this.#present.add(commit);
    return true;
  }

  /** The head of a pull request, by GitHub's name for it or GitLab's. */
  async fetchPull(number: string): Promise<string | undefined> {
    await this.#create();
    const local = `refs/patchbay/pull/${number}`;
    for (const kind of ['pull', 'merge-requests']) {
      const { code } = await this.git.try([
        'fetch',
        '--quiet',
        '--no-write-fetch-head',
        this.repo.source,
        `+refs/${kind}/${number}/head:${local}`,
      ]);
      if (code === 0) return this.commitOf(local);
    }
    return undefined;
  }

  async commitOf(name: string): Promise<string | undefined> {
    await this.#create();
    return (
      (
        await this.git.try(['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`])
      ).stdout.trim() || undefined
    );
  }

  async #refresh(): Promise<string | null> {
    if (this.#fetchedRefs && !existsSync(this.path)) this.#forget();
    await this.#create();
    const { source } = this.repo;
    const refs = await this.git.run(['ls-remote', '--symref', source, 'HEAD', ...COPIED_REFS], {
      timeoutMs: MINUTE_MS,
    });
    const head = refs.match(/^(\w+)\tHEAD$/m)?.[1];
    const branch = refs.match(/^ref: refs\/heads\/(.+)\tHEAD$/m)?.[1];
    if (branch && branch !== this.knownBranch) await this.git.run(['config', DEFAULT_BRANCH, branch]);
    this.knownBranch = branch ?? this.knownBranch;
    if (!head && /^\w+\t/m.test(refs))
      throw new Error('its HEAD names a branch that does not exist; check one out there, or set its default branch');
    if (!head) return null;
    if (refs === this.#fetchedRefs) return head;
    // The address is given each time, so that its credentials are never written to disk.
    const flags = ['--quiet', '--prune', '--update-shallow', '--no-write-fetch-head'];
    const refspecs = [`+HEAD:${HEAD_REF}`, ...COPIED_REFS.map((names) => `+${names}:${names}`)];
    await this.git.run(['fetch', ...flags, source, ...refspecs], { timeoutMs: 60 * MINUTE_MS }).catch((error) => {
      // A fetch that was killed leaves its locks behind.
      this.#forget();
      throw error;
    });
    this.#fetchedRefs = refs;
    this.knownHead = await this.lastHead();
    if (this.knownHead) this.#present.add(this.knownHead);
    return this.knownHead ?? null;
  }

  /** Makes the next use look the mirror over, as at a start. */
  #forget(): void {
    this.#created = undefined;
    this.#fetchedRefs = undefined;
    this.#present.clear();
  }

  #create(): Promise<void> {
    this.#created ??= this.#initialise().catch((error) => {
      this.#forget();
      throw error;
    });
    return this.#created;
  }

  /** Safe to repeat, so it also mends whatever a crash left half done. */
  async #initialise(): Promise<void> {
    await mkdir(this.path, { recursive: true, mode: 0o700 });
    const locks = (await readdir(this.path, { recursive: true })).filter((path) => path.endsWith('.lock'));
    await Promise.all(locks.map((path) => rm(join(this.path, path))));
    await this.git.run(['init', '--quiet', '--bare', '--template=']);
    for (const setting of Object.entries(NEVER_PRUNE)) await this.git.run(['config', ...setting]);
  }
}
