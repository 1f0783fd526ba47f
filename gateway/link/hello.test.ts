/** @module-tag slow */
import { sql } from 'drizzle-orm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { saveWorkerSettings } from '../../db/queries/workers.ts';
import { dial, startBareGateway } from '../../test/support/bare-gateway.ts';
import { createPostgresDatabase, hasPostgres } from '../../test/support/postgres.ts';
import { until } from '../../test/support/until.ts';
import { transact } from '../sessions/transact.ts';

const WAITERS = sql`select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;

/** Calls `begin` while a transaction holds a running turn's session, and then has that transaction lock its worker. */
async function crossing(begin) {
  const { context, api, url, close } = await startBareGateway({ databaseUrl: await createPostgresDatabase() });
  onTestFinished(close);
  const { id, token } = await api.json('POST', 'workers', { name: 'bare' });
  const first = await dial(url, token, { repo: 'app' });
  await first.next('welcome');
  await api.status('POST', 'chat', { text: 'hi' });
  const { ref } = await first.next('dispatch');

  const { outcome } = await transact(context, async (work) => {
    await work.session(ref.sessionId);
    const outcome = begin({ api, url, id, token, ref });
    await until(async () => (await context.db.query((tx) => tx.execute(WAITERS))).length > 0);
    await saveWorkerSettings(work.tx, id, { name: 'renamed' });
    return { outcome };
  });
  return outcome;
}

describe.runIf(hasPostgres)('a transaction that holds a session and wants its worker is given way to', () => {
  test('by a hello', () =>
    crossing(async ({ url, token, ref }) => {
      const link = await dial(url, token, { repo: 'app', attempts: [ref] });
      expect(await Promise.race([link.next('welcome'), link.closed])).toMatchObject({ cursors: [{ ref }] });
    }));

  test('by rotating its token', async () => {
    expect(await crossing(({ api, id }) => api.status('POST', `workers/${id}/rotate`))).toBe(200);
  });

  test('by revoking it', async () => {
    expect(await crossing(({ api, id }) => api.status('DELETE', `workers/${id}`))).toBe(204);
  });
});
