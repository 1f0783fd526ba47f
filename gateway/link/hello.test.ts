/** @module-tag slow */
import { sql } from 'drizzle-orm';
import { expect, onTestFinished, test } from 'vitest';
import { saveWorkerSettings } from '../../db/queries/workers.ts';
import { dial, startBareGateway } from '../../test/support/bare-gateway.ts';
import { createPostgresDatabase, hasPostgres } from '../../test/support/postgres.ts';
import { until } from '../../test/support/until.ts';
import { transact } from '../sessions/transact.ts';

const WAITERS = sql`select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;

test.runIf(hasPostgres)('a hello gives way to a transaction that holds its session and wants its worker', async () => {
  const { context, api, url, close } = await startBareGateway({ databaseUrl: await createPostgresDatabase() });
  onTestFinished(close);
  const { id, token } = await api.json('POST', 'workers', { name: 'bare' });
  const first = await dial(url, token, { repo: 'app' });
  await first.next('welcome');
  await api.status('POST', 'chat', { text: 'hi' });
  const { ref } = await first.next('dispatch');

  const second = await transact(context, async (work) => {
    await work.session(ref.sessionId);
    const link = await dial(url, token, { repo: 'app', attempts: [ref] });
    await until(async () => (await context.db.query((tx) => tx.execute(WAITERS))).length > 0);
    await saveWorkerSettings(work.tx, id, { name: 'renamed' });
    return link;
  });
  expect(await Promise.race([second.next('welcome'), second.closed])).toMatchObject({ cursors: [{ ref }] });
});
