import { expect, test } from 'vitest';
import { HOUR_MS } from '../../base/clock.ts';
import { writeNotes } from './summary.ts';

test('the call for a summary is given all the time that the setting allows', async () => {
  const chores = [];
  const models = {
    smallFor: () => 'any',
    contextWindow: () => 100_000,
    chore: async (_turn, chore) => chores.push(chore) && 'Notes.',
  };
  const log = [{ type: 'user', inputId: 1, sender: { id: 'api:a', name: 'A' }, text: 'Hello' }];
  const turn = { log, signal: new AbortController().signal };
  expect(await writeNotes({ models, config: { summarySeconds: 3600 } }, turn, { keepFrom: 1, tokens: 1000 })).toBe(
    'Notes.',
  );
  expect(chores[0].limitMs).toBeGreaterThan(HOUR_MS);
});
