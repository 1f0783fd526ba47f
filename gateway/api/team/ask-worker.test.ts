import { sql } from 'drizzle-orm';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { dial, startBareGateway } from '../../../test/support/bare-gateway.ts';

let gateway;
beforeAll(async () => {
  gateway = await startBareGateway();
});
afterAll(() => gateway.close());

const leftOver = () =>
  gateway.context.db.query(async (tx) => {
    const count = (table) => sql.raw(`(select count(*)::int from ${table})`);
    return (
      await tx
        .select({ rows: sql`${count('sessions')} + ${count('outbox')} + ${count('settings')}` })
        .from(sql`(select) as nothing`)
    )[0].rows;
  });

test('with no worker online, a repo is refused and not kept', async () => {
  expect(await gateway.api.status('POST', 'repos', { source: '/srv/app' })).toBe(503);
  expect(await gateway.api.status('GET', 'skills')).toBe(503);
  expect(await leftOver()).toBe(0);
});

test('an answer that comes on a later link still arrives, a malformed one is refused, and no stand-in is left', async () => {
  const { token } = await gateway.api.json('POST', 'workers', { name: 'bare' });
  const first = await dial(gateway.url, token, { repo: 'app' });
  await first.next('welcome');
  const asked = gateway.api.json('GET', 'skills');
  await first.next('errand');
  first.socket.terminate();

  const link = await dial(gateway.url, token, { repo: 'app' });
  const report = async (value) =>
    link.send({ type: 'report', errandId: (await link.next('errand')).id, report: { messages: [], value } });
  await report({ items: [], problems: ['One'] });
  expect(await asked).toEqual({ items: [], problems: ['One'] });

  const status = gateway.api.status('GET', 'mcp');
  await report({ items: 'none' });
  expect([await status, await leftOver()]).toEqual([502, 0]);
});
