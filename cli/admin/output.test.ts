import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { facts, safeJson, table } from './output.ts';

const hostile = fc.string({
  unit: fc.oneof(
    fc.constantFrom('\x1b[2J', '\x9b', '\r', '\n', '\t', '\x07', '\x7f', '\u202e', '\u2028', '界', '👩‍💻'),
    fc.string({ unit: 'binary', maxLength: 1 }),
  ),
  maxLength: 40,
});
const CONTROL = /(?!\n)[\p{Cc}\p{Bidi_Control}\u2028\u2029]/u;
const RUNS = { seed: 7, numRuns: 150 };

test('no text can control the terminal, add a row or run past the window', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(hostile, hostile), { maxLength: 3 }), async (rows) => {
      const lines = (await table(rows, { id: () => 'ses_1', a: ([a]) => a, b: ([, b]) => b }, 50)).split('\n');
      expect(lines).toHaveLength(rows.length + 1);
      for (const line of lines) expect([CONTROL.test(line), stringWidth(line) <= 50]).toEqual([false, true]);
    }),
    RUNS,
  );
});

test('facts stay on their own lines, and JSON is harmless and reads back the same', () => {
  fc.assert(
    fc.property(hostile, (text) => {
      expect(facts({ Title: `a${text}` })).toMatch(/^Title {2}a[^\p{Cc}\p{Bidi_Control}]*$/u);
      expect(safeJson({ text })).not.toMatch(CONTROL);
      expect(JSON.parse(safeJson({ text }))).toEqual({ text });
    }),
    RUNS,
  );
});

test('wide characters line up, and only a window cuts a cell', async () => {
  const rows = [
    ['世界', 0, 'x'.repeat(30)],
    ['abc', null, 'y'],
  ];
  const columns = { name: (row) => row[0], n: (row) => row[1], rest: (row) => row[2] };
  expect(await table(rows, columns, 0)).toBe(`NAME  N  REST\n世界  0  ${'x'.repeat(30)}\nabc   -  y`);
  expect((await table(rows, columns, 25)).split('\n')[1]).toBe(`世界  0  ${'x'.repeat(15)}…`);
  expect(await table([['abc', 0, 'x'.repeat(30)]], columns, 25)).toBe(`NAME  N  REST\nabc   0  ${'x'.repeat(15)}…`);
});
