import { expect, test } from 'vitest';
import { startBareGateway } from '../../test/support/bare-gateway.ts';
import { API_ADMIN } from '../identity.ts';
import { indexSessions } from './search-index.ts';
import { transact } from './transact.ts';

test('the background leaves running sessions unlocked, and a search still finds them all', async ({
  onTestFinished,
}) => {
  const { api, context, close } = await startBareGateway();
  onTestFinished(close);
  await transact(context, async (work) => {
    for (let count = 0; count < 60; count++) {
      const session = await work.newSession(`api:${count}`, API_ADMIN, { id: API_ADMIN.id, private: true });
      Object.assign(session.row, { turn: 1, aliveAt: session.now });
      session.append({ type: 'user', inputId: count, sender: API_ADMIN, text: 'marmalade' });
      session.setStatus('running');
    }
  });
  expect(await transact(context, (work) => indexSessions(work).then(() => work.sessions.length))).toBe(0);
  expect((await api.json('GET', 'sessions?q=marmalade&limit=100')).items).toHaveLength(60);
});
