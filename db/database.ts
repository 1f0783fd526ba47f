import { DrizzleQueryError } from 'drizzle-orm';
import { drizzle, type PgRemoteDatabase } from 'drizzle-orm/pg-proxy';
import { codeOf, type Logger, messageOf, UserError } from '../base/log.ts';
import type { Driver, Run } from './driver.ts';
import { migrate } from './migrate.ts';

/** What queries run on. It is valid only inside the callback that was given it. */
export type Tx = PgRemoteDatabase;

/** A drizzle instance that outlives its connections, so that the queries it has built are built once. */
class Handle {
  run: Run | undefined;
  readonly tx: Tx = drizzle(
    async (statement, params) => {
      if (!this.run) throw new Error('A query ran after its transaction had ended');
      return { rows: await this.run(statement, params) };
    },
    { casing: 'snake_case' },
  );
}

interface OpenOptions {
  url?: string;
  folder: string;
  log: Logger;
  /** Applies no migration. A backup must not upgrade what it is there to save. */
  asItIs?: boolean;
  /** For a gateway, which waits for PostgreSQL to come up, and then gives every statement a deadline. */
  serving?: { waitMs: number };
}

export class Database {
  readonly #driver: Driver;
  readonly #idle: Handle[] = [];

  private constructor(driver: Driver) {
    this.#driver = driver;
  }

  /** Opens PostgreSQL at `url`, or else the embedded database in `folder`, whose lock the caller must hold. */
  static async open({ url, folder, log, asItIs, serving }: OpenOptions): Promise<Database> {
    const driver = url
      ? await (await import('./postgres.ts')).openPostgres(url, serving && { ...serving, log })
      : await (await import('./embedded/driver.ts')).openEmbedded(folder, log);
    try {
      if (!asItIs) await driver.transaction(migrate);
    } catch (error) {
      await driver.close();
      if (error instanceof UserError) throw error;
      const fix = url
        ? 'PATCHBAY_DATABASE_URL must name a database that is only for Patchbay, and a user who owns it'
        : `Check that the disk of ${folder} has room`;
      throw new UserError(`Cannot set up the database: ${messageOf(error)}. Nothing was changed. ${fix}.`);
    }
    if (serving) driver.shared?.keepDeadlines();
    return new Database(driver);
  }

  /** Whether other gateways may be using this database too. */
  get shared(): boolean {
    return this.#driver.shared !== undefined;
  }

  /** Never call the database again from inside `body`: the embedded one has a single connection. */
  transaction<T>(body: (tx: Tx) => Promise<T>): Promise<T> {
    return this.#driver.transaction((run) => this.#lend(run, body));
  }

  /** For reads and single writes: each statement commits by itself. */
  query<T>(body: (tx: Tx) => Promise<T>): Promise<T> {
    return this.#driver.connection((run) => this.#lend(run, body));
  }

  /** As `query`, but in order, and never behind other work: for leases, and for words to other gateways. */
  urgently<T>(body: (tx: Tx) => Promise<T>): Promise<T> {
    const { shared } = this.#driver;
    return shared ? this.#lend(shared.aside, body) : this.query(body);
  }

  /** `onResume` fires when the channel is heard again, after notifications may have been missed. */
  async listen(channel: string, onPayload: (payload: string) => void, onResume = () => {}): Promise<void> {
    await this.#driver.shared?.listen(channel, onPayload, onResume);
  }

  close(): Promise<void> {
    return this.#driver.close();
  }

  async #lend<T>(run: Run, body: (tx: Tx) => Promise<T>): Promise<T> {
    const handle = this.#idle.pop() ?? new Handle();
    handle.run = run;
    try {
      const result = await body(handle.tx);
      // Not after a failure: other branches of the body may still hold it, and would write in its next transaction.
      this.#idle.push(handle);
      return result;
    } catch (error) {
      // Drizzle's wrapper quotes the parameters, which would put people's messages in the log.
      throw error instanceof DrizzleQueryError ? error.cause : error;
    } finally {
      handle.run = undefined;
    }
  }
}

const OUTAGE = /^(ECONN\w+|EPIPE|CONNECT\w+|QUE\w+_TIMEOUT|08...|25006|25P03|40P01|53...|57P0.)$/;

/** Whether the database was away, full or busy, so that the same may well work later. */
export const isOutage = (error: unknown) => OUTAGE.test(codeOf(error) ?? '');

/** Whether the database refused the data itself, so that trying again cannot help. */
export const isDataError = (error: unknown) => /^(22|23|54)...$/.test(codeOf(error) ?? '');
