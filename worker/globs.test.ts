import { expect, test } from 'vitest';
import { timeLimited } from './globs.ts';
import { pathMatcher } from './permissions/paths.ts';

const matcherOf = (subject) => pathMatcher({ subject }, { restricts: true });

test('an intricate glob matches as any other does', () => {
  const paths = ['a/b.key', 'a/b.txt', 'logs/2027-01-02-one-two-three-four-five.log'];
  expect(paths.map(matcherOf('*.@(pem|key)'))).toEqual([true, false, false]);
  expect(paths.map(matcherOf('*-*-*-*-*-*-*.log'))).toEqual([false, false, true]);
});

test.each([
  ...['*.@(pem|key)', 'app/(admin)/**', 'app/\\(admin\\)/*.c\\+\\+', '**/*secret*/**/*.*'].map((glob) => [glob, false]),
  ...['*(a|aa)b', '+(a|aa)b', '!(a)b', '(a+)+b', '[ab]+b', '\\\\*(a)', '(a|a)'.repeat(40), '(a)?'.repeat(40)].map(
    (glob) => [glob, true],
  ),
  ['*a'.repeat(9), true],
  ['**/a/'.repeat(9), true],
])('whether %s pays for a watch on every path of a repo: %s', (glob, isWatched) => {
  const seesWatch = () => new Error().stack.includes('runInContext');
  expect(timeLimited([glob], seesWatch)('packages/checkout/src/components/payment/CardForm.tsx')).toBe(isWatched);
});

test('one that backtracks without end is cut off and named, and is not tried again', { tags: ['slow'] }, () => {
  const covers = matcherOf(`${'*a'.repeat(20)}*b`);
  for (const path of ['a'.repeat(100), 'b']) expect(() => covers(path)).toThrow(/`\*a\*a.*took too long/);
});
