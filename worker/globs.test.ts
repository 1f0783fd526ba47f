import { expect, test } from 'vitest';
import { pathMatcher } from './permissions/paths.ts';

const matcherOf = (subject) => pathMatcher({ subject }, { restricts: true });

test('an intricate glob matches as any other does', () => {
  const paths = ['a/b.key', 'a/b.txt', 'logs/2027-01-02-one-two-three-four-five.log'];
  expect(paths.map(matcherOf('*.@(pem|key)'))).toEqual([true, false, false]);
  expect(paths.map(matcherOf('*-*-*-*-*-*-*.log'))).toEqual([false, false, true]);
});

test('one that backtracks without end is cut off and named, and is not tried again', { tags: ['slow'] }, () => {
  const covers = matcherOf(`${'*a'.repeat(20)}*b`);
  for (const path of ['a'.repeat(100), 'b']) expect(() => covers(path)).toThrow(/`\*a\*a.*took too long/);
});
