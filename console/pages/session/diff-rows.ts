// Lines up a hunk's removed and added lines, and finds the words that differ between each pair.
import type { DiffFile } from '../../../protocol/api/diff.ts';

type Line = DiffFile['hunks'][number]['lines'][number];

/** `changed` is the stretch of its text that differs from its partner's. */
export type MarkedLine = Line & { changed?: [start: number, end: number] };

export interface Pair {
  before?: MarkedLine;
  after?: MarkedLine;
}

const WORDS = /[\p{L}\p{N}_]+|./gsu;

/** How many characters two lists of words share at their start. */
function sharedChars(some: string[], others: string[]): number {
  const firstUnlike = some.findIndex((word, at) => word !== others[at]);
  return (firstUnlike < 0 ? some : some.slice(0, firstUnlike)).join('').length;
}

function marked(before?: Line, after?: Line): Pair {
  if (!before || !after) return { before, after };
  const wordsOf = ({ text }: Line, from = 0) => [...(text.slice(from).match(WORDS) ?? [])];
  const head = sharedChars(wordsOf(before), wordsOf(after));
  const tail = sharedChars(wordsOf(before, head).reverse(), wordsOf(after, head).reverse());
  // Lines that share only their indent have nothing to point out.
  if (tail === 0 && !before.text.slice(0, head).trim()) return { before, after };
  const mark = (line: Line): MarkedLine => ({ ...line, changed: [head, line.text.length - tail] });
  return { before: mark(before), after: mark(after) };
}

/** Each block is one unchanged line, or a run of changed ones. */
export function blocksOf(lines: Line[]): Pair[][] {
  const runs: Line[][] = [];
  for (const line of lines) {
    const run = runs.at(-1);
    if (run && line.kind !== 'context' && run[0]?.kind !== 'context') run.push(line);
    else runs.push([line]);
  }
  return runs.map((run) => {
    const before = run.filter(({ kind }) => kind !== 'added');
    const after = run.filter(({ kind }) => kind !== 'removed');
    if (before[0] === after[0]) return [{ before: before[0], after: after[0] }];
    return Array.from({ length: Math.max(before.length, after.length) }, (_, at) => marked(before[at], after[at]));
  });
}

/** A block in one column: all that it removes, then all that it adds. */
export const unified = (block: Pair[]): MarkedLine[] => [
  ...block.flatMap(({ before }) => before ?? []),
  ...block.flatMap(({ after }) => (after?.kind === 'added' ? after : [])),
];
