import { sql } from 'drizzle-orm';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DATABASES } from '../../test/support/both-databases.ts';
import { silentLog } from '../../test/support/database.ts';
import { scratchFolder } from '../../test/support/scratch.ts';
import { Database } from '../database.ts';
import { pruneSessions } from './housekeeping.ts';
import { searchPassages } from './passages.ts';
import { keyOf, listSessions } from './session-list.ts';

/** More than a search samples, so that it may ask the index. */
const SESSIONS = 2090;
const NEWEST_FIRST = Array.from({ length: SESSIONS }, (_, index) => SESSIONS - index);

describe.each(DATABASES)('on $name', ({ options, newUrl }) =>
  describe('many sessions', options, () => {
    let db;
    beforeAll(async () => {
      db = await Database.open({ url: await newUrl(), folder: scratchFolder('data'), log: silentLog });
      await db.query(async (tx) => {
        // Pairs share a moment, and all are within one millisecond.
        await tx.execute(sql`insert into sessions (id, conversation_id, owner_id, place_id, mode, allow_rules, turn, pinned, status_at)
          select 'ses_' || 10000 + n, '', 'owner' || n % 2, '', 'plan', '[]', 1, n % 700 = 0,
            timestamptz '2020-01-01' + (n - 1) / 2 * interval '1 microsecond' from generate_series(1, ${SESSIONS}::int) n`);
        await tx.execute(sql`insert into passages (session_id, seq, words)
          select 'ses_' || 10000 + n, seq, ('common' || case when n % 125 = 0 then ' rare' else '' end)::tsvector
          from generate_series(1, ${SESSIONS}::int) n, generate_series(1, 2) seq`);
      });
    });
    afterAll(() => db.close());

    async function everyPage(read) {
      const rows = [];
      for (
        let page = await db.query(read);
        page.length > 0;
        page = await db.query((tx) => read(tx, keyOf(rows.at(-1))))
      )
        rows.push(...page);
      return rows.map(({ id }) => Number(id.slice(4)) - 10000);
    }
    const search = (words, filter, limit) =>
      everyPage(async (tx, after) =>
        (await searchPassages(tx, words, filter, limit, after)).map(({ session }) => session),
      );

    test('pages of a list miss and repeat none', async () => {
      const unpinned = NEWEST_FIRST.filter((n) => n % 700 > 0);
      expect(await everyPage((tx, after) => listSessions(tx, {}, 401, after))).toEqual([1400, 700, ...unpinned]);
    });

    test('a search finds the same by the index as among the newest', async () => {
      const rare = NEWEST_FIRST.filter((n) => n % 125 === 0);
      for (const limit of [5, 100]) expect(await search(['common', 'ra'], {}, limit)).toEqual(rare);
      expect(await search(['rare'], { ownerIds: ['owner1'] }, 100)).toEqual(rare.filter((n) => n % 2));
    });

    test('a pinned session is never pruned', async () => {
      await db.query((tx) => tx.execute(sql`delete from sessions where not pinned and id <> 'ses_10001'`));
      expect(await db.query((tx) => pruneSessions(tx, 1000))).toBe(1);
      expect(await everyPage((tx, after) => listSessions(tx, {}, 1, after))).toEqual([1400, 700]);
    });
  }),
);
