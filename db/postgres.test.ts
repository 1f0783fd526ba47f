import { sql } from 'drizzle-orm';
import { describe, expect, test } from 'vitest';
import { Wire } from '../test/chaos/wire.ts';
import { silentLog } from '../test/support/database.ts';
import { createPostgresDatabase, hasPostgres } from '../test/support/postgres.ts';
import { until } from '../test/support/until.ts';
import { Database } from './database.ts';
import { notify } from './queries/notify.ts';

const open = (url: string, waitMs = 0) => Database.open({ url, log: silentLog, serving: { waitMs } });
const lock = (tx) => tx.execute(sql`select pg_advisory_xact_lock(1)`);

/** Two gateways' databases, one of them behind a wire. */
async function twoWays(onTestFinished) {
  const url = await createPostgresDatabase();
  const wire = await new Wire(() => Number(new URL(url).port)).open();
  const [direct, wired] = await Promise.all([open(url), open(wire.reroute(url))]);
  onTestFinished(async () => {
    wire.close();
    await Promise.all([direct.close(), wired.close()]);
  });
  return { url, wire, direct, wired };
}

describe.runIf(hasPostgres).concurrent('a gateway’s connections', { tags: ['slow'] }, () => {
  test('in a black hole all fails in the end, and then all resumes, LISTEN included', async ({ onTestFinished }) => {
    const { wire, direct, wired } = await twoWays(onTestFinished);
    const heard = [];
    await wired.listen('news', heard.push.bind(heard), () => heard.push('resumed'));
    await Promise.all([wired.transaction(lock), wired.urgently(lock)]);
    wire.hold('calls', 'replies');
    const tries = await Promise.allSettled([wired.transaction(lock), wired.query(lock), wired.urgently(lock)]);
    expect(tries.map(({ status }) => status)).toEqual(['rejected', 'rejected', 'rejected']);

    wire.heal();
    await until(() => heard.includes('resumed'));
    await direct.query((tx) => notify(tx, 'news', ['after']));
    await until(() => heard.includes('after'));
    await wired.transaction(lock);
  });

  test.for([
    ['between statements', async () => {}],
    // The server is asked for the parameter's type first, and waits for the rest.
    ['in the middle of one', (tx) => tx.execute(sql`select ${'1'}::text::json`)],
  ])('one that freezes %s loses its locks', async ([, next], { onTestFinished }) => {
    const { wire, direct, wired } = await twoWays(onTestFinished);
    let thaw;
    const frozen = wired.transaction(async (tx) => {
      await lock(tx);
      wire.hold('replies');
      await Promise.all([new Promise((resolve) => (thaw = resolve)), next(tx)]);
    });
    const outcome = frozen.catch(() => 'failed');
    await until(() => thaw);
    await direct.transaction(lock);
    wire.heal();
    thaw();
    expect(await outcome).toBe('failed');
  });

  test('a server that stays down is given up on, and a wrong password is not waited for', async (context) => {
    const { url, wire } = await twoWays(context.onTestFinished);
    await expect(open(url.replace(new URL(url).password, 'wrong'), 3_600_000)).rejects.toThrow(/password/);
    const down = wire.reroute(url);
    wire.close();
    await expect(open(down, 500)).rejects.toThrow(/ECONNREFUSED.*PATCHBAY_DATABASE_URL/);
  });
});
