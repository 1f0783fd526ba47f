// PGlite is one connection in this process, so callers take turns. Each statement is prepared once.
import type { PGlite } from '@electric-sql/pglite';
import type { Logger } from '../../base/log.ts';
import type { Driver, Run } from '../driver.ts';
import { bootPglite } from './boot.ts';
import { Upkeep } from './upkeep.ts';
import { columnTypesIn, executeMessage, prepareMessage, rowsIn, type Statement } from './wire.ts';

const MAX_PREPARED = 500;

function runOn(pg: PGlite): Run {
  const statements = new Map<string, Statement>();

  async function exchange(message: Uint8Array): Promise<Buffer> {
    const chunks: Buffer[] = [];
    // Copied, because each is a view of PostgreSQL's own buffer.
    await pg.execProtocolRawStream(message, { syncToFs: false, onRawData: (bytes) => chunks.push(Buffer.from(bytes)) });
    return chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
  }

  async function prepare(text: string) {
    // Past the bound, the unnamed statement serves, and each use replaces it.
    const name = statements.size < MAX_PREPARED ? `s${statements.size}` : '';
    const statement = { name, columnTypes: columnTypesIn(await exchange(prepareMessage(name, text))) };
    if (name) statements.set(text, statement);
    return statement;
  }

  // Queued, because a transaction's body may start several statements at once.
  const inTurn = queue();
  return (text, params) =>
    inTurn(async () => {
      const statement = statements.get(text) ?? (await prepare(text));
      return rowsIn(await exchange(executeMessage(statement, params)), statement.columnTypes);
    });
}

function queue() {
  let last: Promise<unknown> = Promise.resolve();
  return <T>(task: () => Promise<T>): Promise<T> => {
    const result = last.then(task);
    last = result.catch(() => {});
    return result;
  };
}

export async function openEmbedded(folder: string, log: Logger): Promise<Driver> {
  const pg = await bootPglite(folder);
  const run = runOn(pg);
  const inTurn = queue();
  const upkeep = new Upkeep((body) => inTurn(() => body(run)), log);

  const metered: Run = (statement, params) => {
    upkeep.countParams(params);
    return run(statement, params);
  };

  function connection<T>(body: (run: Run) => Promise<T>): Promise<T> {
    const result = inTurn(() => body(metered));
    upkeep.countUse();
    return result;
  }

  return {
    connection,
    transaction: (body) =>
      connection(async (run) => {
        // After a failed statement, COMMIT rolls back without complaint. So a failure counts even if `body` caught it.
        const failures: unknown[] = [];
        await run('begin', []);
        try {
          const result = await body((statement, params) => {
            const rows = run(statement, params);
            rows.catch((error) => failures.push(error));
            return rows;
          });
          await run('commit', []);
          if (failures.length > 0) throw failures[0];
          return result;
        } catch (error) {
          await run('rollback', []);
          throw error;
        }
      }),
    close() {
      upkeep.stop();
      return inTurn(() => pg.close());
    },
  };
}
