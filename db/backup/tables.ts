// What a backup holds: every table of the schema, with each value as the text that PostgreSQL itself reads and writes.
import { is, type SQL, sql } from 'drizzle-orm';
import { toSnakeCase } from 'drizzle-orm/casing';
import { getTableConfig, PgTable } from 'drizzle-orm/pg-core';
import type { Tx } from '../database.ts';
import journal from '../migrations/meta/_journal.json' with { type: 'json' };
import * as schema from '../schema.ts';

export const SCHEMA_VERSION = journal.entries.length;

export interface Table {
  name: string;
  columns: { name: string; type: string; isIdentity: boolean }[];
}

export const TABLES: Table[] = Object.values(schema)
  .flatMap((value) => (is(value, PgTable) ? getTableConfig(value) : []))
  .map(({ name, columns }) => ({
    name,
    columns: columns.map((column) => ({
      name: column.keyAsName ? toSnakeCase(column.name) : column.name,
      type: column.getSQLType(),
      isIdentity: column.generatedIdentity !== undefined,
    })),
  }));

/** The names of each table's columns, in the order of its rows' values. */
export const LAYOUT = Object.fromEntries(TABLES.map(({ name, columns }) => [name, columns.map(({ name }) => name)]));

export const identitiesIn = (tables: Table[]) =>
  tables.flatMap(({ name: table, columns }) =>
    columns.filter(({ isIdentity }) => isIdentity).map(({ name: column }) => ({ table, column })),
  );

export const listOf = (parts: SQL[]) => sql.join(parts, sql`, `);
export const nameList = (named: { name: string }[]) => listOf(named.map(({ name }) => sql`${sql.identifier(name)}`));

export async function numberFrom(tx: Tx, query: SQL): Promise<number> {
  return Number((await tx.execute(query))[0]?.[0] ?? 0);
}

export const schemaVersionOf = (tx: Tx) => numberFrom(tx, sql`select max(version) from patchbay_migrations`);

/** By table, the highest id ever given out. Its row may have been pruned, while the event log still names it. */
export async function lastIdsOf(tx: Tx): Promise<Record<string, number>> {
  const lastIds: Record<string, number> = {};
  for (const { table, column } of identitiesIn(TABLES))
    lastIds[table] = await numberFrom(
      tx,
      sql`select greatest(max(${sql.identifier(column)}), pg_sequence_last_value(pg_get_serial_sequence(${table}::text, ${column}::text)::regclass))
        from ${sql.identifier(table)}`,
    );
  return lastIds;
}

/** For this transaction: the same text on every server, and no time limit that was meant for a turn's queries. */
export async function prepareForBulk(tx: Tx): Promise<void> {
  await tx.execute(sql`select set_config(name, value, true) from (values
    ('datestyle', 'ISO, YMD'), ('timezone', 'UTC'), ('extra_float_digits', '3'), ('bytea_output', 'hex'),
    ('statement_timeout', '0'), ('idle_in_transaction_session_timeout', '10min')) as settings (name, value)`);
}
