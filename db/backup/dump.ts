// Reads the whole database as it stood at one instant, while others go on using it.
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { constants, createGzip } from 'node:zlib';
import { sql } from 'drizzle-orm';
import { MINUTE_MS } from '../../base/clock.ts';
import { UserError } from '../../base/log.ts';
import manifest from '../../package.json' with { type: 'json' };
import type { Database, Tx } from '../database.ts';
import { FORMAT, type Header, lineWriter } from './format.ts';
import {
  LAYOUT,
  lastIdsOf,
  listOf,
  prepareForBulk,
  SCHEMA_VERSION,
  schemaVersionOf,
  TABLES,
  type Table,
} from './tables.ts';

/** A cursor fetches by count, and rows run from bytes to megabytes. So each size of row has a cursor of its own. */
const SIZES = [
  { name: 'small', bytes: '<= 16384', rowsPerFetch: 500 },
  { name: 'large', bytes: '> 16384', rowsPerFetch: 4 },
];
const CURSORS = TABLES.flatMap((table) =>
  SIZES.map((size) => ({ table, size, name: sql.identifier(`${table.name}_${size.name}`) })),
);

/** A reader that has stalled must not hold the snapshot for ever. */
const STALL_MS = 5 * MINUTE_MS;

type Lines = ReturnType<typeof lineWriter>;

/**
 * Destroying `bytes` ends the work. `settled` never rejects: by then the database is let go, and any failure has
 * gone to `bytes`. The embedded database can have only one dump at a time.
 */
export function dump(db: Database): { bytes: Readable; settled: Promise<unknown> } {
  const gzip = createGzip({ level: constants.Z_BEST_SPEED, chunkSize: 256 * 1024 });
  const closed = new AbortController();
  gzip.once('close', () => closed.abort());
  const lines = lineWriter(async (line) => {
    // The last line is still being packed while the next is fetched.
    if (gzip.writableNeedDrain) {
      const stall = setTimeout(() => gzip.destroy(new Error('Nothing is reading the backup')), STALL_MS);
      await once(gzip, 'drain', { signal: closed.signal }).finally(() => clearTimeout(stall));
    }
    closed.signal.throwIfAborted();
    gzip.write(line);
  });
  const settled = (db.shared ? dumpShared : dumpEmbedded)(db, lines)
    .then(lines.finish)
    .then(
      () => gzip.end(),
      (error) => gzip.destroy(error),
    );
  return { bytes: gzip, settled };
}

const dumpShared = (db: Database, lines: Lines) =>
  db.transaction(async (tx) => {
    await tx.execute(sql`set transaction isolation level repeatable read, read only`);
    await copy(await openCursors(tx, { held: false }), (body) => body(tx), lines);
  });

/** It has one connection. Held cursors are copied to temporary files at the commit, and after that others have it back. */
async function dumpEmbedded(db: Database, lines: Lines): Promise<void> {
  const header = await db.transaction((tx) => openCursors(tx, { held: true }));
  await copy(header, (body) => db.query(body), lines).finally(() => db.query((tx) => tx.execute(sql`close all`)));
}

async function openCursors(tx: Tx, { held }: { held: boolean }): Promise<Header> {
  await prepareForBulk(tx);
  await checkLayout(tx);
  const lastIds = await lastIdsOf(tx);
  // The embedded driver gives text or bytes unasked, and a cast would be paid for during the pause.
  const cast = sql.raw(held ? '' : '::text');
  for (const { table, size, name } of CURSORS) {
    const values = listOf(table.columns.map(({ name }) => sql`${sql.identifier(name)}${cast}`));
    await tx.execute(sql`declare ${name} no scroll cursor ${sql.raw(held ? 'with hold' : '')} for
      select ${values} from ${sql.identifier(table.name)} where ${bytesOfRow(table)} ${sql.raw(size.bytes)}`);
  }
  const takenAt = new Date().toISOString();
  return { patchbay: manifest.version, takenAt, schemaVersion: await schemaVersionOf(tx), layout: LAYOUT, lastIds };
}

/** Neither function has to unpack a value to measure it. */
function bytesOfRow({ columns }: Table) {
  const measures: Record<string, string> = { text: 'octet_length', bytea: 'octet_length', tsvector: 'pg_column_size' };
  const sizes = columns.flatMap(({ name, type }) =>
    measures[type] ? sql`coalesce(${sql.raw(measures[type])}(${sql.identifier(name)}), 0)` : [],
  );
  return sql.join([sql`0`, ...sizes], sql` + `);
}

/** Another version's tables would be saved only in part. */
async function checkLayout(tx: Tx): Promise<void> {
  const rows = await tx.execute(sql`select table_name::text, column_name::text from information_schema.columns
    where table_schema = current_schema()`);
  const ours = rows.filter((row) => Object.hasOwn(LAYOUT, String(row[0]))).map((row) => `${row[0]}.${row[1]}`);
  if (!rows.some((row) => row[0] === 'patchbay_migrations'))
    throw new UserError('Patchbay has never used this database, so there is nothing to save.');
  const expected = TABLES.flatMap(({ name, columns }) => columns.map((column) => `${name}.${column.name}`));
  if (ours.sort().join() !== expected.sort().join() || (await schemaVersionOf(tx)) !== SCHEMA_VERSION)
    throw new UserError('The database belongs to another version of Patchbay. Back it up with that version.');
}

function asText(value: unknown): string | null {
  if (Buffer.isBuffer(value)) return `\\x${value.toString('hex')}`;
  return value === null ? null : String(value);
}

async function copy(header: Header, borrow: Database['query'], lines: Lines): Promise<void> {
  await lines.add({ ...FORMAT, ...header });
  for (const { table, size, name } of CURSORS) {
    const fetch = sql`fetch ${sql.raw(String(size.rowsPerFetch))} from ${name}`;
    for (;;) {
      const rows = await borrow((tx) => tx.execute(fetch));
      if (rows.length === 0) break;
      await lines.add({ table: table.name, rows: rows.map((row) => Object.values(row).map(asText)) });
    }
  }
}
