import { Hono } from 'hono';
import type { Adapter } from '../../adapters/adapter.ts';
import { SECOND_MS, unlessAborted } from '../../base/clock.ts';
import type { Database } from '../../db/database.ts';
import { isReadOnly } from '../../db/queries/vitals.ts';
import type { Readiness } from '../../protocol/readiness.ts';
import type { Context } from '../context.ts';

const PATIENCE_MS = 3 * SECOND_MS;

export const healthRoutes = (context: Context, adapters: Adapter[]) =>
  new Hono()
    .get('/healthz', (c) => c.json({ status: 'ok' }))
    .get('/readyz', async (c) => {
      // A load balancer must not take every gateway away from the workers because Slack is down.
      const problems = await problemsOf(context, c.req.query('exclude') === 'platforms' ? [] : adapters);
      return Object.keys(problems).length === 0
        ? c.json({ status: 'ready' } satisfies Readiness)
        : c.json({ status: 'not ready', problems } satisfies Readiness, 503);
    });

/** What is wrong with this gateway, by part. Leaving the bots to another gateway is no problem. */
export async function problemsOf(context: Context, adapters: Adapter[]): Promise<Record<string, string>> {
  const { db, redactor, stopping } = context;
  if (stopping.aborted) return { gateway: 'it is shutting down.' };
  const deadline = AbortSignal.timeout(PATIENCE_MS);
  const all = await Promise.all([
    unlessAborted(databaseProblem(db), deadline)
      .catch(() => 'it does not answer.')
      .then((problem) => ['database', problem]),
    ...adapters.map(async (adapter) => {
      if (adapter.probe) await unlessAborted(adapter.probe(), deadline).catch(() => {});
      return [adapter.platform, adapter.problem()];
    }),
  ]);
  return redactor.json(Object.fromEntries(all.filter(([, problem]) => problem)));
}

const checks = new WeakMap<Database, Promise<string | undefined>>();

/** Anyone may ask, so those who ask at once share a query, and none pile up behind one that hangs. */
function databaseProblem(db: Database): Promise<string | undefined> {
  const check =
    checks.get(db) ??
    db
      .query(isReadOnly)
      .then((readOnly) => (readOnly ? 'it is read-only. PATCHBAY_DATABASE_URL must lead to the primary.' : undefined))
      .finally(() => checks.delete(db));
  checks.set(db, check);
  return check;
}
