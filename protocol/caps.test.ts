import { expect, test } from 'vitest';
import { readCap } from './caps.ts';

test.each([
  ['$ 1,200', { usd: 1200 }],
  ['.5', { usd: 0.5 }],
  ['2.5 K usd', { usd: 2500 }],
  ['1.5m tokens', { tokens: 1_500_000 }],
  ['Off', { usd: null, tokens: null }],
  ...['1,5', '5.', '5k', '$5 tokens', '0', ''].map((text) => [text, undefined]),
])('%j is the cap %j', (text, cap) => {
  expect(readCap(text)).toEqual(cap);
});

test.each(['1', ' '])('a million of %j are no cap, and do not hang the gateway', (char) => {
  expect(readCap(`1${char.repeat(1_000_000)}x`)).toBeUndefined();
});
