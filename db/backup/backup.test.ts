/** @module-tag slow */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { sql } from 'drizzle-orm';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startBareGateway } from '../../test/support/bare-gateway.ts';
import { silentLog } from '../../test/support/database.ts';
import { createPostgresDatabase, hasPostgres } from '../../test/support/postgres.ts';
import { scratchFolder } from '../../test/support/scratch.ts';
import { until } from '../../test/support/until.ts';
import { Database } from '../database.ts';
import { knownMigrations } from '../migrate.ts';
import { dump } from './dump.ts';
import { BadBackup, readBackup } from './format.ts';
import { restore } from './restore.ts';
import { checkVersion, migrateIn } from './versions.ts';

const by = { id: 'cli:restore', name: 'test' };
const open = (url?: string) => Database.open({ url, folder: scratchFolder('data'), log: silentLog });
const run = (db, text: string) => db.query((tx) => tx.execute(sql.raw(text)));
const valueFrom = async (db, text: string) => (await run(db, `select (${text})::text`))[0][0];
const read = (file: Buffer, onBatch = () => {}) => readBackup(Readable.from([file]), onBatch);
const load = async (db, bytes: Buffer, options = {}) => {
  const header = await read(bytes).catch(() => read(file));
  return restore(db, { header, open: () => Readable.from([bytes]) }, { by, resume: true, ...options });
};

async function save(db) {
  const { bytes, settled } = dump(db);
  return buffer(bytes).finally(() => settled);
}

/** From the catalogue, so that a table which the backup overlooks is not overlooked here too. */
async function tablesOf(db) {
  const rows = await run(
    db,
    `select table_name::text, column_name::text, udt_name::text, is_nullable::text from information_schema.columns
      where table_schema = 'public' and table_name <> 'patchbay_migrations' order by ordinal_position`,
  );
  const tables = {};
  for (const [table, name, type, nullable] of rows)
    tables[table] = [...(tables[table] ?? []), { name, type, nullable: nullable === 'YES' }];
  return tables;
}

const AWKWARD = 'é😀 "quoted" \'too\' \\N \\u0000 \t\r\n\u2028 $1 {a,b}';

/** Row 1 has nulls wherever it may, and row 3 is large. Every text key is the same in a row, so references hold. */
function literal({ name, type, nullable }, row: number) {
  if (nullable && row === 1) return null;
  const text = /(^|_)id$/.test(name) ? `key${row}` : `${name}${row}${AWKWARD}`;
  const bulky = row === 3 && ['body', 'message'].includes(name);
  const value = {
    text: bulky ? text + randomBytes(50_000).toString('base64') : text,
    int4: String(row),
    int8: /(^|_)id$/.test(name) ? String(row) : `900719925474099${row}`,
    float8: `0.${row}0000000000000004`,
    bool: String(row === 2),
    timestamptz: `2027-01-0${row} 03:04:05.123456+05:30`,
    date: `2027-02-0${row}`,
    bytea: `\\x00ff5c${randomBytes(row === 3 ? 50_000 : 1).toString('hex')}`,
    tsvector: `'it''s':1 'naïve':2,${row + 2}`,
  }[type];
  if (value === undefined) throw new Error(`Give this test a value of type ${type}`);
  return value;
}

async function fill(db) {
  const tables = await tablesOf(db);
  await db.transaction(async (tx) => {
    await tx.execute(sql`set local session_replication_role = replica`);
    for (const [table, columns] of Object.entries(tables)) {
      for (const row of [1, 2, 3]) {
        const values = columns.map((column) => sql`${literal(column, row)}::text::${sql.raw(column.type)}`);
        await tx.execute(sql`insert into ${sql.identifier(table)} values (${sql.join(values, sql`, `)})`);
      }
    }
  });
}

async function contentsOf(db) {
  const contents = {};
  for (const table of Object.keys(await tablesOf(db))) {
    const rows = await db.transaction(async (tx) => {
      await tx.execute(sql`set local timezone = 'UTC'`);
      return tx.execute(sql`select t::text from ${sql.identifier(table)} t`);
    });
    contents[table] = rows
      .map(([row]) => row)
      .filter((row) => !row.includes('cli:restore'))
      .sort();
  }
  return contents;
}

const rulesOf = (db) =>
  valueFrom(
    db,
    `select string_agg(conname || pg_get_constraintdef(oid), ',' order by conname) from pg_constraint where contype = 'f'`,
  );

let embedded;
let file: Buffer;
let original;
beforeAll(async () => {
  embedded = await open();
  await fill(embedded);
  // As if later arrivals had been pruned.
  await run(embedded, `select setval('inbox_id_seq', 500)`);
  original = await contentsOf(embedded);
  file = await save(embedded);
});
afterAll(() => embedded.close());

describe('the file', () => {
  test('cut anywhere, it is refused', () =>
    fc.assert(
      fc.asyncProperty(fc.nat(file.length - 1), async (length) => {
        await expect(read(file.subarray(0, length))).rejects.toThrow(/cut short|not a Patchbay backup/);
      }),
      { seed: 7, numRuns: 30, examples: [[0], [1], [file.length - 1]] },
    ));

  test('with a byte changed, it is refused, even if it was packed again', () => {
    const text = gunzipSync(file);
    const flip = (bytes: Buffer, at: number) => Buffer.from(bytes).fill(bytes[at] ^ 0x55, at, at + 1);
    return fc.assert(
      // The first ten bytes are gzip's own, and say nothing about the content.
      fc.asyncProperty(
        fc.integer({ min: 10, max: file.length - 1 }),
        fc.nat(text.length - 1),
        async (packed, plain) => {
          await expect(read(flip(file, packed))).rejects.toThrow(BadBackup);
          await expect(read(gzipSync(flip(text, plain), { level: 0 }))).rejects.toThrow(BadBackup);
        },
      ),
      { seed: 7, numRuns: 20 },
    );
  });

  test('anything else is named for what it is', async () => {
    const lines = gunzipSync(file)
      .toString()
      .split(/(?<=\n)/);
    await expect(read(Buffer.from('-- PostgreSQL database dump'))).rejects.toThrow('not a Patchbay backup');
    await expect(read(gzipSync('hello\n'))).rejects.toThrow('not a Patchbay backup');
    await expect(read(gzipSync(lines.slice(0, -1).join('')))).rejects.toThrow('cut short');
    await expect(read(gzipSync(lines.toSpliced(2, 1).join('')))).rejects.toThrow('damaged');
    await expect(read(Buffer.concat([file, file]))).rejects.toThrow('damaged');
    await expect(read(gzipSync(lines[0].replace('"version":1', '"version":2')))).rejects.toThrow('has format 2');
    const header = await read(file);
    expect(() => checkVersion({ ...header, schemaVersion: 99 })).toThrow('Upgrade Patchbay');
    expect(() => checkVersion({ ...header, layout: { ...header.layout, more: [] } })).toThrow('never had');
    checkVersion(header);
  });
});

describe.each(['embedded', ...(hasPostgres ? ['PostgreSQL'] : [])])('on the %s database', (kind) => {
  let db;
  let url;
  beforeAll(async () => {
    url = kind === 'embedded' ? undefined : await createPostgresDatabase();
    db = url ? await open(url) : embedded;
    if (url) await load(db, file);
  });
  afterAll(() => url && db.close());

  test('every value of every table survives, there and back', async () => {
    expect(Object.values(original).map((rows) => rows.length)).toEqual(Object.keys(original).map(() => 3));
    const rules = await rulesOf(embedded);
    expect(await contentsOf(db)).toEqual(original);
    const back = await save(db);
    await run(embedded, `delete from sessions`);
    await load(embedded, back, { replace: true });
    expect(await contentsOf(embedded)).toEqual(original);
    expect([await rulesOf(db), await rulesOf(embedded)]).toEqual([rules, rules]);
  });

  test('no id is given out twice', async () => {
    const next = (table) => valueFrom(db, `nextval(pg_get_serial_sequence('${table}', 'id'))`).then(Number);
    expect(await next('inbox')).toBeGreaterThan(500);
    for (const [table] of await run(
      db,
      `select table_name::text from information_schema.columns where is_identity = 'YES'`,
    ))
      expect(await next(table)).toBeGreaterThan(Number(await valueFrom(db, `select max(id) from ${table}`)));
  });

  test('a refusal, or a failure at the very end, changes nothing', async () => {
    await run(db, `update sessions set title = 'newer'`);
    const [before, rules] = [await contentsOf(db), await rulesOf(db)];
    await expect(load(db, file)).rejects.toThrow(/not empty.*sessions.*--replace/);
    await expect(load(db, file.subarray(0, -20), { replace: true })).rejects.toThrow('cut short');
    expect([await contentsOf(db), await rulesOf(db)]).toEqual([before, rules]);
    await load(db, file, { replace: true });
  });

  test('a backup is of one instant, and others write while it is read', async () => {
    await run(
      db,
      `insert into blobs (id, part, session_id, data) select 'filler', n, 'key1',
        (select decode(string_agg(md5(n || '.' || m), ''), 'hex') from generate_series(1, 2000) m) from generate_series(1, 40) n`,
    );
    const { bytes, settled } = dump(db);
    await until(() => bytes.readableLength >= bytes.readableHighWaterMark);
    const writer = url ? await open(url) : db;
    await run(writer, 'delete from sessions');
    if (url) await writer.close();
    const { rows } = await read(await buffer(bytes));
    await settled;
    expect(rows).toMatchObject({ blobs: 43, events: 3, sessions: 3, passages: 3 });

    const abandoned = dump(db);
    await once(abandoned.bytes, 'readable');
    abandoned.bytes.destroy();
    await abandoned.settled;
    expect((await read(await save(db))).rows.sessions).toBeUndefined();
    await load(db, file, { replace: true });
  });

  test('the tables of another version are not saved in part', async () => {
    await run(db, 'alter table leases add column more text');
    await expect(save(db)).rejects.toThrow('another version');
    await run(db, 'alter table leases drop column more');
  });

  test('a backup of an older version is loaded as it was, and then migrated', {
    tags: kind === 'PostgreSQL' ? [] : ['slow'],
  }, async () => {
    const later = ['alter table leases rename holder to keeper', `update leases set keeper = left(keeper, 7) || '!'`];
    const migrations = [...knownMigrations(), later];
    const upgraded = await open(url && (await createPostgresDatabase()));
    await upgraded.transaction((tx) => migrateIn(tx, migrations));
    await run(upgraded, `insert into audit (action, person_id, person_name, detail) values ('ran', 'own', '""', '{}')`);
    await run(upgraded, `select setval('inbox_id_seq', 900)`);
    const [before, rules] = [await contentsOf(upgraded), await rulesOf(upgraded)];
    await expect(load(upgraded, file.subarray(0, -20), { replace: true, migrations })).rejects.toThrow('cut short');
    expect(await contentsOf(upgraded)).toEqual(before);

    await load(upgraded, file, { replace: true, migrations });
    const { leases, audit } = original;
    expect({ ...(await contentsOf(upgraded)), leases, audit }).toEqual(original);
    const all = (column, table) =>
      valueFrom(upgraded, `select string_agg(${column}, ' ' order by ${column}) from ${table}`);
    expect(await all('keeper', 'leases')).toBe('holder1! holder2! holder3!');
    expect(await all('person_id', 'audit')).toBe('cli:restore key1 key2 key3 own');
    expect(await valueFrom(upgraded, `nextval('inbox_id_seq')`)).toBe('901');
    expect(await valueFrom(upgraded, 'select max(version) from patchbay_migrations')).toBe(String(migrations.length));
    expect(await rulesOf(upgraded)).toBe(rules);
    await expect(run(upgraded, 'delete from audit')).rejects.toThrow('append-only');
    await upgraded.close();
  });

  test.runIf(kind === 'PostgreSQL')('a restore is refused while a gateway is connected', async () => {
    const gateway = await startBareGateway({ databaseUrl: url });
    await expect(load(db, file, { replace: true })).rejects.toThrow('Stop every gateway');
    await gateway.close();
  });
});

test.runIf(hasPostgres)('the audit log keeps its own entries, gains the backup’s once, and stays locked', async () => {
  const db = await open(await createPostgresDatabase());
  await run(db, `insert into audit (action, person_id, person_name, detail) values ('ran', 'own', '""', '{}')`);
  await load(db, file, { replace: true });
  await load(db, file, { replace: true });
  const entries = await valueFrom(db, `select string_agg(id || ' ' || person_id, ', ' order by id) from audit`);
  expect(entries).toMatch(/^1 own, 2 key2, 3 key3, \d+ key1, \d+ cli:restore, \d+ cli:restore$/);
  await expect(run(db, 'delete from audit')).rejects.toThrow('append-only');
  await db.close();
});

test('unless told to resume, a restore holds back whatever may have been done since', async () => {
  await run(embedded, `update sessions set status = (array['running', 'queued', 'waiting'])[turn]`);
  await run(
    embedded,
    `insert into settings values ('adapter-note', 'slack', '""'), ('adapter-note', 'telegram', '""')`,
  );
  const busy = await save(embedded);
  const standing = async () => [
    await valueFrom(embedded, `select count(*) from sessions where alive_at = 'epoch' and status = 'queued'`),
    await valueFrom(embedded, `select string_agg(name, ' ' order by name) from settings where kind = 'adapter-note'`),
    await valueFrom(embedded, `select count(*) from errands`),
  ];
  expect(await load(embedded, busy, { replace: true })).toBe(0);
  expect(await standing()).toEqual(['0', 'slack telegram', '3']);
  expect(await load(embedded, busy, { replace: true, resume: false })).toBe(2);
  expect(await standing()).toEqual(['2', 'telegram', '0']);
});
