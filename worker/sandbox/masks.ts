// Keeps a workspace's secret files from its programs, and its git from noticing that they are gone.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CommitFiles } from '../workspace/commit-files.ts';
import { splitNul } from '../workspace/git.ts';
import { ReadDenies } from './secret-files.ts';

/** Each is a mount, and takes longer than the one before. */
const MAX_MASKED = 500;

/** Takes the old paths, `//`, and the new ones. It runs in the sandbox, since the agent can write `.git`. */
const TELL_GIT = `export GIT_LITERAL_PATHSPECS=1
mark() { git ls-files -z -- "\${@:2}" | git update-index -z "$1" --stdin; }
old=(); while [ "$1" != // ]; do old+=("$1"); shift; done; shift
set -e -o pipefail
cat > .git/masked
git config core.excludesFile "$PWD/.git/masked"
[ \${#old[@]} = 0 ] || mark --no-skip-worktree "\${old[@]}"
[ $# = 0 ] || mark --skip-worktree "$@"`;

interface Options {
  /** The session's. */
  folder: string;
  root: string;
  base: CommitFiles;
  denyRules: readonly string[];
  /** Runs bash in the sandbox with these paths masked, and returns whether it succeeded. */
  bash(args: string[], input: string, masked: string[]): Promise<boolean>;
}

/** The real paths to mask. The name of a folder ends in a slash. */
export async function prepareMasks({ folder, root, base, denyRules, bash }: Options): Promise<string[]> {
  const denies = new ReadDenies(denyRules);
  const tracked = await base.derive(denies.key, async () =>
    (await base.allPaths()).filter((path) => denies.mayCover(path)),
  );
  const record = join(folder, 'masked');
  const before = existsSync(record) ? splitNul(readFileSync(record, 'utf8')) : [];
  // What was found once stays found, however many files are added ahead of it.
  const paths = denies.findIn(root, [...tracked, ...before]);
  if (paths.length > MAX_MASKED) {
    throw new Error(
      `Over ${MAX_MASKED} files here may not be read, which is more than the sandbox can hide. An admin can deny their whole folder, as in Read(${paths[0]?.split('/')[0]}/**).`,
    );
  }
  const masked = paths.map((path) => join(root, path));
  if (paths.join('\0') === before.join('\0')) return masked;
  const ignored = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}\n`).join('');
  const told = await bash(['-c', TELL_GIT, 'bash', ...before, '//', ...paths], ignored, masked);
  if (told) writeFileSync(record, paths.join('\0'));
  return masked;
}
