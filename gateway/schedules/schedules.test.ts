import { createHmac } from 'node:crypto';
import { sql } from 'drizzle-orm';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { answer, dial, startBareGateway } from '../../test/support/bare-gateway.ts';
import { DATABASES } from '../../test/support/both-databases.ts';
import { age } from '../../test/support/database.ts';
import { until } from '../../test/support/until.ts';
import { Inbox } from '../intake/inbox.ts';
import { threadOpened } from '../sessions/threads.ts';
import { transact } from '../sessions/transact.ts';
import { attendToJobs } from './timekeeper.ts';

const failure = [{ type: 'turn_ended', outcome: 'failed', error: 'It broke.' }];

describe.each(DATABASES)('on $name', ({ options, newUrl }) =>
  describe('jobs', options, () => {
    let gateways;
    let api;
    let db;
    let link;
    beforeAll(async () => {
      const databaseUrl = await newUrl();
      const settings = { databaseUrl, members: 'telegram:2,telegram:3' };
      gateways = [await startBareGateway(settings), ...(databaseUrl ? [await startBareGateway(settings)] : [])];
      [api, db] = [gateways.at(-1).api, gateways[0].context.db];
      const { token } = await api.json('POST', 'workers', { name: 'bare' });
      link = await dial(gateways[0].url, token, { repo: 'app' });
      await link.next('welcome');
    });
    afterEach(async () => {
      for (const { id } of await jobs()) await api.json('DELETE', `schedules/${id}`);
      expect(link.unread.filter(({ type }) => type === 'dispatch')).toEqual([]);
    });
    afterAll(() => Promise.all(gateways.map((gateway) => gateway.close())));

    const jobs = async () => (await api.json('GET', 'schedules')).items;
    const create = (when, task = 'check', more = {}) => api.json('POST', 'schedules', { when, task, ...more });
    const outcomes = async ({ id }) =>
      (await api.json('GET', `schedules/${id}/runs`)).items.map(({ outcome }) => outcome);
    const finish = async (events = answer('ok')) => {
      const dispatch = await link.next('dispatch');
      await link.write(dispatch, events);
      return dispatch;
    };
    const posted = async (to) =>
      (
        await db.query((tx) => tx.execute(sql`select message from outbox where conversation_id = ${to} order by id`))
      ).map(([message]) => JSON.parse(message).markdown);
    /** Every gateway looks twice at once. */
    async function pass(interval) {
      await age(db, interval);
      await Promise.all([...gateways, ...gateways].map(({ context }) => attendToJobs(context)));
    }
    /** The other gateway would hear of it a moment later. */
    async function configure(text) {
      await api.chat({ text });
      for (const { context } of gateways) context.settings.forget();
    }
    let messages = 0;
    async function say(number, text, place = { id: 'telegram:-100', private: false }) {
      const sender = { id: `telegram:${number}`, name: `User${number}` };
      const message = { type: 'message', key: `m${++messages}`, conversationId: place.id, sender, place, text };
      await new Inbox(gateways[0].context).receive([{ ...message, addressed: true }]);
      return (await posted(place.id)).at(-1);
    }

    test('each time runs once, missed times collapse, and an active run is not piled on', async () => {
      const job = await create('every 2 hours');
      await pass('1 hour');
      expect(await outcomes(job)).toEqual([]);
      await pass('3 days');
      await finish();
      await pass('1 minute');
      expect(await outcomes(job)).toEqual(['done']);
      for (const _ of [1, 2, 3]) await pass('2 hours');
      expect(await outcomes(job)).toEqual(['skipped', 'skipped', 'active', 'done']);
      expect((await posted('api:admin')).filter((text) => text.includes('skipping'))).toHaveLength(1);
      expect((await api.request('POST', `schedules/${job.id}/runs`)).status).toBe(409);
      await finish();
    });

    test('a sleeping gateway is woken by a change, and then by its timer', async () => {
      const job = await create('in 1 hour');
      await api.json('PATCH', `schedules/${job.id}`, { paused: true });
      await pass('59 minutes 59 seconds');
      await api.json('PATCH', `schedules/${job.id}`, { paused: false });
      await finish();
      await pass('2 hours');
      expect(await outcomes(job)).toEqual(['done']);
      expect(await jobs()).toMatchObject([{ status: 'finished', nextRuns: [] }]);
    });

    test('a clock that is set back repeats nothing', async () => {
      const job = await create('every 2 hours');
      await pass('2 hours');
      await finish();
      await pass('-1 hour');
      await pass('1 hour');
      expect(await outcomes(job)).toEqual(['done']);
    });

    test('five failures in a row pause a job, and resuming leaves out what fell into the pause', async () => {
      const job = await create('hourly', '/run npm test');
      const exit = { type: 'tool_result', callId: 'call_1', outcome: 'error', text: 'Exit code 1' };
      for (const events of [failure, answer('ok'), failure, failure, failure, failure, [exit, ...answer('Exit 1')]]) {
        await pass('1 hour');
        await finish(events);
      }
      await pass('1 hour');
      expect(await jobs()).toMatchObject([{ status: 'paused' }]);
      expect((await posted('api:admin')).at(-1)).toContain('because its last 5 runs failed');
      await api.json('PATCH', `schedules/${job.id}`, { paused: false });
      await pass('1 minute');
      expect(await outcomes(job)).toHaveLength(7);
    });

    test('a job is its creator’s to change, runs with their rights of the moment, and stops with them', async () => {
      await say(2, '/schedule hourly tidy up');
      const [job] = await jobs();
      for (const verb of ['run', 'pause', 'delete', 'secret', 'stop'])
        expect(await say(3, `/schedule ${verb} ${job.id}`)).toContain('Only User2 or an admin');
      expect(await say(3, `/schedule ${job.id}`, { id: 'telegram:3', private: true })).toContain('no job');

      await configure('/team add telegram:2 viewer');
      expect(await say(2, '/schedule hourly more')).toContain('Only members');
      await pass('1 hour');
      // No bot is running here, to say that the group has no threads.
      const [{ sessionId }] = (await api.json('GET', `schedules/${job.id}/runs`)).items;
      await transact(gateways[0].context, (work) =>
        threadOpened(work, `telegram:opening:${sessionId}`, { beside: 'telegram:-100' }, undefined),
      );
      expect((await finish()).policy).toMatchObject({ principal: { id: 'telegram:2' }, role: 'viewer' });

      await configure('/team remove telegram:2');
      await pass('1 hour');
      expect(await outcomes(job)).toEqual(['refused', 'done']);
      expect((await posted('telegram:-100')).at(-1)).toContain('User2 has no access');
    });

    test('a used-up budget holds a run back', async () => {
      const job = await create('hourly');
      await configure('/budget everyone $1');
      await pass('1 hour');
      await finish([{ ...answer('dear')[0], costUsd: 2 }, answer('')[1]]);
      await pass('1 hour');
      await until(async () => (await api.chat({ text: `/schedule log ${job.id}` })).notices[0].includes('waiting'));
      await api.chat({ text: `/schedule stop ${job.id}` });
      expect(await outcomes(job)).toEqual(['stopped', 'done']);
      await configure('/budget everyone off');
    });

    test('a webhook starts one run for each signed delivery, and says when it has not stored one', async () => {
      const job = await create('webhook', 'look into this alert');
      async function deliver(id, { body = 'disk full', secret = job.secret, ageSeconds = 0, to = gateways[0] } = {}) {
        const timestamp = String(Math.floor(Date.now() / 1000) - ageSeconds);
        const mac = createHmac('sha256', Buffer.from(secret, 'base64')).update(`${id}.${timestamp}.${body}`);
        const headers = {
          'webhook-id': id,
          'webhook-timestamp': timestamp,
          'webhook-signature': `v1,${mac.digest('base64')}`,
        };
        return (await fetch(to.url + job.webhookPath, { method: 'POST', headers, body })).status;
      }
      expect(await deliver('a', { secret: 'd3Jvbmc=' })).toBe(401);
      expect(await deliver('a', { ageSeconds: 600 })).toBe(401);
      expect(await deliver('a', { body: 'x'.repeat(30_001) })).toBe(413);
      expect(await Promise.all([deliver('a'), deliver('a', { to: gateways.at(-1) })])).toEqual([202, 202]);
      expect(await deliver('b')).toBe(429);
      const dispatch = await link.next('dispatch');
      link.send({ type: 'call', id: 1, sessionId: dispatch.ref.sessionId, name: 'readLog', params: { afterSeq: 0 } });
      expect((await link.next('reply')).result.at(-1)).toMatchObject({
        text: 'look into this alert',
        quoted: 'disk full',
      });
      await link.write(dispatch, answer('ok'));

      expect([await deliver('a'), await deliver('b', { body: 'a\0b' })]).toEqual([202, 202]);
      await finish();
      expect(await outcomes(job)).toEqual(['done', 'done']);
      await api.json('PATCH', `schedules/${job.id}`, { paused: true });
      expect(await deliver('c')).toBe(409);
      expect(JSON.stringify([await jobs(), await api.json('GET', 'audit')])).not.toContain(job.secret);
      await api.chat({ text: `/schedule secret ${job.id}` });
      expect(await deliver('c')).toBe(401);
    });

    test('a webhook’s secret goes by DM, never to the group that asked', async () => {
      await say(3, '/schedule webhook look');
      const secret = (await posted('telegram:3')).at(-1).match(/```\n(\S{32})\n/)[1];
      expect((await posted('telegram:-100')).join()).not.toContain(secret);
    });

    test('the API makes one job for one key, audits changes, and explains bad requests', async () => {
      const send = async (body, headers) => (await api.request('POST', 'schedules', body, headers)).json();
      const body = { when: 'daily 9am', task: 'check', timeZone: 'Asia/Tokyo' };
      const [job] = await Promise.all([1, 2].map(() => send(body, { 'idempotency-key': 'one' })));
      expect(await jobs()).toMatchObject([{ nextRuns: Array(3).fill(expect.stringContaining('T00:00:00')) }]);
      await api.json('PATCH', `schedules/${job.id}`, { paused: true });
      const { items } = await api.json('GET', 'audit?action=changed');
      expect(
        items
          .filter(({ detail }) => detail.job === job.id)
          .map(({ detail }) => detail.to)
          .sort(),
      ).toEqual(['created', 'paused']);
      for (const [change, why] of [
        [{ timeZone: undefined }, 'timeZone'],
        [{ timeZone: 'IST' }, 'timeZone'],
        [{ when: 'daily 9 sharp' }, 'sharp'],
        [{ repo: 'other' }, 'app'],
        [{ task: '/status' }, 'cannot use /status'],
        [{ task: '/http GET ftp://example.test' }, 'http or https'],
      ])
        expect((await send({ ...body, ...change })).error.message).toContain(why);
    });

    test('a key that is used again for another job, or is empty, loses none', async () => {
      for (const [task, key] of [
        ['a', 'again'],
        ['b', 'again'],
        ['c', ''],
        ['c', ''],
      ])
        await api.status('POST', 'schedules', { when: 'webhook', task }, { 'idempotency-key': key });
      expect((await jobs()).map(({ task }) => task)).toEqual(['c', 'c', 'b', 'a']);
    });

    test('a person has at most 50 jobs', async () => {
      for (let count = 0; count < 50; count++) await create('webhook');
      await expect(create('webhook')).rejects.toThrow('You have 50 jobs');
    });
  }),
);
