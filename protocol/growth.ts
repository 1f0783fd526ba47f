// A preview is sent as how it differs from the last one.
import { LIMITS } from './limits.ts';

/** The first `keep` characters stand, and `append` follows. */
interface Growth {
  keep: number;
  append: string;
}

export function growthOf(before: string, now: string): Growth {
  const keep = now.startsWith(before) ? before.length : 0;
  return { keep, append: now.slice(keep) };
}

export const grown = (before: string | undefined, { keep, append }: Growth) =>
  ((before?.slice(0, keep) ?? '') + append).slice(0, LIMITS.liveChars);
