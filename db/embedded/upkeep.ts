// PGlite has no autovacuum and never checkpoints by itself, so without this its files only grow.
import { setImmediate } from 'node:timers/promises';
import type { Logger } from '../../base/log.ts';
import type { Driver } from '../driver.ts';

const USES_BETWEEN_ROUNDS = 5000;
/** Large values fill the write-ahead log in few uses, so this many characters count as one more. */
const CHARS_PER_USE = 4000;

/** Ours, the one that ANALYZE rewrites, and any that must be frozen before transaction ids wrap around. */
const TABLES = `select oid::regclass::text from pg_class where relkind = 'r'
  and (relnamespace = 'public'::regnamespace or relname = 'pg_statistic' or age(relfrozenxid) > 200000000)`;

export class Upkeep {
  readonly #connection: Driver['connection'];
  readonly #log: Logger;
  /** The first round comes early, to tidy up after earlier runs that were too short for one. */
  #usesLeft = USES_BETWEEN_ROUNDS / 5;
  #round: Promise<unknown> | undefined;
  #stopped = false;

  constructor(connection: Driver['connection'], log: Logger) {
    this.#connection = connection;
    this.#log = log;
  }

  countParams(params: unknown[]): void {
    for (const param of params)
      if (typeof param === 'string' || Buffer.isBuffer(param)) this.#usesLeft -= param.length / CHARS_PER_USE;
  }

  countUse(): void {
    if (--this.#usesLeft > 0 || this.#round) return;
    this.#usesLeft = USES_BETWEEN_ROUNDS;
    this.#round = this.#tidy()
      .catch((err) => this.#log.error({ err }, 'Vacuum failed'))
      .finally(() => (this.#round = undefined));
  }

  stop(): void {
    this.#stopped = true;
  }

  async #tidy(): Promise<void> {
    await this.#step('checkpoint');
    for (const [table] of await this.#step(TABLES)) await this.#step(`vacuum (analyze) ${table}`);
  }

  /** Each blocks the whole process, so whatever has come in meanwhile goes before the next. */
  async #step(statement: string): Promise<unknown[][]> {
    return this.#stopped ? [] : this.#connection((run) => setImmediate().then(() => run(statement, [])));
  }
}
