import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { eq, sql } from 'drizzle-orm';
import { build } from 'esbuild';
import fc from 'fast-check';
import { pino } from 'pino';
import postgres from 'postgres';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { UserError } from '../base/log.ts';
import { ROOT } from '../test/project/checkout.ts';
import { freePort } from '../test/support/loopback.ts';
import { hasProgram } from '../test/support/needs.ts';
import { createPostgresDatabase, hasPostgres } from '../test/support/postgres.ts';
import { scratchFolder, writeFiles } from '../test/support/scratch.ts';
import { until } from '../test/support/until.ts';
import { Database, isDataError } from './database.ts';
import { bootPglite } from './embedded/boot.ts';
import { inbox } from './schema.ts';

const open = (target) => Database.open({ ...target, log: pino() });
const rows = (db, text) => db.query((tx) => tx.execute(sql.raw(text)));
const embedded = async () => ({ folder: join(scratchFolder('db'), 'data') });
const external = async () => ({ url: await createPostgresDatabase() });
const filesIn = (folder) => readdirSync(folder, { recursive: true }).map((path) => join(folder, path));

async function rowsAt(target, text) {
  const db = await open(target);
  return rows(db, text).finally(() => db.close());
}

let writer;
beforeAll(async () => {
  const folder = scratchFolder('writer');
  writer = join(folder, 'writer.js');
  const entryPoints = [join(ROOT, 'test/support/database-process.ts')];
  await build({ entryPoints, outfile: writer, bundle: true, platform: 'node', format: 'esm', packages: 'external' });
  cpSync(join(ROOT, 'package.json'), join(folder, 'package.json'));
  for (const path of ['node_modules', 'dist', 'db/migrations']) {
    symlinkSync(join(ROOT, path), join(folder, path.replace('db/', '')));
  }
});

/** Runs the writer until `when` holds, kills it, and returns the numbers that it had acknowledged. */
async function killWriter(target, when) {
  const child = spawn(process.execPath, [writer, JSON.stringify(target), '100000'], { stdio: ['ignore', 'pipe', 2] });
  const closed = once(child, 'close');
  let output = '';
  child.stdout.on('data', (data) => (output += data));
  const acknowledged = () => [...output.matchAll(/committed (\d+)\n/g)].map(([, n]) => Number(n));
  await until(() => when(acknowledged())).finally(() => child.kill('SIGKILL'));
  await closed;
  return acknowledged();
}

describe.each([['embedded', embedded], ...(hasPostgres ? [['PostgreSQL', external]] : [])])('%s', (_name, create) => {
  let target;
  let db;
  let acknowledged;
  beforeAll(async () => {
    target = await create();
    const enough = (numbers) => numbers.length >= 30;
    acknowledged = [...(await killWriter(target, enough)), ...(await killWriter(target, enough))];
    db = await open(target);
  });
  afterAll(() => db.close());

  const message = (key, text = '') => ({
    key,
    input: { text },
    conversationId: 'c',
    sender: { name: text },
    state: 'pending',
  });
  const add = (tx, key) => tx.insert(inbox).values(message(key));
  const has = async (key) => (await db.query((tx) => tx.select().from(inbox).where(eq(inbox.key, key)))).length > 0;

  test('acknowledged commits survive kill -9, and no half of a transaction does', async () => {
    const stored = await rows(db, 'select n, half from numbers');
    expect(stored.map(([n]) => n)).toEqual(expect.arrayContaining(acknowledged));
    expect(stored.filter(([, half]) => half !== 2)).toEqual([]);
  });

  test('an error undoes its transaction, quotes no parameters, and leaves the connection usable', async () => {
    const error = await db
      .transaction(async (tx) => {
        await add(tx, 'twice');
        await tx.insert(inbox).values(message('twice', 'private words'));
      })
      .catch((error) => error);
    expect([isDataError(error), await has('twice')]).toEqual([true, false]);
    expect(error.stack).not.toContain('private words');
    for (let round = 0; round < 300; round++) {
      await expect(db.transaction((tx) => tx.execute(sql.raw(`not sql ${round}`)))).rejects.toThrow(/syntax/);
    }
    await db.transaction((tx) => add(tx, 'twice'));
    expect(await has('twice')).toBe(true);
  });

  test('a transaction that swallows a failed statement is not reported as committed', async () => {
    const swallowing = db.transaction(async (tx) => {
      await add(tx, 'swallowed');
      await add(tx, 'swallowed').catch(() => {});
    });
    await expect(swallowing).rejects.toThrow(/duplicate key/);
  });

  test('what is left of a failed transaction cannot write in the next one', async () => {
    let leftover;
    const failing = db.transaction(async (tx) => {
      leftover = () => add(tx, 'leftover');
      throw new Error('on purpose');
    });
    await expect(failing).rejects.toThrow('on purpose');
    await db.transaction(() => expect(leftover()).rejects.toThrow());
    expect(await has('leftover')).toBe(false);
  });

  test('any text round-trips in a JSON column, NUL and lone surrogates included', async () => {
    const unit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
    let count = 0;
    const property = fc.asyncProperty(fc.string({ unit }), async (text) => {
      const [row] = await db.query((tx) =>
        tx
          .insert(inbox)
          .values(message(`text-${count++}`, text))
          .returning(),
      );
      expect([row.input.text, row.sender.name]).toEqual([text, text]);
    });
    await fc.assert(property, { seed: 1, examples: [['a\0b'], ['\ud83d'], ['\udc00😀'], ['\ufeff\\u0000'], ['null']] });
  });

  test('a newer schema is refused and left as it is', async () => {
    await rows(db, 'insert into patchbay_migrations values (9999)');
    const before = await rows(db, 'select count(*)::integer from inbox');
    await db.close();
    await expect(open(target)).rejects.toThrow(/schema version 9999.*upgrade this one/);

    const raw = target.url ? postgres(target.url) : await bootPglite(target.folder);
    const undo = 'delete from patchbay_migrations where version = 9999 returning version';
    expect([...(await (target.url ? raw.unsafe(undo) : raw.query(undo).then((r) => r.rows)))]).toHaveLength(1);
    await (target.url ? raw.end() : raw.close());
    db = await open(target);
    expect(await rows(db, 'select count(*)::integer from inbox')).toEqual(before);
  });
});

describe('the embedded database', () => {
  let target;
  beforeAll(async () => {
    target = await embedded();
    await killWriter(target, () => existsSync(join(target.folder, 'postgres', 'PG_VERSION')));
  });

  test('a first boot that was cut short starts again', async () => {
    // Whatever instant the kill met, this is the worst that it could have left.
    writeFiles(target.folder, { unfinished: '', 'postgres/global/pg_control': 'half' });
    expect(await rowsAt(target, 'select count(*)::integer from sessions')).toEqual([[0]]);
    expect(readdirSync(target.folder)).toEqual(['postgres']);
  });

  test.runIf(hasProgram('strace'))('the seed is flushed, and so is the log before each acknowledgement', async () => {
    const trace = join(scratchFolder('trace'), 'calls');
    const options = ['-f', '--seccomp-bpf', '-y', '-e', 'trace=fsync,fdatasync,write', '-o', trace];
    const command = [process.execPath, writer, JSON.stringify(await embedded()), '5'];
    for (const flushedAtBoot of [
      /f(data)?sync\(\d+<.*postgres\/PG_VERSION>/,
      /f(data)?sync\(\d+<.*global\/pg_control>/,
    ]) {
      await promisify(execFile)('strace', [...options, ...command]);
      const stretches = readFileSync(trace, 'utf8')
        .split(/write\(1<.*committed/)
        .slice(0, -1);
      expect(stretches.map((calls) => /f(data)?sync\(\d+<.*pg_wal\/\w{24}>/.test(calls))).toEqual(Array(5).fill(true));
      expect(stretches[0]).toMatch(flushedAtBoot);
    }
  });

  test('rewriting one row many times leaves the files bounded', async () => {
    const db = await open(target);
    await rows(db, 'create table churn (body text)');
    await rows(db, 'alter table churn alter body set storage external');
    await rows(db, "insert into churn values ('')");
    const body = 'x'.repeat(500_000);
    for (let round = 0; round < 90; round++) await db.query((tx) => tx.execute(sql`update churn set body = ${body}`));
    const sizes = "pg_total_relation_size('churn'), pg_current_wal_lsn() - redo_lsn from pg_control_checkpoint()";
    const [[tableBytes, unrecyclableLogBytes]] = await rows(db, `select ${sizes}`).finally(() => db.close());
    // Without vacuums and checkpoints, each would pass 45 MB.
    expect(Number(tableBytes)).toBeLessThan(30e6);
    expect(Number(unrecyclableLogBytes)).toBeLessThan(30e6);
  });

  test.each(['global/pg_control', 'PG_VERSION'])('with %s lost, it is refused and not wiped', async (lost) => {
    rmSync(join(target.folder, 'postgres', lost));
    const before = filesIn(join(target.folder, 'postgres', 'base'));
    await expect(open(target)).rejects.toThrow(/Cannot open the database in .*restore it from a backup/);
    expect(filesIn(join(target.folder, 'postgres', 'base'))).toEqual(before);
  });
});

describe.runIf(hasPostgres)('PostgreSQL', () => {
  test('gateways that start together migrate once', async () => {
    const target = await external();
    const seen = await Promise.all([1, 2, 3, 4].map(() => rowsAt(target, 'select version from patchbay_migrations')));
    const { entries } = JSON.parse(readFileSync(join(ROOT, 'db/migrations/meta/_journal.json'), 'utf8'));
    for (const versions of seen) expect(versions.flat()).toEqual(entries.map(({ idx }) => idx + 1));
  });

  test('a database that cannot be used is explained, without the password', async () => {
    const { url } = await external();
    const { password, port } = new URL(url);
    const admin = postgres(url);
    await admin`create table sessions (theirs text)`;
    await admin`create database latin encoding 'LATIN1' template template0`;
    await admin.end();
    const withPassword = (text) => `postgres://localhost:${text}@127.0.0.1:${port}/none`;
    for (const [wrong, cause] of [
      [url.replace(password, 'hunter2'), /password authentication failed/],
      [`${url}_missing`, /does not exist/],
      [url.replace(`:${port}/`, `:${await freePort()}/`), /ECONNREFUSED/],
      [url.replace(/\w+$/, 'latin'), /must be UTF8/],
      [url, /"sessions" already exists. Nothing was changed/],
      ...['#', '/', '?', '%'].map((mark) => [withPassword(`${port}${mark}hunter2`), /percent-encode/]),
    ]) {
      const error = await open({ url: wrong }).catch((error) => error);
      expect(error).toBeInstanceOf(UserError);
      expect(error.message).toMatch(cause);
      expect(error.message).toContain('PATCHBAY_DATABASE_URL');
      expect(error.message).not.toMatch(new RegExp(`${password}|hunter2`));
    }
  });
});
