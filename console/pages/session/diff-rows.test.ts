import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../../../test/support/markdown.ts';
import { blocksOf, unified } from './diff-rows.ts';

const marked = ({ text, changed }) => changed && text.slice(...changed);

test('a changed line is set beside the one it replaces, with the words that differ marked', () => {
  const [[pair, alone]] = blocksOf([
    { kind: 'removed', text: 'await sleep(1000);' },
    { kind: 'added', text: 'await sleep(backoff(attempt));' },
    { kind: 'added', text: 'attempt++;' },
  ]);
  expect([marked(pair.before), marked(pair.after)]).toEqual(['1000', 'backoff(attempt)']);
  expect(alone).toEqual({ before: undefined, after: { kind: 'added', text: 'attempt++;' } });
});

test('both layouts hold all of the old text and the new, in order, and what is not marked is the same in both', () => {
  const line = fc.record({
    kind: fc.constantFrom('context', 'added', 'removed'),
    text: fc.string({ unit: fc.constantFrom('a', 'b', ' ', '(', '😀') }),
  });
  const side = (lines, without) => lines.filter(({ kind }) => kind !== without).map(({ text }) => text);
  const unmarked = ({ text, changed: [start, end] }) => [text.slice(0, start), text.slice(end)];
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      const blocks = blocksOf(lines);
      const pairs = blocks.flat();
      expect(pairs.flatMap(({ before }) => before?.text ?? [])).toEqual(side(lines, 'added'));
      expect(pairs.flatMap(({ after }) => after?.text ?? [])).toEqual(side(lines, 'removed'));
      for (const kind of ['added', 'removed']) expect(side(blocks.flatMap(unified), kind)).toEqual(side(lines, kind));
      for (const { before, after } of pairs) if (before?.changed) expect(unmarked(before)).toEqual(unmarked(after));
    }),
    SEEDED,
  );
});
