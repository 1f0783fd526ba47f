import { execFileSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { commitFiles, git, makeRepo } from '../../test/support/scratch.ts';
import { countLines } from './counts.ts';
import { structureDiff } from './structured-diff.ts';

async function lastCommitOf(repo: string, { keepChars = Number.POSITIVE_INFINITY, redact = (text) => text } = {}) {
  const run = (args) => execFileSync('git', args, { cwd: repo, encoding: 'utf8' });
  const text = run(['diff-tree', '-r', '-M', '--patch', 'HEAD~', 'HEAD']);
  const patch = { text: text.slice(0, keepChars), truncated: keepChars !== Number.POSITIVE_INFINITY };
  return structureDiff(await countLines({ run }, 'HEAD~', 'HEAD'), patch, redact);
}
const linesOf = ({ hunks }) => hunks.flatMap(({ lines }) => lines);

test('every line has its place in the old or the new file, whatever it looks like', async () => {
  const line = fc.constantFrom(
    'a',
    'b',
    '',
    ' ',
    '-- x',
    '++ x',
    '@@ -1 +1 @@',
    'diff --git a/f b/f',
    '\\ No newline',
    'é\u2028diff --git ',
  );
  const content = fc.record({
    lines: fc.array(line, { maxLength: 30, size: 'max' }),
    end: fc.constantFrom('\n', '\r\n'),
  });
  const pairs = fc.sample(fc.tuple(content, content), { numRuns: 100, seed: 8 });
  const side = (at) =>
    Object.fromEntries(
      pairs.map((pair, index) => [`f${index}`, pair[at].lines.map((text) => text + pair[at].end).join('')]),
    );
  const repo = makeRepo(side(0));
  commitFiles(repo, side(1));

  const { files } = await lastCommitOf(repo);
  expect(files.length).toBeGreaterThan(90);
  for (const file of files) {
    const [before, after] = pairs[Number(file.path.slice(1))];
    const count = (kind) => linesOf(file).filter((each) => each.kind === kind).length;
    expect([count('added'), count('removed')]).toEqual([file.added, file.removed]);
    for (const { text, oldNumber, newNumber } of linesOf(file)) {
      if (oldNumber) expect(before.lines[oldNumber - 1]).toBe(text);
      if (newNumber) expect(after.lines[newNumber - 1]).toBe(text);
    }
  }
});

test('odd files keep their own hunks, and what cannot be shown says why', async () => {
  const repo = makeRepo({ 'a link': 'was a file\n', gone: 'bye\n', old: 'the same\n' });
  git(repo, 'mv', 'old', 'new');
  for (const name of ['a link', 'gone']) rmSync(join(repo, name));
  symlinkSync('new', join(repo, 'a link'));
  commitFiles(repo, { 'bin\n"é': Buffer.from([0, 1]), huge: 'line\n'.repeat(50_000), zed: 'a secret' });

  const { files } = await lastCommitOf(repo, { redact: (text) => text.replace('secret', '***') });
  expect(files.map((file) => [file.path, file.status, file.omitted ?? linesOf(file).map(({ text }) => text)])).toEqual([
    ['a link', 'modified', ['was a file', 'new']],
    ['bin\n"é', 'added', 'binary'],
    ['gone', 'deleted', ['bye']],
    ['huge', 'added', 'too large'],
    ['new', 'renamed', []],
    ['zed', 'added', ['a ***']],
  ]);
  expect((await lastCommitOf(repo, { keepChars: -30 })).files.at(-1).omitted).toBe('too large');
});
