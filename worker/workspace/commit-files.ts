// Files as they are in a commit of a mirror. What a repo tells Patchbay to do is read from here: the agent cannot
// write it, and a first reply need not wait for a checkout.
import { Recent } from '../recent.ts';
import { type Git, splitNul } from './git.ts';

const MAX_FILE_BYTES = 1024 * 1024;
const COMMITS_KEPT = 20;

/** Sessions mostly begin from the same few commits, so all that is read is kept. */
export class CommitFiles {
  /** Null in an empty repo. */
  readonly commit: string | null;
  readonly #git: Git;
  readonly #known = new Map<unknown, Promise<unknown>>();

  constructor(git: Git, commit: string | null) {
    this.#git = git;
    this.commit = commit;
  }

  /** The files and folders directly in a folder, links followed. Empty if there is no such folder. */
  async namesIn(folder = ''): Promise<string[]> {
    const [first = ''] = folder.split('/');
    if (!this.commit || (folder && !(await this.namesIn()).includes(first))) return [];
    return this.derive(`names ${folder}`, async () => {
      const tree = folder ? await this.#objectAt(folder, 'tree') : this.commit;
      return tree ? splitNul(await this.#git.run(['ls-tree', '-z', '--name-only', tree])) : [];
    });
  }

  /** Every file. The list is not kept, as it may be long. */
  async allPaths(): Promise<string[]> {
    if (!this.commit) return [];
    return splitNul(await this.#git.run(['ls-tree', '-r', '-z', '--name-only', this.commit]));
  }

  /** With a BOM dropped, line ends made plain, and links within the repo followed. Throws if it is over 1 MB. */
  async text(path: string): Promise<string | undefined> {
    if (!(await this.namesIn()).includes(path.split('/')[0] ?? '')) return undefined;
    return this.derive(`text ${path}`, async () => {
      const blob = await this.#objectAt(path, 'blob');
      const text = blob && (await this.#git.run(['cat-file', 'blob', blob], { maxBytes: MAX_FILE_BYTES }));
      return text?.replace(/^\ufeff/, '').replaceAll('\r\n', '\n');
    });
  }

  /** Works something out from these files once, however many sessions ask. */
  derive<T>(key: unknown, compute: (files: CommitFiles) => Promise<T>): Promise<T> {
    if (!this.#known.has(key)) {
      const result = compute(this);
      this.#known.set(key, result);
      result.catch(() => this.#known.delete(key));
    }
    return this.#known.get(key) as Promise<T>;
  }

  async #objectAt(path: string, type: 'blob' | 'tree'): Promise<string | undefined> {
    if (path.includes('\n')) return undefined;
    const line = await this.#git.run(['cat-file', '--batch-check', '--follow-symlinks'], {
      input: `${this.commit}:${path}\n`,
    });
    return line.match(new RegExp(`^([0-9a-f]+) ${type} `))?.[1];
  }
}

const byMirror = new WeakMap<Git, Recent<string | null, CommitFiles>>();

export function filesAt(git: Git, commit: string | null): CommitFiles {
  const recent = byMirror.get(git) ?? new Recent({ entries: COMMITS_KEPT });
  byMirror.set(git, recent);
  const files = recent.take(commit) ?? new CommitFiles(git, commit);
  recent.put(commit, files);
  return files;
}
