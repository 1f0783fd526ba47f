import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DAY_MS, HOUR_MS } from '../../base/clock.ts';
import { newId } from '../../protocol/ids.ts';
import { age, silentLog } from '../../test/support/database.ts';
import { createPostgresDatabase, hasPostgres } from '../../test/support/postgres.ts';
import { scratchFolder } from '../../test/support/scratch.ts';
import { Database } from '../database.ts';
import { conversations, sessions, workers } from '../schema.ts';
import { readBlobPart, writeBlobPart } from './blobs.ts';
import { insertEvent, readEventPage } from './events.ts';
import { copySession } from './forks.ts';
import { claimIdle, pruneFiles, pruneSessions } from './housekeeping.ts';
import { lockUploadsOf } from './session-files.ts';

const targets = {
  embedded: async () => ({ folder: join(scratchFolder('db'), 'data') }),
  ...(hasPostgres && { external: async () => ({ url: await createPostgresDatabase() }) }),
};

describe.each(Object.keys(targets))('on an %s database', (kind) => {
  let db;
  beforeAll(async () => {
    db = await Database.open({ ...(await targets[kind]()), log: silentLog });
    await db.query((tx) => tx.insert(workers).values({ id: 'wrk_1', name: 'one', tokenHash: '' }));
  });
  afterAll(() => db.close());

  async function addRow(tx, status) {
    const id = newId('ses');
    const row = { conversationId: id, ownerId: '', placeId: '', mode: 'manual', allowRules: [], repo: 'app' };
    await tx.insert(sessions).values({ ...row, id, status, workerId: 'wrk_1', lastSeq: 1 });
    return id;
  }

  /** A session with one attachment and one stored pack. */
  const addSession = ({ status = 'done', current = true } = {}) =>
    db.transaction(async (tx) => {
      const [id, file, pack] = [await addRow(tx, status), newId('blob'), newId('blob')];
      if (current) await tx.insert(conversations).values({ id, sessionId: id });
      for (const blob of [file, pack]) await writeBlobPart(tx, id, { id: blob, part: 0 }, Buffer.from([0]));
      const body = { type: 'state', key: 'bundle', value: { packs: [{ id: pack }] } };
      await insertEvent(tx, { sessionId: id, seq: 1, turn: 1, attempt: 1, body });
      return { id, file, pack };
    });
  const has = (id, sessionId?) => db.query((tx) => readBlobPart(tx, { id, part: 0 }, sessionId)).then(Boolean);
  const blobsOf = ({ file, pack }) => Promise.all([has(file), has(pack)]);

  test('ended sessions are shelved sooner, and retention spares what is recent, active or a checkpoint', async () => {
    const idle = await addSession();
    const ended = await addSession({ current: false });
    const waiting = await addSession({ status: 'waiting' });
    const limits = { workerIds: ['wrk_1'], idleMs: DAY_MS, endedMs: HOUR_MS, limit: 10 };
    const claimed = async () => (await db.transaction((tx) => claimIdle(tx, limits))).map(({ id }) => id).sort();
    await age(db, '2 hours');
    expect(await claimed()).toEqual([ended.id]);
    await age(db, '10 days');
    const recent = await addSession();
    expect(await claimed()).toEqual([idle.id, ended.id].sort());

    await db.query((tx) => pruneFiles(tx, 7 * DAY_MS));
    expect(await blobsOf(idle)).toEqual([false, true]);
    expect(await db.query((tx) => pruneSessions(tx, 7 * DAY_MS))).toBe(2);
    expect(await blobsOf(idle)).toEqual([false, false]);
    for (const spared of [waiting, recent]) expect(await blobsOf(spared)).toEqual([true, true]);
  });

  test('an archived session is shelved as soon as it rests, unless it has gone on', async () => {
    const [resting, busy, resumed] = [await addSession(), await addSession({ status: 'running' }), await addSession()];
    const archived = new Map([resting, busy, resumed].map(({ id }) => [id, { turn: id === resumed.id ? -1 : 0 }]));
    const limits = { workerIds: ['wrk_1'], idleMs: DAY_MS, endedMs: HOUR_MS, archived, limit: 10 };
    expect((await db.transaction((tx) => claimIdle(tx, limits))).map(({ id }) => id)).toEqual([resting.id]);
  });

  test('a fork owns the blobs that its log names', async () => {
    const origin = await addSession();
    const forkId = await db.transaction((tx) => addRow(tx, 'done'));
    await db.query((tx) => writeBlobPart(tx, origin.id, { id: newId('blob'), part: 0 }, Buffer.alloc(7), 'api:a'));
    await db.transaction((tx) => copySession(tx, origin.id, forkId, 'api:b'));
    expect(await db.transaction((tx) => lockUploadsOf(tx, 'api:b', 1))).toBe(7);
    const [{ value }] = await db.query((tx) => readEventPage(tx, forkId, 0));
    expect(await has(value.packs[0].id, forkId)).toBe(true);
  });
});
