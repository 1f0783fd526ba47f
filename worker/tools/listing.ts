// Which files grep and glob look at.
import picomatch from 'picomatch';
import { MINUTE_MS } from '../../base/clock.ts';
import type { Turn } from '../engine.ts';
import { withinLimit } from '../globs.ts';
import { splitNul } from '../workspace/git.ts';
import { noSuchFile, type Place, statOf } from './files.ts';
import { ToolError } from './tool.ts';

export const SKIPS_IGNORED = 'Ignored files are skipped, as are those that may not be read.';

export async function isFolder(place: Place): Promise<boolean> {
  const stats = await statOf(place);
  if (!stats) throw noSuchFile(place);
  return stats.isDirectory();
}

/** Takes in every file under `place` that is like `pattern`, and as few others as the pattern's plain ends allow. */
export function pathspecFor({ path }: Place, pattern = ''): string {
  const plain = /^!|[|\\]/.test(pattern) ? '' : pattern;
  const start = plain.match(/^(\w[\w.-]*\/)*/)?.[0];
  const end = plain.match(/[\w.-]*$/)?.[0];
  return `:(top)${path === '.' ? '' : `${path.replace(/[*?[\\]/g, '\\$&')}/`}${start}*${end}`;
}

/** Never looks at the files themselves, so a tracked one may be gone. */
export async function listFiles({ workspace, signal }: Turn, which: string[], pathspec: string): Promise<string[]> {
  const git = await workspace.git();
  const args = ['ls-files', '-z', ...which, '--exclude-standard', '--', pathspec];
  return splitNul(await git.run(args, { signal, timeoutMs: MINUTE_MS }));
}

/** Those of the files under `place` that are like `pattern`, in order. */
export function filesLike(pattern: string | undefined, place: Place, files: string[]): string[] {
  if (!pattern) return files.sort();
  // Brackets and parentheses may be pattern or name, as in app/[id]/(shop).
  const spellings = [pattern, pattern.replace(/(?<!\\)[()[\]]/g, '\\$&')];
  const globs = new Set(pattern.startsWith('!') ? [pattern] : spellings);
  const expressions = [...globs].map((glob) => picomatch.makeRe(glob, { dot: true }));
  const matches = (name: string) => expressions.some((expression) => expression.test(name));
  const prefixLength = place.path === '.' ? 0 : place.path.length + 1;
  const startOf = pattern.includes('/') ? () => prefixLength : (file: string) => file.lastIndexOf('/') + 1;
  const found = withinLimit(() => files.filter((file) => matches(file.slice(startOf(file)) || file)));
  if (!found) throw new ToolError('Matching that pattern took too long. Use a simpler one, or a smaller folder.');
  return found.sort();
}
