import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { State } from './state.ts';

test('a state is its latest value, however the log grows or is taken back between looks', () => {
  const state = new State('count', z.number());
  const item = fc.constantFrom('a', 'b');
  const change = fc.record({ dropped: fc.nat(3), added: fc.array(fc.tuple(item, fc.nat()), { maxLength: 4 }) });
  fc.assert(
    fc.property(fc.array(change), (changes) => {
      const log = [];
      for (const { dropped, added } of changes) {
        log.splice(Math.max(0, log.length - dropped));
        for (const [name, value] of added) state.set({ record: (event) => log.push(event) }, value, name);
        expect(state.get({ log }, 'a')).toBe(log.findLast(({ key }) => key === 'count:a')?.value);
      }
    }),
    { seed: 1 },
  );
});
