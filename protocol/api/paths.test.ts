import { expect, test } from 'vitest';
import { pathOf, withQuery } from './paths.ts';

test('a value stays within its part of a path', () => {
  expect(pathOf`people/${'a/../b?c#d'}/grants`).toBe('people/a%2F..%2Fb%3Fc%23d/grants');
  for (const value of ['', '.', '..']) expect(() => pathOf`people/${value}/grants`).toThrow('missing');
});

test('a query leaves out only what was not given', () => {
  expect(withQuery('rules?limit=1', { repo: '', rule: 'a&b', effect: undefined })).toBe(
    'rules?limit=1&repo=&rule=a%26b',
  );
  expect(withQuery('rules', { repo: undefined })).toBe('rules');
});
