// Loads a backup in one transaction, so that a failure or a kill at any point leaves the database as it was.
import type { Readable } from 'node:stream';
import { and, eq, getTableName, inArray, sql } from 'drizzle-orm';
import { UserError } from '../../base/log.ts';
import type { Person } from '../../protocol/policy.ts';
import type { Database, Tx } from '../database.ts';
import { GATEWAY_APPLICATION } from '../driver.ts';
import { knownMigrations } from '../migrate.ts';
import { appendAudit } from '../queries/audit.ts';
import { audit, errands, sessions, settings } from '../schema.ts';
import { CUT_OFF_BY_RESTORE } from './cut-off.ts';
import { type Batch, type Header, readBackup } from './format.ts';
import {
  identitiesIn,
  LAYOUT,
  lastIdsOf,
  listOf,
  nameList,
  numberFrom,
  prepareForBulk,
  TABLES,
  type Table,
} from './tables.ts';
import { dropSchema, migrateIn, tablesFor } from './versions.ts';

const AUDIT = getTableName(audit);
const STAGED_AUDIT = 'staged_audit';

export interface RestoreOptions {
  /** Whether what the database holds may be deleted. */
  replace?: boolean;
  /** Nothing has happened since the backup, so work can go on from it without doing anything twice. */
  resume?: boolean;
  by: Person;
  migrations?: string[][];
}

export interface Backup {
  /** Its version must have been checked. */
  header: Header;
  open(): Readable;
}

/** Returns how many turns will ask before they go on. */
export function restore(db: Database, backup: Backup, options: RestoreOptions): Promise<number> {
  const { replace, resume, by, migrations = knownMigrations() } = options;
  const { schemaVersion, takenAt } = backup.header;
  return db.transaction(async (tx) => {
    await prepareForBulk(tx);
    await checkUnused(tx);
    await tx.execute(sql`lock ${nameList(TABLES)}`);
    if (!replace) await checkEmpty(tx);

    const givenIds = await lastIdsOf(tx);
    const isOlder = schemaVersion < migrations.length;
    // Whichever audit log has today's columns waits here to join the other.
    await tx.execute(sql`create temporary table ${sql.identifier(STAGED_AUDIT)} on commit drop
      as select * from ${audit} where ${sql.raw(String(isOlder))}`);
    if (isOlder) {
      await dropSchema(tx);
      await migrateIn(tx, migrations.slice(0, schemaVersion));
    }
    await load(tx, backup, isOlder ? AUDIT : STAGED_AUDIT, givenIds);
    await migrateIn(tx, migrations);
    await mergeAudit(tx);

    const detail = { backup: takenAt, to: 'restored' };
    await appendAudit(tx, { action: 'changed', person: by, sessionId: null, repo: null, detail });
    const heldTurns = resume ? 0 : await holdBack(tx);
    await tx.execute(sql`analyze ${nameList(TABLES)}`);
    return heldTurns;
  });
}

async function load(tx: Tx, { header, open }: Backup, auditTable: string, givenIds: Header['lastIds']): Promise<void> {
  const tables = await tablesFor(tx, header);
  const addForeignKeys = await dropForeignKeys(tx, Object.keys(header.layout));
  await tx.execute(sql`truncate ${nameList(tables.filter(({ name }) => name !== AUDIT))}`);
  await readBackup(open(), ({ table, rows }) => {
    const columns = tables.find(({ name }) => name === table)?.columns ?? [];
    return insert(tx, table === AUDIT ? auditTable : table, columns, rows);
  });
  await addForeignKeys();
  // With `restart`, since `setval` would outlast a rollback.
  for (const { table, column } of identitiesIn(tables)) {
    const next = Math.max(header.lastIds[table] ?? 0, givenIds[table] ?? 0) + 1;
    await tx.execute(
      sql`alter table ${sql.identifier(table)} alter ${sql.identifier(column)} restart with ${sql.raw(String(next))}`,
    );
  }
}

async function checkUnused(tx: Tx): Promise<void> {
  const others = sql`select count(*) from pg_stat_activity
    where datname = current_database() and application_name = ${GATEWAY_APPLICATION}::text`;
  if ((await numberFrom(tx, others)) > 0)
    throw new UserError('A gateway is using the database. Stop every gateway and worker first.');
}

async function checkEmpty(tx: Tx): Promise<void> {
  const used: string[] = [];
  for (const { name } of TABLES)
    if (await numberFrom(tx, sql`select 1 from ${sql.identifier(name)} limit 1`)) used.push(name);
  if (used.length === 0) return;
  throw new UserError(
    `The database is not empty: it has rows in ${used.join(', ')}. To delete them and restore, add --replace.`,
  );
}

/** Rows can then come in any order, and each key is checked once for its whole table. Returns how to put them back. */
async function dropForeignKeys(tx: Tx, tables: string[]): Promise<() => Promise<void>> {
  const keys = await tx.execute(sql`select format('alter table %s drop constraint %I', conrelid::regclass, conname),
      format('alter table %s add constraint %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    from pg_constraint where contype = 'f' and ${inArray(sql`conrelid::regclass::text`, tables)}`);
  for (const key of keys) await tx.execute(sql.raw(String(key[0])));
  return async () => {
    for (const key of keys) await tx.execute(sql.raw(String(key[1])));
  };
}

async function insert(tx: Tx, table: string, columns: Table['columns'], rows: Batch['rows']): Promise<void> {
  const values = listOf(columns.map(({ type }, index) => sql.raw(`(value ->> ${index})::${type}`)));
  await tx.execute(sql`insert into ${sql.identifier(table)} (${nameList(columns)})
    select ${values} from jsonb_array_elements(${JSON.stringify(rows)}::text::jsonb)`);
}

/** The audit log only ever grows. It gains the staged entries that it lacks, under new ids where theirs are taken. */
async function mergeAudit(tx: Tx): Promise<void> {
  const names = LAYOUT[AUDIT]?.filter((name) => name !== 'id') ?? [];
  const content = (alias: string) => listOf(names.map((name) => sql`${sql.identifier(alias)}.${sql.identifier(name)}`));
  await tx.execute(sql`insert into ${audit} (id, ${nameList(names.map((name) => ({ name })))})
    select case when exists (select from ${audit} where id = saved.id)
      then nextval(pg_get_serial_sequence(${AUDIT}::text, 'id')) else saved.id end, ${content('saved')}
    from ${sql.identifier(STAGED_AUDIT)} saved
    where not exists (select from ${audit} kept where row(${content('kept')})::text = row(${content('saved')})::text)
    order by saved.id`);
}

/** Whatever was under way at the backup may have been done since, and so may every message that came after it. */
async function holdBack(tx: Tx): Promise<number> {
  // Without its note of when it last heard, Slack's adapter does not read those messages again.
  await tx.delete(settings).where(and(eq(settings.kind, 'adapter-note'), eq(settings.name, 'slack')));
  // A worker would run them unasked, and some change things.
  await tx.delete(errands);
  const held = await tx
    .update(sessions)
    .set({ status: 'queued', aliveAt: CUT_OFF_BY_RESTORE })
    .where(inArray(sessions.status, ['queued', 'running']))
    .returning({ id: sessions.id });
  return held.length;
}
