import { openPostgres } from './postgres.ts';

/** Looks at a server without migrating it. */
export async function inspectPostgres(url: string) {
  const driver = await openPostgres(url);
  const ask = async (statement: string) => (await driver.connection((run) => run(statement, [])))[0]?.[0];
  try {
    const isSetUp = await ask("select to_regclass('patchbay_migrations') is not null");
    return {
      serverVersion: String(await ask('show server_version')).split(' ')[0],
      schemaVersion: isSetUp ? Number(await ask('select max(version) from patchbay_migrations')) : 0,
      mayCreate: (await ask("select has_schema_privilege(current_schema(), 'create')")) === true,
    };
  } finally {
    await driver.close();
  }
}
