import { sql } from 'drizzle-orm';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { dial, reply, startBareGateway } from '../../test/support/bare-gateway.ts';
import { DATABASES } from '../../test/support/both-databases.ts';

const usage = { inputTokens: 10, outputTokens: 5, cacheReadTokens: 100, cacheWriteTokens: 20 };
const call = (model, costUsd?) => ({ ...reply(''), type: 'spent', purpose: 'test', model, usage, costUsd });

describe.each(DATABASES)('on $name', ({ options, newUrl }) =>
  describe('usage', options, () => {
    let gateway;
    const links = {};
    beforeAll(async () => {
      gateway = await startBareGateway({ databaseUrl: await newUrl() });
      for (const repo of ['app', 'site']) {
        links[repo] = await dial(gateway.url, (await gateway.api.json('POST', 'workers', { name: repo })).token, {
          repo,
        });
        await links[repo].next('welcome');
      }
    });
    afterAll(() => gateway.close());

    /** Returns the gateway's word on the calls. */
    async function spend(repo, calls) {
      const result = gateway.api.chat({ text: 'work', repo });
      const dispatch = await links[repo].next('dispatch');
      const ack = await links[repo].write(dispatch, calls);
      await links[repo].write({ ...dispatch, lastSeq: ack.seq }, [{ type: 'turn_ended', outcome: 'done' }]);
      await result;
      return ack;
    }
    const shares = (list) => list.map(({ name, usd, calls }) => [name, usd, calls]);

    test('adds up to the same by day, person, repo and model, and leaves out what is older or filtered', async () => {
      await spend('app', [call('a/big', 4)]);
      await gateway.context.db.query((tx) => tx.execute(sql`update spending set day = day - 2`));
      await spend('app', [call('a/big', 1), call('a/small', 0.25), call('a/big', 1), call('local/odd\0')]);
      await spend('site', [call('a/small', 0.5), call('a/free', 0)]);

      const report = await gateway.api.json('GET', 'usage?days=3');
      expect(report.total).toEqual({ usd: 6.75, calls: 7, inputTokens: 910, outputTokens: 35, unpricedTokens: 35 });
      expect(report.days.map(({ usd }) => usd)).toEqual([4, 0, 2.75]);
      expect(shares(report.people)).toEqual([['admin', 6.75, 7]]);
      expect(shares(report.repos)).toEqual([
        ['app', 6.25, 5],
        ['site', 0.5, 2],
      ]);
      expect(shares(report.models)).toEqual([
        ['a/big', 6, 3],
        ['a/small', 0.75, 2],
        ['local/odd\\u{0}', 0, 1],
        ['a/free', 0, 1],
      ]);
      expect((await gateway.api.json('GET', 'usage?days=2')).total.usd).toBe(2.75);
      expect((await gateway.api.json('GET', 'usage?repo=site&model=a/small')).total.usd).toBe(0.5);
      expect(await gateway.api.status('GET', 'usage?days=0')).toBe(400);
    });

    test('a cap that is set over HTTP halts a turn, and can be lifted', async () => {
      const set = (cap) => gateway.api.json('PATCH', 'budgets/turn', cap);
      expect(await set({ usd: 0.5 })).toMatchObject({ usd: 0.5, tokens: 5_000_000 });
      expect((await spend('app', [call('a/big', 1)])).halt.reason).toContain('$1.00 of $0.50');
      await set({ usd: null });
      expect((await spend('app', [call('a/big', 20)])).halt).toBeUndefined();
      for (const cap of [{}, { usd: 0 }, { usd: '5' }, { tokens: 1.5 }, { dollars: 5 }])
        expect(await gateway.api.status('PATCH', 'budgets/turn', cap)).toBe(400);
      expect((await gateway.api.json('GET', 'budgets')).items.map(({ usd }) => usd)).toEqual([null, 50, 50, 200]);
    });
  }),
);
