// A backup is loaded into the tables of the version that made it, and is then migrated as that database would be.
import { isDeepStrictEqual } from 'node:util';
import { inArray, sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { migrate } from '../migrate.ts';
import { BadBackup, type Header } from './format.ts';
import { LAYOUT, nameList, SCHEMA_VERSION, TABLES, type Table } from './tables.ts';

const otherTables = ({ patchbay }: Header) =>
  new BadBackup(`was made by a build of Patchbay ${patchbay} whose tables this one never had. Restore it with that`);

export function checkVersion(header: Header): void {
  if (header.schemaVersion > SCHEMA_VERSION)
    throw new BadBackup(`was made by Patchbay ${header.patchbay}, which is newer than this one. Upgrade Patchbay`);
  if (header.schemaVersion === SCHEMA_VERSION && !isDeepStrictEqual(header.layout, LAYOUT)) throw otherTables(header);
}

export const migrateIn = (tx: Tx, migrations: string[][]) =>
  migrate(async (statement) => (await tx.execute(sql.raw(statement))).map(Object.values), migrations);

/** Drops all that migrations have made, so that they can run again from the first. */
export async function dropSchema(tx: Tx): Promise<void> {
  await tx.execute(sql`drop table patchbay_migrations, ${nameList(TABLES)}`);
  await tx.execute(sql`drop function refuse_change`);
}

/** The backup's tables as the database now has them, with their columns in the backup's order. */
export async function tablesFor(tx: Tx, header: Header): Promise<Table[]> {
  const rows =
    await tx.execute(sql`select relname::text, attname::text, format_type(atttypid, atttypmod), attidentity <> ''
    from pg_attribute join pg_class on pg_class.oid = attrelid
    where relnamespace = current_schema()::regnamespace and attnum > 0 and not attisdropped
      and ${inArray(sql`relname::text`, Object.keys(header.layout))}`);
  return Object.entries(header.layout).map(([table, names]) => ({
    name: table,
    columns: names.map((name) => {
      const row = rows.find((each) => each[0] === table && each[1] === name);
      if (!row) throw otherTables(header);
      return { name, type: String(row[2]), isIdentity: row[3] === true };
    }),
  }));
}
