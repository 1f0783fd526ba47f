import { expect, test } from 'vitest';
import { Recent } from './recent.ts';

test.each([
  ['the count', { entries: 2 }, 1, ['a', 'c']],
  ['the size', { size: 2 }, 1, ['a', 'c']],
  ['the size by itself', { size: 2 }, 3, ['c']],
])('what was put in longest ago makes way for an entry that exceeds %s', (_, limits, lastSize, kept) => {
  const recent = new Recent(limits);
  for (const key of ['a', 'b', 'a']) recent.put(key, key, 1);
  recent.put('c', 'c', lastSize);
  expect(['a', 'b', 'c'].flatMap((key) => recent.take(key) ?? [])).toEqual(kept);
});
