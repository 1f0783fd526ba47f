// A glob with many stars can backtrack for hours, on the thread that every session shares.
import { createContext, Script } from 'node:vm';
import { SECOND_MS } from '../base/clock.ts';
import { UserError } from '../base/log.ts';
import { inlineCode, shorten, someOf } from '../protocol/markdown.ts';

const MATCH_LIMIT_MS = 2 * SECOND_MS;
/** Watching a match takes a thread, and a hundred times as long as most matches. Below this, one ends soon by itself. */
const MAX_UNWATCHED_WAYS = 1e9;

type Matcher = (path: string) => boolean;

const CALL = new Script('match()');
let scope: { match?: unknown } | undefined;

/** Returns nothing if it had to be cut off. */
export function withinLimit<Value>(match: () => Value): Value | undefined {
  scope ??= createContext();
  scope.match = match;
  try {
    return CALL.runInContext(scope, { timeout: MATCH_LIMIT_MS });
  } catch (error) {
    if (Object(error).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    return undefined;
  } finally {
    scope.match = undefined;
  }
}

/** No fewer than the ways in which the glob could be tried on a path. One star stays within a name. */
function waysOf(glob: string): (pathChars: number, nameChars: number) => number {
  const syntax = glob.replace(/(?<!\\)\\[^\\]/g, '_');
  // These can repeat a whole group.
  const repeats = /[*+!]\(|[\]}]\+/.test(syntax) || (syntax.includes('(') && syntax.includes('+'));
  if (repeats) return () => Number.POSITIVE_INFINITY;
  const count = (pattern: RegExp) => syntax.match(pattern)?.length ?? 0;
  const choices = (count(/[,|]/g) + 1) ** count(/[{(]/g) * 2 ** count(/\?/g);
  const [stars, globstars] = [count(/\*+/g), count(/\*{2,}/g)];
  return (pathChars, nameChars) => choices * pathChars ** globstars * nameChars ** (stars - globstars);
}

/** `matches`, which was made from these globs, but it throws once all its calls together have taken too long. */
export function timeLimited(globs: string[], matches: Matcher): Matcher {
  const bounds = globs.map(waysOf);
  let spentMs = 0;
  function timed(path: string): boolean {
    const startedAt = performance.now();
    const matched = matches(path);
    spentMs += performance.now() - startedAt;
    return matched;
  }
  function attempt(path: string): boolean | undefined {
    const nameChars = path.split('/').reduce((most, { length }) => Math.max(most, length), 1);
    const isSafe = bounds.every((ways) => ways(path.length, nameChars) <= MAX_UNWATCHED_WAYS);
    return isSafe ? timed(path) : withinLimit(() => timed(path));
  }
  return (path) => {
    const matched = spentMs < MATCH_LIMIT_MS ? attempt(path) : undefined;
    if (matched !== undefined) return matched;
    spentMs = MATCH_LIMIT_MS;
    const named = someOf(globs, 5, (glob) => inlineCode(shorten(glob, 100)));
    throw new UserError(
      `Matching paths against ${named} took too long. Simplify that in the rule or skill that has it. If that is in the repo, commit the change and start again with /new.`,
    );
  };
}
