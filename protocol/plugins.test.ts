import { expect, test } from 'vitest';
import { CREDENTIAL } from './plugins.ts';

test.each([
  ['https://token@example.com/a', true],
  ['ssh://git:pass:word@example.com/a', true],
  ['https://example.com/a?token=1', true],
  ['ssh://git@example.com:22/a', false],
  ['git@example.com:a/b', false],
])('whether %s holds a credential: %s', (address, holds) => {
  expect(CREDENTIAL.test(address)).toBe(holds);
});

test('an address of a million colons does not hang the gateway', () => {
  expect(CREDENTIAL.test(`ssh://${':'.repeat(1_000_000)}`)).toBe(false);
});
