// A patch as files, hunks and numbered lines, for a diff view.
import type { Diff, DiffFile } from '../../protocol/api/diff.ts';
import type { FileCount } from './counts.ts';

const MAX_FILES = 1000;
const FILE_CHARS = 200_000;
const TOTAL_CHARS = 1_000_000;
const STATUSES: Record<string, DiffFile['status']> = { A: 'added', D: 'deleted', R: 'renamed' };
const KINDS = { ' ': 'context', '+': 'added', '-': 'removed' } as const;

interface Patch {
  /** Git's, for the same files in the same order. */
  text: string;
  truncated: boolean;
}

export function structureDiff(counts: FileCount[], patch: Patch, redact: (text: string) => string): Diff {
  const sections = sectionsOf(patch);
  let roomChars = TOTAL_CHARS;
  const files = counts.slice(0, MAX_FILES).map(({ path, status, renamedFrom, lines }, index): DiffFile => {
    const names = { path: redact(path), renamedFrom: renamedFrom && redact(renamedFrom) };
    const file = { ...names, status: STATUSES[status] ?? 'modified', added: 0, removed: 0, ...lines, hunks: [] };
    const section = sections[index];
    if (!lines) return { ...file, omitted: 'binary' };
    if (!section || section.length > Math.min(FILE_CHARS, roomChars)) return { ...file, omitted: 'too large' };
    roomChars -= section.length;
    return { ...file, hunks: hunksOf(redact(section)) };
  });
  return { files, moreFiles: counts.length - files.length };
}

/** One for each file. Git writes a file that became a link as two, under the same heading. */
function sectionsOf({ text, truncated }: Patch): string[] {
  const byHeading = new Map<string, string>();
  for (const section of text.split(/(?<=\n)(?=diff --git )/)) {
    const heading = section.slice(0, section.indexOf('\n'));
    byHeading.set(heading, (byHeading.get(heading) ?? '') + section);
  }
  return [...byHeading.values()].slice(0, truncated ? -1 : undefined);
}

function hunksOf(section: string): DiffFile['hunks'] {
  const hunks: DiffFile['hunks'] = [];
  let lines: DiffFile['hunks'][number]['lines'] | undefined;
  let oldNumber = 0;
  let newNumber = 0;
  for (const line of section.split(/\r?\n/)) {
    const starts = line.match(/^@@ -(\d+)\S* \+(\d+)/);
    const kind = KINDS[line[0] as keyof typeof KINDS];
    if (starts) {
      [oldNumber, newNumber] = [Number(starts[1]), Number(starts[2])];
      lines = [];
      hunks.push({ header: line, lines });
    } else if (line.startsWith('diff --git ')) lines = undefined;
    else if (kind) {
      lines?.push({
        kind,
        text: line.slice(1),
        oldNumber: kind === 'added' ? null : oldNumber++,
        newNumber: kind === 'removed' ? null : newNumber++,
      });
    }
  }
  return hunks;
}
