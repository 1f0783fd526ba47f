// Git on the agent's own `.git`. It runs what that folder tells it to, so all of this stays in the sandbox, and
// what it prints is checked again in the outbound repo before anything leaves.
import { MINUTE_MS } from '../../base/clock.ts';
import { formatBytes } from '../../protocol/files.ts';
import type { Turn } from '../engine.ts';
import type { ReadDenies } from '../sandbox/secret-files.ts';
import { splitNul } from '../workspace/git.ts';
import { named, trouble } from './trouble.ts';

const MAX_BUNDLE_BYTES = 48 * 1024 * 1024;
export const OUTGOING = 'refs/patchbay/outgoing';

const PRELUDE = `set -e -o pipefail
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c commit.gpgSign=false -c gc.auto=0 "$@"; }
export GIT_LITERAL_PATHSPECS=1
index=$(git rev-parse --path-format=absolute --git-path index)
draft=$index.patchbay
head=$(git rev-parse -q --verify HEAD || true)
merging=$(git rev-parse -q --verify MERGE_HEAD || true)
`;

const STATUS = ['--no-optional-locks', 'status', '--porcelain', '-z', '--no-renames'];
const UNMERGED = 'git diff-files -z --name-only --diff-filter=U';

/**
 * Reads the deleted paths, an empty one, and the other changed paths. Its arguments are those to keep out.
 * The real index is left as it is.
 */
const DRAFT = `rm -f "$draft" "$draft.lock"
[ ! -e "$index" ] || cp -p "$index" "$draft"
export GIT_INDEX_FILE=$draft
while IFS= read -r -d '' path && [ -n "$path" ]; do printf '%s\\0' "$path"; done |
  git update-index --force-remove -z --stdin
git update-index --add --remove --replace -z --stdin
[ $# = 0 ] || [ -n "$merging" ] || git reset -q -- "$@"
echo "$head,$merging,$(git write-tree),$(git rev-parse -q --verify 'HEAD^{tree}' || git mktree </dev/null)"`;

/** What would be committed. */
export interface Draft {
  /** Empty on a branch with no commits. */
  head: string;
  /** The other side of a merge that is under way, or empty. */
  merging: string;
  tree: string;
  /** Whether there is anything to commit. */
  changed: boolean;
  /** Changed files that may not be read. */
  leftOut: string[];
}

/** A line of `git status`. */
interface Entry {
  code: string;
  path: string;
}

const entriesOf = (status: string): Entry[] =>
  splitNul(status).map((entry) => ({ code: entry.slice(0, 2), path: entry.slice(3) }));

export class Clone {
  readonly #turn: Turn;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  async branch(): Promise<string> {
    return (await this.#bash('git branch --show-current')).trim();
  }

  async draft(denies: ReadDenies): Promise<Draft> {
    const entries = entriesOf(await this.#bash('git "$@"', [...STATUS, '-uall']));
    const paths = entries.map(({ path }) => path);
    const keys = new Set(denies.findIn(await this.#turn.workspace.root(), paths));
    const isSecret = (path: string) => denies.covers(path) || keys.has(path);
    const secrets = entries.filter(({ path }) => isSecret(path));
    await this.#refuseMarkers(entries.filter(({ code }) => /U|AA/.test(code)).map(({ path }) => path));

    const listed = (deleted: boolean) =>
      entries.flatMap(({ code, path }) => (isSecret(path) || /^([^U]D|D )$/.test(code) !== deleted ? [] : `${path}\0`));
    const input = [...listed(true), '\0', ...listed(false)].join('');
    const printed = await this.#bash(
      DRAFT,
      secrets.map(({ path }) => path),
      { input },
    );
    const [head = '', merging = '', tree = '', before] = printed.trim().split(',');
    const leftOut = await this.#reallyChanged(secrets);
    return { head, merging, tree, changed: tree !== before || merging !== '', leftOut };
  }

  /** In a user's own checkout git is not told which files the sandbox hides, so in there they all look edited. */
  async #reallyChanged(secrets: Entry[]): Promise<string[]> {
    const { workspace, signal } = this.#turn;
    if (!workspace.inPlace || secrets.length === 0) return secrets.map(({ path }) => path);
    const status = await (await workspace.git()).run([...STATUS, '-uno', '--ignore-submodules=all'], { signal });
    const edited = new Set(entriesOf(status).map(({ path }) => path));
    return secrets.filter(({ code, path }) => code[0] !== ' ' || edited.has(path)).map(({ path }) => path);
  }

  async #refuseMarkers(unmerged: string[]): Promise<void> {
    if (unmerged.length === 0) return;
    const marked = splitNul(await this.#bash(`grep -ls --null -E '^(<{7}|>{7}) ' -- "$@" || true`, unmerged));
    if (marked.length > 0)
      throw trouble(`There are still conflict markers in ${named(marked)}. They must be resolved first.`);
  }

  /** Makes the commit, which is on no branch until it is adopted. */
  async commitOf({ head, merging, tree }: Draft, message: string): Promise<string> {
    const parents = [head, merging].filter(Boolean).flatMap((parent) => ['-p', parent]);
    return (await this.#bash('git commit-tree "$@"', [...parents, tree], { input: message })).trim();
  }

  async adopt({ head }: Draft, commit: string): Promise<void> {
    await this.#bash('git update-ref -m ship HEAD "$1" "$2"; mv "$draft" "$index"; git merge --quit', [commit, head]);
  }

  /** All of a commit that `known` commits lack. It comes by a pipe, since the agent could swap a file for a link. */
  async bundle(commit: string, known: string[]): Promise<Buffer> {
    const script = `git update-ref ${OUTGOING} "$1"; shift
known=(); for each; do ! git cat-file -e "$each" 2>/dev/null || known+=("^$each"); done
git bundle create -q - ${OUTGOING} "\${known[@]}" | base64
git update-ref -d ${OUTGOING}`;
    return Buffer.from(await this.#bash(script, [commit, ...known]), 'base64');
  }

  /** Merges a ref of the outbound repo. Conflicts are left in the files. */
  async merge(outbound: string, ref: string, message: string): Promise<{ moved: boolean; conflicts: string[] }> {
    const script = `git fetch -q --no-tags --no-recurse-submodules --update-shallow "$1" "+$2:$2"
if git merge-base --is-ancestor "$2" HEAD 2>/dev/null; then exit; fi
printf 'moved\\0'
git merge -q --ff --no-edit -m "$3" "$2" >&2 || { git rev-parse -q --verify MERGE_HEAD >/dev/null && ${UNMERGED}; }`;
    const [moved, ...conflicts] = splitNul(
      await this.#bash(script, [outbound, ref, message], { readable: [outbound] }),
    );
    return { moved: moved !== undefined, conflicts: [...new Set(conflicts)] };
  }

  async #bash(script: string, args: string[] = [], { input, readable }: { input?: string; readable?: string[] } = {}) {
    const { workspace, policy } = this.#turn;
    const { id, name } = policy.principal;
    const env = {
      GIT_AUTHOR_NAME: /[\p{L}\p{N}]/u.test(name) ? name : id,
      // A chat account has no address that a forge would know.
      GIT_AUTHOR_EMAIL: `${id.replace(/[^\w-]+/g, '-')}@patchbay.invalid`,
      GIT_COMMITTER_NAME: 'Patchbay',
      GIT_COMMITTER_EMAIL: 'patchbay@localhost',
    };
    const job = { file: 'bash', args: ['-c', PRELUDE + script, 'bash', ...args], env, input };
    const limits = { timeoutMs: 10 * MINUTE_MS, maxBytes: (MAX_BUNDLE_BYTES * 4) / 3 };
    const { code, stdout, stderr, truncated } = await workspace.run({ ...job, ...limits }, { readable });
    if (truncated)
      throw trouble(`The changes are over my limit of ${formatBytes(MAX_BUNDLE_BYTES)}. Take the large files out.`);
    if (code !== 0) throw trouble('Git failed in this session’s copy. Your changes are still there.', stderr);
    return stdout;
  }
}
