import postgres from 'postgres';
import { backoffMs } from '../base/backoff.ts';
import { formatDuration, pause, SECOND_MS } from '../base/clock.ts';
import { codeOf, type Logger, messageOf, UserError } from '../base/log.ts';
import { type Driver, GATEWAY_APPLICATION, type Run } from './driver.ts';
import { type Connect, Listener } from './listener.ts';

const TIMESTAMPTZ = 1184;
const RECONNECT = { firstMs: 100, maxMs: SECOND_MS };
/** A server that is down, starting, stopping or full, or whose name or network is not up yet. */
const NOT_YET = /^(E[A-Z]+|EAI_AGAIN|CONNECT_TIMEOUT|CONNECTION_CLOSED|57P0[123]|53300)$/;

/** How long a frozen gateway can keep a session locked. */
const FROZEN_MS = 6 * SECOND_MS;
/** The server's settings are in milliseconds, and the client's in seconds. */
const DEADLINES = {
  connection: {
    application_name: GATEWAY_APPLICATION,
    idle_in_transaction_session_timeout: FROZEN_MS,
  },
  // Only an overload fills the queue, and work that is turned away there comes back as more.
  queue_timeout: 120,
  query_timeout: 30,
};
/** The server does not count a gateway as idle if it froze in the middle of a statement. */
const EVICT_FROZEN = `select pg_terminate_backend(pid) from pg_stat_activity
  where application_name = '${GATEWAY_APPLICATION}' and datname = current_database() and xact_start is not null
    and wait_event_type = 'Client' and state_change < now() - interval '${FROZEN_MS} ms'`;

interface Serving {
  waitMs: number;
  log: Logger;
}

const runOn =
  (sql: Pick<postgres.Sql, 'unsafe'>): Run =>
  (statement, params) =>
    sql.unsafe(statement, params as postgres.ParameterOrJSON<never>[], { prepare: true }).values();

/** Bare punctuation in a password spills the rest of it into the host or the path, which errors would then show. */
function checkCredentials(url: string): void {
  const { username, password, pathname, search, hash } = new URL(url);
  const spilled = `${pathname}${search.split('=')[0]}${hash}`.includes('@');
  if (spilled || /%(?![\da-f]{2})/i.test(username + password)) {
    throw new UserError(
      'PATCHBAY_DATABASE_URL: percent-encode the punctuation in its password, such as %23 for #, %2F for / and %25 for %.',
    );
  }
}

const connectorTo =
  (url: string): Connect =>
  (options) =>
    postgres(url, {
      connect_timeout: 10,
      keep_alive: 10,
      backoff: (failures) => backoffMs(failures, RECONNECT) / SECOND_MS,
      onnotice: () => {},
      connection: { application_name: 'patchbay', idle_in_transaction_session_timeout: 30 * SECOND_MS },
      // Drizzle converts times itself.
      types: { moment: { to: TIMESTAMPTZ, from: [TIMESTAMPTZ], serialize: String, parse: String } },
      ...options,
    });

async function checkServer(sql: postgres.Sql, url: string, serving?: Serving): Promise<void> {
  const { host, pathname } = new URL(url);
  const waitMs = serving?.waitMs ?? 0;
  const deadline = performance.now() + waitMs;
  for (let failures = 1; ; failures++) {
    try {
      const encoding = (await sql`show server_encoding`)[0]?.server_encoding;
      // Any other would refuse the first emoji.
      if (!['UTF8', 'SQL_ASCII'].includes(encoding)) throw new Error(`its encoding is ${encoding}, and must be UTF8`);
      return;
    } catch (error) {
      const problem = `PostgreSQL at ${host}${pathname}: ${messageOf(error)}.`;
      if (!NOT_YET.test(codeOf(error) ?? '') || performance.now() >= deadline) {
        await sql.end({ timeout: 0 });
        throw new UserError(
          `Cannot use ${problem} Check PATCHBAY_DATABASE_URL, or unset it to use the embedded database.`,
        );
      }
      if (failures === 1) serving?.log.warn(`Waiting up to ${formatDuration(waitMs)} for ${problem}`);
      await pause(backoffMs(failures, RECONNECT));
    }
  }
}

/** With `serving`, it waits that long for a server that may still be coming up. */
export async function openPostgres(url: string, serving?: Serving): Promise<Driver> {
  checkCredentials(url);
  const connect = connectorTo(url);
  // Apart, so that heartbeats and deliveries do not wait behind a crowd of transactions.
  const newPools = (options = {}) => ({
    transactions: connect({ ...options, max: 8 }),
    queries: connect({ ...options, max: 4 }),
    aside: connect({ ...options, max: 1 }),
  });
  const endPools = (timeout: number) => Promise.all(Object.values(pools).map((sql) => sql.end({ timeout })));
  let pools = newPools();
  await checkServer(pools.transactions, url, serving);

  /** After a silence, each old connection would have to time out by itself, and fail whatever it was given. */
  function replacePools(): void {
    void endPools(0);
    pools = newPools(DEADLINES);
  }
  const listener = new Listener(connect, serving?.log, replacePools);
  const aside: Run = (statement, params) => runOn(pools.aside)(statement, params);
  let evicting: Promise<unknown> | undefined;
  function evictFrozen(): void {
    evicting ??= aside(EVICT_FROZEN, [])
      .catch(() => {})
      .then(() => (evicting = undefined));
  }
  /** Work that takes long may be waiting for a frozen gateway's lock. */
  function watched<T>(work: Promise<T>): Promise<T> {
    const timer = serving && setInterval(evictFrozen, FROZEN_MS + SECOND_MS);
    return work.finally(() => clearInterval(timer));
  }

  return {
    connection: (body) => watched(body(runOn(pools.queries))),
    transaction: async (body) =>
      (await watched(pools.transactions.begin(async (tx) => ({ result: await body(runOn(tx)) })))).result,
    shared: {
      keepDeadlines: replacePools,
      aside,
      listen: (channel, onPayload, onResume) => listener.listen(channel, { onPayload, onResume }),
    },
    close: async () => void (await Promise.all([listener.close(), endPools(2)])),
  };
}
