import { expect, test } from 'vitest';
import { startBareGateway } from '../../test/support/bare-gateway.ts';
import { API_ADMIN } from '../identity.ts';
import { transact } from '../sessions/transact.ts';
import { PROFILES, TRUSTED } from './kinds.ts';

test('a change to a repo’s settings is found under that repo', async ({ onTestFinished }) => {
  const { api, context, close } = await startBareGateway();
  onTestFinished(close);
  await transact(context, async (work) => {
    work.actor = API_ADMIN;
    await TRUSTED.set(work, 'app', true);
    await PROFILES.set(work, 'app', {});
  });
  expect((await api.json('GET', 'audit?repo=app')).items).toMatchObject([{ detail: { trusted: 'app', to: true } }]);
});
