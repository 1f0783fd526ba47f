// Lines up a hunk's removed and added lines, and finds the words that differ between each pair.
import { diffWordsWithSpace } from 'diff';
import type { DiffFile } from '../../../protocol/api/diff.ts';

type Line = DiffFile['hunks'][number]['lines'][number];

/** `changed` is the stretch of its text that differs from its partner's. */
export type MarkedLine = Line & { changed?: [start: number, end: number] };

export interface Pair {
  before?: MarkedLine;
  after?: MarkedLine;
}

/** Past these, two lines are too unlike for marks to help, or would take too long to compare. */
const MAX_LINE_CHARS = 500;
const MAX_WORD_EDITS = 30;

function marked(before?: Line, after?: Line): Pair {
  if (!before || !after || Math.max(before.text.length, after.text.length) > MAX_LINE_CHARS) return { before, after };
  const parts = diffWordsWithSpace(before.text, after.text, { maxEditLength: MAX_WORD_EDITS }) ?? [];
  const [head = 0, tail = 0] = [parts[0], parts.at(-1)].map((part) =>
    part && !part.added && !part.removed ? part.value.length : 0,
  );
  if (parts.length < 2 || head + tail === 0) return { before, after };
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
