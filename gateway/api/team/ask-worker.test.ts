import { sql } from 'drizzle-orm';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { dial, startBareGateway } from '../../../test/support/bare-gateway.ts';
import { FOLLOWED } from '../../forges/following.ts';
import { dropStandIns, STAND_IN, unfollowIdle } from '../../housekeeping/leftovers.ts';
import { transact } from '../../sessions/transact.ts';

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

test('the sweep drops a stand-in that got no answer, and the pull requests of sessions that are idle or gone', async () => {
  const { api, context, url } = gateway;
  const idleFor = (days) =>
    context.db.query((tx) => tx.execute(sql`update sessions set status_at = now() - ${`${days} days`}::interval`));
  const sweep = () =>
    transact(context, async (work) => {
      await dropStandIns(work);
      await unfollowIdle(work);
      return [...(await FOLLOWED.all(work)).values()].map(({ sessionId }) => sessionId);
    });
  const worker = await api.json('POST', 'workers', { name: 'silent' });
  const link = await dial(url, worker.token, { repo: 'other' });
  await link.next('welcome');
  const { id } = await api.json('POST', 'sessions', {});
  await transact(context, async (work) => {
    for (const sessionId of [id, 'ses_gone']) {
      const pull = { forge: 'github', number: 1, url: `https://example.com/${sessionId}`, branch: 'b', author: 'a' };
      await FOLLOWED.set(work, pull.url, { ...pull, sessionId });
    }
  });
  const asked = api.status('GET', `skills?worker=${worker.id}`);
  const errand = await link.next('errand');
  const exists = (sessionId) => transact(context, async (work) => Boolean(await work.session(sessionId)));

  expect([await sweep(), await exists(errand.sessionId)]).toEqual([[id], true]);
  await idleFor(89);
  expect([await sweep(), await exists(errand.sessionId), await exists(id)]).toEqual([[id], false, true]);
  await idleFor(91);
  expect(await sweep()).toEqual([]);
  context.signals.emit({ type: 'posted', conversationId: STAND_IN + errand.sessionId });
  await asked;
});
